// A log is a sequence of events, big-endian:
//
//   u32 0xEDA1DA01, i64 event number, i64 microseconds, i32 channel length, i32 payload length, channel, payload

#include "formats/lcm_log/lcm_log.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "msg/lcm/wire.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::formats {
namespace {

constexpr std::array magic{std::byte{0xed}, std::byte{0xa1}, std::byte{0xda}, std::byte{0x01}};
constexpr std::size_t time_at = 12;
constexpr std::size_t channel_length_at = 20;
constexpr std::size_t payload_length_at = 24;
constexpr std::size_t header_bytes = 28;
/// LCM sends at most 63. The margin is for logs that other tools wrote.
constexpr std::size_t channel_bytes_max = 999;
constexpr std::size_t window_bytes = 8192;
constexpr std::size_t sector_bytes = 512;

/// Also if `bytes` ends within it.
bool could_be_magic(ByteView bytes) {
  const std::size_t size = std::min(bytes.size(), magic.size());
  return std::ranges::equal(bytes.first(size), std::span(magic).first(size));
}

}  // namespace

Bytes lcm_event_head(std::uint64_t number, std::int64_t time_us, std::string_view channel, std::size_t payload_bytes) {
  if (channel.empty() || channel.size() > channel_bytes_max || payload_bytes > INT32_MAX) {
    throw Error(Errc::limit_exceeded,
                fmt::format("an LCM log holds names of up to {} bytes and messages under 2 GiB; leave out '{}'",
                            channel_bytes_max, os::printable(channel)));
  }
  msg::WireWriter head(header_bytes + channel.size());
  head.raw(magic).u64(number).i64(time_us).u32(static_cast<std::uint32_t>(channel.size()));
  return head.u32(static_cast<std::uint32_t>(payload_bytes)).raw(std::as_bytes(std::span(channel))).take();
}

// O_NONBLOCK, so that opening a pipe without a writer ends in the error below.
LcmLogReader::LcmLogReader(const std::filesystem::path& path)
    : name_(os::printable(path.string())), fd_(std::make_shared<os::Fd>(os::Fd::open(path, O_RDONLY | O_NONBLOCK))) {
  struct stat status{};
  if (::fstat(fd_->get(), &status) != 0) throw os::system_error("cannot examine " + name_);
  if (!S_ISREG(status.st_mode)) {
    throw Error(Errc::invalid_argument, name_ + " is not a regular file; save it to one first");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
  if (!could_be_magic(look(0, magic.size()))) {
    throw Error(Errc::damaged, name_ +
                                   " is not an LCM log, a bag or a recording, or its start is damaged; name a file "
                                   "that reel, rosbag2 or lcm-logger wrote");
  }
}

/// At least `bytes` from `offset`, or all that the file has.
ByteView LcmLogReader::look(std::uint64_t offset, std::size_t bytes) {
  bytes = std::min<std::uint64_t>(bytes, size_ - offset);
  if (offset < window_offset_ || offset + bytes > window_offset_ + window_.size()) {
    window_.resize(std::min<std::uint64_t>(window_bytes, size_ - offset));
    window_offset_ = offset;
    read({.size = window_.size(), .offset = offset}, window_);
  }
  return ByteView(window_).subspan(offset - window_offset_);
}

std::optional<LcmEvent> LcmLogReader::event_at(std::uint64_t start) {
  const ByteView head = look(start, header_bytes + channel_bytes_max);
  if (head.size() < header_bytes || !could_be_magic(head)) return std::nullopt;
  const std::size_t channel_bytes = msg::load_big_endian<std::uint32_t>(&head[channel_length_at]);
  const std::size_t size = msg::load_big_endian<std::uint32_t>(&head[payload_length_at]);
  const std::uint64_t offset = start + header_bytes + channel_bytes;
  if (channel_bytes == 0 || channel_bytes > channel_bytes_max || size > INT32_MAX || offset + size > size_) {
    return std::nullopt;
  }
  const std::string_view channel = os::text_of(head.subspan(header_bytes, channel_bytes));
  if (channel.find('\0') != std::string_view::npos) return std::nullopt;  // LCM's names are C strings.
  return LcmEvent{.time_us = msg::load_big_endian<std::int64_t>(&head[time_at]),
                  .channel = std::string(channel),
                  .size = size,
                  .offset = offset,
                  .start = start};
}

/// The first that starts at `from` or later, and before `to`.
std::optional<LcmEvent> LcmLogReader::find_event(std::uint64_t from, std::uint64_t to, const std::stop_token& stop) {
  while (from < to && !stop.stop_requested()) {
    const ByteView bytes = look(from, 1);
    const std::size_t found = std::min(os::text_of(bytes).find(static_cast<char>(magic[0])), bytes.size());
    from += found;
    if (found == bytes.size() || from >= to) continue;
    if (std::optional<LcmEvent> event = event_at(from++)) return event;
  }
  return std::nullopt;
}

/// After a power cut, the sectors that were not written read as zeros.
bool LcmLogReader::ends_in_wiped_sector(const LcmEvent& event) {
  const std::uint64_t end = event.offset + event.size;
  const std::uint64_t sector = (end - 1) / sector_bytes * sector_bytes;
  const ByteView bytes = look(sector, sector_bytes + magic.size());
  return std::ranges::all_of(bytes.first(std::min<std::size_t>(bytes.size(), end - sector + magic.size())),
                             [](std::byte byte) { return byte == std::byte{0}; });
}

// A log has no checksums. An event counts as whole if another follows it, or else if nothing shows that the damage
// began within it.
std::optional<LcmEvent> LcmLogReader::next(const std::stop_token& stop) {
  std::optional<LcmEvent> event = find_event(offset_, size_, stop);
  while (event) {
    const std::uint64_t end = event->offset + event->size;
    if (could_be_magic(look(end, magic.size()))) break;
    if (std::optional<LcmEvent> within = find_event(event->start + 1, end, stop)) {
      event = std::move(within);  // A logger went on after a torn event.
    } else if (ends_in_wiped_sector(*event)) {
      event = find_event(end, size_, stop);
    } else {
      break;
    }
  }
  if (stop.stop_requested()) return std::nullopt;
  offset_ = event ? event->offset + event->size : size_;
  return event;
}

void LcmLogReader::rewind() noexcept { offset_ = 0; }

void LcmLogReader::read(const LcmEvent& event, std::span<std::byte> into) const {
  assert(into.size() >= event.size);
  if (os::read_at(fd_->get(), into.first(event.size), event.offset) != event.size) {
    throw Error(Errc::damaged, name_ + " shrank while it was being read; try again once nothing writes to it");
  }
}

Bytes LcmLogReader::read(const LcmEvent& event) const {
  Bytes payload(event.size);
  read(event, payload);
  return payload;
}

bool is_lcm_log(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::array<std::byte, magic.size()> start{};
  const os::Fd file = os::Fd::try_open(path, O_RDONLY);
  return file && os::read_at(file.get(), start, 0) == start.size() && start == magic;
}

}  // namespace reel::formats

// A log is a sequence of events, big-endian:
//
//   u32 0xEDA1DA01, i64 event number, i64 microseconds, i32 channel length, i32 payload length, channel, payload

#include "formats/lcm_log/lcm_log.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "msg/lcm/wire.hpp"
#include "os/error.hpp"

namespace reel::formats {
namespace {

constexpr std::array magic{std::byte{0xed}, std::byte{0xa1}, std::byte{0xda}, std::byte{0x01}};
constexpr std::size_t time_at = 12;
constexpr std::size_t channel_length_at = 20;
constexpr std::size_t payload_length_at = 24;
constexpr std::size_t header_bytes = 28;
/// LCM sends at most 63. The margin is for logs that other tools wrote.
constexpr std::size_t channel_bytes_max = 999;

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
    throw Error(Errc::invalid_argument, name_ + " is not a regular file; name a log that lcm-logger wrote");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

std::optional<LcmEvent> LcmLogReader::next() {
  if (offset_ == size_) return std::nullopt;
  std::array<std::byte, header_bytes + channel_bytes_max> head{};
  const std::size_t wanted = std::min<std::uint64_t>(head.size(), size_ - offset_);
  const std::size_t got = os::read_at(fd_->get(), std::span(head).first(wanted), offset_);

  if (!std::equal(magic.begin(), magic.begin() + std::min(got, magic.size()), head.begin())) {
    if (offset_ == 0)
      throw Error(Errc::damaged, name_ + " is not an LCM log; name a recording, or a file that lcm-logger wrote");
    fail("is damaged");
  }
  if (got < header_bytes) fail("is cut short");
  const std::size_t channel_bytes = msg::load_big_endian<std::uint32_t>(&head[channel_length_at]);
  const auto payload_bytes = msg::load_big_endian<std::int32_t>(&head[payload_length_at]);
  if (channel_bytes == 0 || channel_bytes > channel_bytes_max || payload_bytes < 0) fail("is damaged");

  LcmEvent event{.time_us = msg::load_big_endian<std::int64_t>(&head[time_at]),
                 .channel = {reinterpret_cast<const char*>(&head[header_bytes]), channel_bytes},
                 .size = static_cast<std::size_t>(payload_bytes),
                 .offset = offset_ + header_bytes + channel_bytes};
  if (got < header_bytes + channel_bytes || event.offset + event.size > size_) fail("is cut short");
  offset_ = event.offset + event.size;
  ++events_;
  return event;
}

void LcmLogReader::rewind() noexcept { offset_ = events_ = 0; }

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

void LcmLogReader::fail(std::string_view problem) const {
  throw Error(Errc::damaged, fmt::format("{} {} after {} good event{}; to keep the good part, copy its first {} bytes",
                                         name_, problem, events_, events_ == 1 ? "" : "s", offset_));
}

}  // namespace reel::formats

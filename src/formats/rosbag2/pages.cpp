#include "formats/rosbag2/pages.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <utility>
#include <vector>

#include <fcntl.h>

#include "msg/lcm/wire.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "sqlite/sidecars.hpp"

namespace reel::formats::db3 {
namespace {

constexpr std::size_t header_bytes = 100;
constexpr std::size_t page_bytes_max = 65536;
constexpr std::size_t usable_bytes_min = 480;
constexpr std::size_t wal_header_bytes = 32;
constexpr std::size_t frame_header_bytes = 24;
/// Its last bit says whether the checksums take words as big-endian.
constexpr std::uint32_t wal_magic = 0x377f0682;

std::uint32_t word(ByteView bytes, std::size_t at) { return msg::load_big_endian<std::uint32_t>(&bytes[at]); }
std::uint64_t two_words(ByteView bytes, std::size_t at) { return msg::load_big_endian<std::uint64_t>(&bytes[at]); }

std::uint64_t wal_checksum(std::uint64_t before, ByteView bytes, bool big_endian) {
  auto first = static_cast<std::uint32_t>(before >> 32);
  auto second = static_cast<std::uint32_t>(before);
  const auto take = [&](std::size_t at) { return big_endian ? word(bytes, at) : __builtin_bswap32(word(bytes, at)); };
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    first += take(at) + second;
    second += take(at + 4) + first;
  }
  return std::uint64_t{first} << 32 | second;
}

}  // namespace

Pages::Pages(const std::filesystem::path& file, std::uint64_t wal_bytes_max)
    : file_(std::filesystem::absolute(file), {.shown_as = file.native()}), window_(page_bytes_max) {
  sqlite3_int64 size = 0;
  if (sqlite3_file* handle = file_.main_file()) file_.check(handle->pMethods->xFileSize(handle, &size));
  file_bytes_ = static_cast<std::uint64_t>(size);
  const auto unusable = [&] {
    return Error(Errc::damaged, name() + " lacks the start of a bag's database; copy it again");
  };
  if (file_bytes_ < header_bytes) throw unusable();
  read_file(header_bytes, 0);
  const std::size_t size_code = msg::load_big_endian<std::uint16_t>(&window_[16]);
  page_bytes_ = size_code == 1 ? page_bytes_max : size_code;
  const auto reserved = std::to_integer<std::size_t>(window_[20]);
  if (!os::text_of(window_).starts_with("SQLite format 3") || !std::has_single_bit(page_bytes_) ||
      page_bytes_ < usable_bytes_min + reserved) {
    throw unusable();
  }
  usable_bytes_ = page_bytes_ - reserved;
  count_ = static_cast<std::uint32_t>(std::min<std::uint64_t>((file_bytes_ - 1) / page_bytes_ + 1, INT32_MAX));
  // SQLite's name for it has the links resolved, as has that of the sidecars.
  read_wal(sqlite::sidecar(file_.path(), "-wal"), wal_bytes_max);
  is_unfinished_ = is_unfinished_ || sqlite::has_hot_journal(file_.path());

  const ByteView header = page(1);
  if (header.size() < header_bytes) throw unusable();
  first_free_trunk_ = word(header, 32);
  const bool knows_count = word(header, 24) == word(header, 92) && word(header, 28) > 0;
  const std::uint32_t stated = knows_count ? word(header, 28) : count_;
  has_surplus_ = count_ > stated && frames_.empty();
  is_torn_ = page(stated).size() < usable_bytes_;
}

/// SQLite ends at the first frame that fails its checksum. Each frame's continues from the one stored before it, so
/// those that follow can still be checked. They count once they reach a commit: until then they may be what is left
/// of a transaction that was rolled back, and so older than the frames before them.
void Pages::read_wal(const std::filesystem::path& path, std::uint64_t bytes_max) {
  const std::uint64_t size = std::min(sqlite::size_of(path), bytes_max);
  if (size <= wal_header_bytes) return;
  wal_ = os::Fd::try_open(path, O_RDONLY);
  if (!wal_ && errno == ENOENT) return;
  if (!wal_) throw os::system_error("cannot open " + os::printable(path.native()));
  std::array<std::byte, wal_header_bytes> header{};
  os::read_at(wal_.get(), header, 0);
  const bool big_endian = (word(header, 0) & 1) != 0;
  std::uint64_t sum = two_words(header, 24);
  if ((word(header, 0) & ~1U) != wal_magic || word(header, 8) != page_bytes_ ||
      sum != wal_checksum(0, ByteView(header).first(24), big_endian)) {
    is_unfinished_ = true;
    return;
  }
  salt_ = two_words(header, 16);
  frame_.resize(frame_header_bytes + page_bytes_);
  const std::uint64_t number_max = std::min<std::uint64_t>(count_ + size / frame_.size() + 1, INT32_MAX);
  bool is_committed = true;
  bool has_gap = false;
  std::uint32_t last_stated = 0;
  std::vector<std::pair<std::uint32_t, std::uint64_t>> waiting;
  for (std::uint64_t at = wal_header_bytes; at < size; at += frame_.size()) {
    const std::size_t got = os::read_at(wal_.get(), frame_, at);
    // Left from before a checkpoint, if at the end.
    if (got < frame_header_bytes ? has_gap : two_words(frame_, 8) != salt_) {
      has_gap = true;
      continue;
    }
    const ByteView frame = frame_;
    const std::uint32_t number = word(frame, 0);
    const std::uint64_t expected =
        wal_checksum(wal_checksum(sum, frame.first(8), big_endian), frame.subspan(frame_header_bytes), big_endian);
    sum = two_words(frame, 16);
    const bool is_sound = got == frame.size() && sum == expected && number > 0 && number <= number_max;
    is_unfinished_ = is_unfinished_ || has_gap || !is_sound;
    if (!is_sound) continue;
    waiting.emplace_back(number, at);
    const std::uint32_t stated = word(frame, 4);  // The database's size, in a commit.
    is_committed = stated != 0;
    if (is_unfinished_ && !is_committed) continue;
    for (const auto& [page_number, offset] : waiting) {
      frames_[page_number] = offset;
      count_ = std::max(count_, page_number);
    }
    waiting.clear();
    if (is_committed && stated < std::exchange(last_stated, stated)) {  // A vacuum cut off pages of deleted rows.
      count_ = std::min(count_, stated);
      frames_.erase(frames_.upper_bound(stated), frames_.end());
    }
  }
  is_unfinished_ = is_unfinished_ || !is_committed;
}

void Pages::read_file(std::size_t bytes, std::uint64_t offset) {
  window_bytes_ = 0;
  sqlite3_file* handle = file_.main_file();
  const int result =
      handle->pMethods->xRead(handle, window_.data(), static_cast<int>(bytes), static_cast<sqlite3_int64>(offset));
  if (result == SQLITE_IOERR_SHORT_READ) {
    throw Error(Errc::damaged, name() + " shrank while it was being read; try again once nothing writes to it");
  }
  file_.check(result);
  window_offset_ = offset;
  window_bytes_ = bytes;
}

ByteView Pages::page(std::uint32_t number, std::uint64_t ahead) {
  if (number == 0 || number > count_) return {};
  const std::uint64_t offset = std::uint64_t{number - 1} * page_bytes_;
  if (const auto frame = frames_.find(number); frame != frames_.end()) {
    if (os::read_at(wal_.get(), frame_, frame->second) == frame_.size() && two_words(frame_, 8) == salt_) {
      return ByteView(frame_).subspan(frame_header_bytes, usable_bytes_);
    }
    // A recorder that still runs has started the WAL over, which it does only once the file has all its pages.
    read_file(page_bytes_, offset);
  } else if (offset >= file_bytes_) {
    return {};
  }
  const auto holds = [&](std::uint64_t end) {
    return offset >= window_offset_ && end <= window_offset_ + window_bytes_;
  };
  if (!holds(offset + page_bytes_)) {
    read_file(std::min<std::uint64_t>({(ahead + 1) * page_bytes_, window_.size(), file_bytes_ - offset}), offset);
  }
  const ByteView rest = ByteView(window_).first(window_bytes_).subspan(offset - window_offset_);
  return rest.first(std::min(rest.size(), usable_bytes_));
}

}  // namespace reel::formats::db3

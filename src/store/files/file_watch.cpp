#include "store/files/file_watch.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sqlite/sidecars.hpp"

namespace reel::store {
namespace {

// From SQLite's "Database File Format".
constexpr char interior_index_page = 2;
constexpr std::int64_t wal_header_bytes = 32;
constexpr std::int64_t wal_salt_offset = 16;
constexpr std::int64_t frame_header_bytes = 24;
constexpr std::int64_t frame_salt_offset = 8;

/// The descriptor may be set for direct I/O.
constexpr std::int64_t block_bytes = 4096;
struct alignas(block_bytes) PageBuffer {
  std::array<char, 65536> bytes;
};

/// True when in doubt.
bool has_name(int fd, int folder, const std::string& name) {
  struct stat opened{};
  struct stat named{};
  if (::fstat(fd, &opened) != 0) return true;
  if (::fstatat(folder, name.c_str(), &named, 0) != 0) return errno != ENOENT;
  return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

FileWatch::FileWatch(const sqlite::Database& database, const std::filesystem::path& file, std::string_view suffix,
                     int folder, const Notes& notes)
    : database_(database),
      name_(file.filename()),
      suffix_(suffix),
      folder_(folder),
      main_fd_(sqlite::descriptor_of(database.main_file(), file)),
      journal_fd_(sqlite::descriptor_of(database.journal_file(), sqlite::sidecar(file, suffix))),
      page_bytes_(std::stoll(database.pragma("page_size"))),
      table_(notes.contains(recording_note) ? "_reel_notes" : "_reel_meta"),
      token_(notes.contains(recording_note) ? notes.at(recording_note) : "format_version"),
      witness_page_(find_witness()),
      witness_(read_page(witness_page_)) {
  struct stat status{};
  if (::fstat(main_fd_, &status) == 0) size_ = status.st_size;
}

std::optional<sqlite::SqliteError> FileWatch::displacement() const {
  if (main_fd_ < 0 || journal_fd_ < 0) return std::nullopt;
  if (has_name(main_fd_, folder_, name_) && has_name(journal_fd_, folder_, name_ + suffix_)) return std::nullopt;
  return sqlite::SqliteError(
      Errc::write_failed,
      fmt::format("{} or its {} file was deleted or moved during the recording; leave them in place until it has ended",
                  database_.name(), suffix_),
      SQLITE_IOERR);
}

std::optional<sqlite::SqliteError> FileWatch::damage() {
  const bool in_wal = suffix_ == "-wal" && !wal_is_whole();  // A rollback journal holds nothing between transactions.
  if (!in_wal && database_is_whole()) return std::nullopt;
  return sqlite::SqliteError(
      Errc::write_failed,
      fmt::format("{}{} was truncated or overwritten by another program during the recording, so rows "
                  "that it held are gone; keep log rotation and copies from writing to a live "
                  "recording, and see what is left with `reel verify`",
                  database_.name(), in_wal ? suffix_ : ""),
      SQLITE_IOERR);
}

bool FileWatch::database_is_whole() {
  struct stat status{};
  if (::fstat(main_fd_, &status) != 0) return true;
  const std::int64_t modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  if (status.st_size == size_ && modified_ns == modified_ns_) return true;
  if (status.st_size < page_bytes_ || !witness_holds()) return false;
  // A rollback and a vacuum shorten it too, but to no less than its pages.
  if (status.st_size < size_ && status.st_size < database_.bytes()) return false;
  size_ = status.st_size;
  modified_ns_ = modified_ns;
  return true;
}

bool FileWatch::witness_holds() {
  std::string page = read_page(witness_page_);
  if (page.empty() || page == witness_) return true;
  // It changes when a checkpoint brings the notes of an appended run, and a vacuum moves it.
  try {
    witness_page_ = find_witness();
  } catch (const sqlite::SqliteError&) {
    return false;
  }
  witness_ = read_page(witness_page_);
  return witness_.empty() || witness_.front() == interior_index_page || witness_.find(token_) != std::string::npos;
}

std::int64_t FileWatch::find_witness() const {
  sqlite::Statement root(database_, "SELECT rootpage FROM sqlite_master WHERE name = ?");
  return root.with(table_).next() ? root.integer(0) : 1;
}

std::string FileWatch::read_page(std::int64_t number) const {
  const std::int64_t offset = (number - 1) * page_bytes_;
  const std::int64_t skipped = offset % block_bytes;
  const auto buffer = std::make_unique<PageBuffer>();
  if (::pread(main_fd_, buffer->bytes.data(), std::max(page_bytes_, block_bytes), offset - skipped) < 0) return {};
  return {buffer->bytes.data() + skipped, static_cast<std::size_t>(page_bytes_)};
}

// Other connections may add to the WAL and empty it, so only its index knows what it must hold.
bool FileWatch::wal_is_whole() {
  if (journal_fd_ < 0) return true;
  const sqlite::WalIndexHeader header = sqlite::read_wal_index(database_);
  const std::uint32_t frames = header.frames();
  if (frames == 0 || !header.is_consistent()) return true;
  const auto salt = header.salt();
  const std::uint32_t checked = std::exchange(salt_, salt) == salt ? frames_ : 0;
  frames_ = frames;
  const auto end_of = [this](std::int64_t count) {
    return wal_header_bytes + count * (frame_header_bytes + page_bytes_);
  };
  const auto has_salt_at = [&](std::int64_t offset) {
    sqlite::WalIndexHeader::Salt found{};
    return ::pread(journal_fd_, found.data(), sizeof found, offset) < 0 || found == salt;
  };
  struct stat status{};
  // A cut in the middle of a commit is a hole by now, which takes in the first frame of that commit.
  const bool whole = (::fstat(journal_fd_, &status) != 0 || status.st_size >= end_of(frames)) &&
                     has_salt_at(wal_salt_offset) &&
                     (checked >= frames || has_salt_at(end_of(checked) + frame_salt_offset));
  // Whoever starts the WAL over changes the index first.
  return whole || sqlite::read_wal_index(database_) != header;
}

}  // namespace reel::store

#include <algorithm>
#include <array>
#include <utility>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "os/copy.hpp"
#include "os/units.hpp"
#include "sqlite/vfs/gathering_file.hpp"
#include "sqlite/vfs/write_shims.hpp"

namespace reel::sqlite {
namespace {

/// SQLite spills a table's last leaf page later than the overflow pages around it, so a few chunks stay open.
constexpr WriteBehind::Shape shape{.chunk_bytes = os::mib, .gathering = 3, .chunks = 12};
/// What direct I/O asks of offsets, sizes and addresses on nearly every device. Where it asks for more, it is given up.
constexpr sqlite3_int64 block_bytes = 4 * os::kib;
constexpr sqlite3_int64 page_bytes_max = 64 * os::kib;
constexpr sqlite3_int64 ahead_bytes_max = 64 * os::mib;
/// A file control of our own. SQLite keeps the numbers below 100.
constexpr int ask_allocated_ahead = 1000;

/// The database from its first write, for which SQLite has taken the exclusive lock, until it gives that up.
class ExclusiveFile final : public GatheringFile {
 public:
  ExclusiveFile(sqlite3_file* real, const std::filesystem::path& path)
      : GatheringFile(real, path, shape, os::WriteQueue::direct) {}
  ~ExclusiveFile() override { let_go(); }

  int write(ByteView bytes, sqlite3_int64 offset) override {
    if (!end_) {
      if (const int result = GatheringFile::size(&allocated_); result != SQLITE_OK) return result;
      end_ = allocated_;
      set_direct(std::ssize(bytes) % block_bytes == 0);  // SQLite writes whole pages.
    }
    end_ = std::max(*end_, offset + std::ssize(bytes));
    if (*end_ > allocated_) allocate_ahead();
    return hold(bytes, offset);
  }

  int read(std::span<std::byte> buffer, sqlite3_int64 offset) override {
    const sqlite3_int64 skipped = offset % block_bytes;
    const sqlite3_int64 wanted = (skipped + std::ssize(buffer) + block_bytes - 1) / block_bytes * block_bytes;
    if (const int result = settle(offset - skipped, wanted); result != SQLITE_OK) return result;
    if (direct_ && wanted <= page_bytes_max &&
        GatheringFile::read(std::span(aligned_).first(wanted), offset - skipped) == SQLITE_OK) {
      os::copy(std::span(aligned_).subspan(skipped, buffer.size()), buffer.data());
      return SQLITE_OK;
    }
    set_direct(false);
    return GatheringFile::read(buffer, offset);
  }

  int size(sqlite3_int64* bytes) override {
    if (!end_) return GatheringFile::size(bytes);
    *bytes = *end_;
    return SQLITE_OK;
  }

  int truncate(sqlite3_int64 size) override {
    const int result = GatheringFile::truncate(size);
    if (result == SQLITE_OK && end_) end_ = allocated_ = size;
    return result;
  }

  void after_sync() noexcept override {
    if (!direct_) uncache_new_pages(0);
  }

  int control(int operation, void* argument) override {
    if (operation != ask_allocated_ahead) return GatheringFile::control(operation, argument);
    *static_cast<std::uint64_t*>(argument) = end_ ? allocated_ - *end_ : 0;
    return SQLITE_OK;
  }

  int unlock(int level) override {
    let_go();
    return GatheringFile::unlock(level);
  }

 private:
  int write_now(ByteView bytes, sqlite3_int64 offset) noexcept override {
    set_direct(false);  // It may be what the write failed of.
    return GatheringFile::write_now(bytes, offset);
  }

  // On SQLite's own descriptor, because closing a second one would drop the process's locks.
  void set_direct(bool direct) noexcept {
    if (direct == direct_ || descriptor() < 0) return;
    const int flags = ::fcntl(descriptor(), F_GETFL);
    if (::fcntl(descriptor(), F_SETFL, direct ? flags | O_DIRECT : flags & ~O_DIRECT) == 0) direct_ = direct;
  }

  /// ext4 and XFS take direct writes that lengthen a file only one at a time. Others gain nothing, and FAT would write
  /// zeros. SQLite ignores whatever follows its last page.
  void allocate_ahead() noexcept {
    const sqlite3_int64 from = std::exchange(allocated_, *end_);
    struct statfs disk{};
    if (!direct_ || ::fstatfs(descriptor(), &disk) != 0) return;
    if (disk.f_type != EXT4_SUPER_MAGIC && disk.f_type != XFS_SUPER_MAGIC) return;
    // The last of the disk is left to the journal, and to the robot's other programs.
    const auto spare = static_cast<sqlite3_int64>(disk.f_bavail * disk.f_bsize / 64);
    const sqlite3_int64 wanted = *end_ + std::min({*end_, spare, ahead_bytes_max}) / page_bytes_max * page_bytes_max;
    // If this fails, the writes find their own room, or report that there is none.
    if (::fallocate(descriptor(), 0, from, wanted - from) == 0) allocated_ = wanted;
  }

  void let_go() noexcept {
    if (!end_) return;
    discard();  // Only a transaction that failed leaves anything.
    set_direct(false);
    sqlite3_int64 size = 0;
    if (descriptor() >= 0 && GatheringFile::size(&size) == SQLITE_OK && size > *end_) GatheringFile::truncate(*end_);
    end_.reset();
  }

  alignas(block_bytes) std::array<std::byte, page_bytes_max> aligned_{};
  std::optional<sqlite3_int64> end_;  ///< The size as SQLite has made it. Empty while others may change the file.
  sqlite3_int64 allocated_ = 0;
  bool direct_ = false;
};

}  // namespace

ShimVfs::Wrap write_exclusively(const std::filesystem::path& database) {
  return [database](sqlite3_file* real, int flags) -> std::unique_ptr<ShimFile> {
    if ((flags & SQLITE_OPEN_MAIN_DB) != 0) return std::make_unique<ExclusiveFile>(real, database);
    return std::make_unique<ShimFile>(real);
  };
}

std::uint64_t allocated_ahead(const Database& database) {
  std::uint64_t bytes = 0;
  sqlite3_file_control(database.get(), "main", ask_allocated_ahead, &bytes);
  return bytes;
}

}  // namespace reel::sqlite

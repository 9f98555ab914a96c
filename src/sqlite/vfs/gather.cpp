#include <algorithm>
#include <array>
#include <utility>

#include <fcntl.h>

#include "os/copy.hpp"
#include "os/units.hpp"
#include "sqlite/sidecars.hpp"
#include "sqlite/vfs/gathering_file.hpp"
#include "sqlite/vfs/write_shims.hpp"

namespace reel::sqlite {
namespace {

/// Small enough to stay in the core's cache on its way to the kernel.
constexpr WriteBehind::Shape shape{.chunk_bytes = 256 * os::kib, .gathering = 1, .chunks = 1};
/// So much of the WAL is written over again and again, which is cheapest in pages that the kernel still has.
constexpr sqlite3_int64 wal_bytes_cached = 32 * os::mib;

/// Others learn of frames only through the commit that follows them, so all is awaited with the commit frame.
class Wal final : public GatheringFile {
 public:
  /// Enters itself in `open` for as long as it lives.
  Wal(sqlite3_file* real, const std::filesystem::path& path, std::shared_ptr<Wal*> open)
      : GatheringFile(real, path, shape, os::WriteQueue::buffered), open_(std::move(open)) {
    *open_ = this;
  }
  ~Wal() override { *open_ = nullptr; }

  int write(ByteView bytes, sqlite3_int64 offset) override {
    // SQLite writes a frame's header and its page apart. The header's second number is set only in a commit frame.
    const bool is_header = bytes.size() == frame_header_bytes;
    if (is_header) in_commit_ = std::ranges::any_of(bytes.subspan(4, 4), [](std::byte b) { return b != std::byte{0}; });
    const int result = hold(bytes, offset);
    // After the header too: when SQLite mends the checksums of a transaction, no page follows.
    return result == SQLITE_OK && in_commit_ ? flush() : result;
  }

  /// The WAL gets longer only while a reader holds up the checkpoints.
  void after_sync() noexcept override { uncache_new_pages(wal_bytes_cached); }

  /// For as long as a checkpoint lasts, the frames that it reads do not change, and it reads them nearly in order.
  void set_copying(bool copying) noexcept {
    copying_ = copying;
    ahead_from_.reset();
  }

  int read(std::span<std::byte> buffer, sqlite3_int64 offset) override {
    if (!copying_) return GatheringFile::read(buffer, offset);
    const sqlite3_int64 end = offset + std::ssize(buffer);
    const auto is_ahead = [&] {
      return ahead_from_ && offset >= *ahead_from_ && end <= *ahead_from_ + std::ssize(ahead_);
    };
    if (offset == std::exchange(next_page_, end + frame_header_bytes) && !is_ahead()) {
      ahead_from_ = offset - offset % alignment;
      const int result = GatheringFile::read(ahead_, *ahead_from_);
      if (result != SQLITE_OK) ahead_from_.reset();
      if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) return result;
    }
    if (!is_ahead()) return GatheringFile::read(buffer, offset);
    os::copy(std::span(ahead_).subspan(offset - *ahead_from_, buffer.size()), buffer.data());
    return SQLITE_OK;
  }

 private:
  static constexpr std::size_t frame_header_bytes = 24;
  /// Some processors copy several times slower between addresses that are aligned differently, as frames are.
  static constexpr sqlite3_int64 alignment = 4 * os::kib;

  alignas(alignment) std::array<std::byte, 128 * os::kib> ahead_{};
  std::optional<sqlite3_int64> ahead_from_;
  sqlite3_int64 next_page_ = 0;
  bool copying_ = false;
  std::shared_ptr<Wal*> open_;
  bool in_commit_ = true;
};

/// Gathers only in a checkpoint that had every lock it asked for. Such a one copies the whole WAL, and then truncates
/// and syncs before it tells others. A partial one does neither, so a late failure would go unnoticed.
class MainFile final : public GatheringFile {
 public:
  MainFile(sqlite3_file* real, const std::filesystem::path& path, std::shared_ptr<Wal*> wal)
      : GatheringFile(real, path, shape, os::WriteQueue::buffered), wal_(std::move(wal)) {}

  int lock_shared_memory(int offset, int count, int flags) override {
    // What is still held belongs to a transaction that was rolled back, and must not land on the next writer's frames.
    if (offset == write_lock && *wal_ != nullptr) (*wal_)->discard();
    // Only a checkpoint that failed leaves anything, and the next one copies that again.
    if (offset == checkpoint_lock || offset == write_lock) discard();
    const int result = ShimFile::lock_shared_memory(offset, count, flags);
    if (offset == checkpoint_lock) {
      has_every_lock_ = result == SQLITE_OK && (flags & SQLITE_SHM_LOCK) != 0;
      has_write_lock_ = false;
    }
    if (offset == write_lock) has_write_lock_ = result == SQLITE_OK && (flags & SQLITE_SHM_LOCK) != 0;
    if (result != SQLITE_OK) has_every_lock_ = false;
    return result;
  }

  int write(ByteView bytes, sqlite3_int64 offset) override {
    return is_gathering() ? hold(bytes, offset) : ShimFile::write(bytes, offset);
  }

  int control(int operation, void* argument) override {
    if ((operation == SQLITE_FCNTL_CKPT_START || operation == SQLITE_FCNTL_CKPT_DONE) && *wal_ != nullptr)
      (*wal_)->set_copying(operation == SQLITE_FCNTL_CKPT_START);
    if (operation == SQLITE_FCNTL_SIZE_HINT && is_gathering()) allocate(*static_cast<sqlite3_int64*>(argument));
    return GatheringFile::control(operation, argument);
  }

  void after_sync() noexcept override { uncache_new_pages(0); }

 private:
  [[nodiscard]] bool is_gathering() const noexcept { return has_every_lock_ && has_write_lock_; }

  /// In one piece, which is cheaper than page by page. If it fails, the writes report why.
  void allocate(sqlite3_int64 wanted) noexcept {
    sqlite3_int64 now = 0;
    if (descriptor() >= 0 && size(&now) == SQLITE_OK && now < wanted)
      ::fallocate(descriptor(), FALLOC_FL_KEEP_SIZE, now, wanted - now);
  }

  // From SQLite's "WAL-mode File Format".
  static constexpr int write_lock = 0;
  static constexpr int checkpoint_lock = 1;

  std::shared_ptr<Wal*> wal_;
  bool has_every_lock_ = false;
  bool has_write_lock_ = false;  ///< Without it, another writer could lengthen the WAL and make the checkpoint partial.
};

}  // namespace

ShimVfs::Wrap gather_writes(const std::filesystem::path& database) {
  return [database, wal = std::make_shared<Wal*>()](sqlite3_file* real, int flags) -> std::unique_ptr<ShimFile> {
    if ((flags & SQLITE_OPEN_WAL) != 0) return std::make_unique<Wal>(real, sidecar(database, "-wal"), wal);
    if ((flags & SQLITE_OPEN_MAIN_DB) != 0) return std::make_unique<MainFile>(real, database, wal);
    return std::make_unique<ShimFile>(real);
  };
}

}  // namespace reel::sqlite

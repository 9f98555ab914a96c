#include "support/fault_vfs.hpp"

#include <mutex>

#include "sqlite/vfs/shim_vfs.hpp"

namespace reel::test {

using Kind = FileOperation::Kind;

struct FaultVfs::Impl {
  class File final : public sqlite::ShimFile {
   public:
    File(sqlite3_file* real, int flags, Impl& owner) : ShimFile(real), owner_(owner) {
      if ((flags & SQLITE_OPEN_MAIN_DB) != 0) role_ = FileOperation::File::database;
      if ((flags & SQLITE_OPEN_WAL) != 0) role_ = FileOperation::File::wal;
    }

    int write(ByteView bytes, sqlite3_int64 offset) override {
      const int result = ask_hook(Kind::write, bytes.size());
      return result != SQLITE_OK ? result : ShimFile::write(bytes, offset);
    }
    int truncate(sqlite3_int64 size) override {
      const int result = ask_hook(Kind::truncate, size);
      return result != SQLITE_OK ? result : ShimFile::truncate(size);
    }
    int sync(int flags) override {
      const int result = ask_hook(Kind::sync, 0);
      return result != SQLITE_OK ? result : ShimFile::sync(flags);
    }

   private:
    int ask_hook(Kind kind, std::uint64_t bytes) {
      std::unique_lock lock(owner_.mutex);
      const auto current = owner_.hook;
      lock.unlock();
      return current ? (*current)({.kind = kind, .file = role_, .bytes = bytes}) : SQLITE_OK;
    }

    Impl& owner_;
    FileOperation::File role_ = FileOperation::File::other;
  };

  std::mutex mutex;
  std::shared_ptr<const Hook> hook;  // Guarded by mutex.
  sqlite::ShimVfs vfs{"", [this](sqlite3_file* real, int flags) { return std::make_unique<File>(real, flags, *this); }};
};

FaultVfs::FaultVfs() : impl_(std::make_unique<Impl>()) {}

FaultVfs::~FaultVfs() = default;

const std::string& FaultVfs::name() const { return impl_->vfs.name(); }

void FaultVfs::set_hook(Hook hook) {
  auto shared = hook ? std::make_shared<const Hook>(std::move(hook)) : nullptr;
  const std::lock_guard lock(impl_->mutex);
  impl_->hook.swap(shared);
}

int FaultVfs::io_error(const FileOperation& operation) {
  if (operation.kind == Kind::write) return SQLITE_IOERR_WRITE;
  return operation.kind == Kind::sync ? SQLITE_IOERR_FSYNC : SQLITE_IOERR_TRUNCATE;
}

}  // namespace reel::test

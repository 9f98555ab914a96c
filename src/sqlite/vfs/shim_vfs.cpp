#include "sqlite/vfs/shim_vfs.hpp"

#include <new>

#include <fmt/format.h>

#include "reel/error.hpp"

namespace reel::sqlite {

/// A copy of the base VFS with another name and xOpen. The stock VFS's other methods keep no state in the object.
struct ShimVfs::Vfs : sqlite3_vfs {
  sqlite3_vfs* base = nullptr;
  std::string name;
  Wrap wrap;
};

namespace {

using Methods = sqlite3_io_methods;

/// The real file follows it in the same allocation.
struct File : sqlite3_file {
  ShimFile* shim = nullptr;
};

sqlite3_file* real_file(sqlite3_file* file) { return reinterpret_cast<sqlite3_file*>(static_cast<File*>(file) + 1); }

template <auto method, typename... Arguments>
auto to_real(sqlite3_file* file, Arguments... arguments) {
  sqlite3_file* real = real_file(file);
  return (real->pMethods->*method)(real, arguments...);
}

template <auto method, typename... Arguments>
int to_shim(sqlite3_file* file, Arguments... arguments) {
  return (static_cast<File*>(file)->shim->*method)(arguments...);
}

constexpr Methods methods{
    .iVersion = 2,
    .xClose =
        [](sqlite3_file* file) {
          delete static_cast<File*>(file)->shim;
          return to_real<&Methods::xClose>(file);
        },
    .xRead =
        [](sqlite3_file* file, void* data, int size, sqlite3_int64 offset) {
          return to_shim<&ShimFile::read>(file, std::span(static_cast<std::byte*>(data), size), offset);
        },
    .xWrite =
        [](sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
          return to_shim<&ShimFile::write>(file, ByteView(static_cast<const std::byte*>(data), size), offset);
        },
    .xTruncate = to_shim<&ShimFile::truncate>,
    .xSync = to_shim<&ShimFile::sync>,
    .xFileSize = to_shim<&ShimFile::size>,
    .xLock = to_real<&Methods::xLock>,
    .xUnlock = to_shim<&ShimFile::unlock>,
    .xCheckReservedLock = to_real<&Methods::xCheckReservedLock>,
    .xFileControl = to_shim<&ShimFile::control>,
    .xSectorSize = to_real<&Methods::xSectorSize>,
    .xDeviceCharacteristics = to_real<&Methods::xDeviceCharacteristics>,
    .xShmMap = to_real<&Methods::xShmMap>,
    .xShmLock = to_shim<&ShimFile::lock_shared_memory>,
    .xShmBarrier = to_real<&Methods::xShmBarrier>,
    .xShmUnmap = to_real<&Methods::xShmUnmap>,
};

int open_file(sqlite3_vfs* self, const char* name, sqlite3_file* memory, int flags, int* granted) {
  const auto& vfs = *static_cast<ShimVfs::Vfs*>(self);
  auto* file = new (memory) File{};
  sqlite3_file* real = real_file(file);
  real->pMethods = nullptr;
  try {
    std::unique_ptr<ShimFile> shim = vfs.wrap(real, flags);
    const int result = vfs.base->xOpen(vfs.base, name, real, flags, granted);
    // SQLite closes a file that has methods, even if opening it failed.
    if (real->pMethods != nullptr) {
      file->pMethods = &methods;
      file->shim = shim.release();
    }
    return result;
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  }
}

}  // namespace

int ShimFile::read(std::span<std::byte> buffer, sqlite3_int64 offset) {
  return real_->pMethods->xRead(real_, buffer.data(), static_cast<int>(buffer.size()), offset);
}
int ShimFile::write(ByteView bytes, sqlite3_int64 offset) {
  return real_->pMethods->xWrite(real_, bytes.data(), static_cast<int>(bytes.size()), offset);
}
int ShimFile::truncate(sqlite3_int64 size) { return real_->pMethods->xTruncate(real_, size); }
int ShimFile::sync(int flags) { return real_->pMethods->xSync(real_, flags); }
int ShimFile::size(sqlite3_int64* bytes) { return real_->pMethods->xFileSize(real_, bytes); }
int ShimFile::control(int operation, void* argument) {
  return real_->pMethods->xFileControl(real_, operation, argument);
}
int ShimFile::unlock(int level) { return real_->pMethods->xUnlock(real_, level); }
int ShimFile::lock_shared_memory(int offset, int count, int flags) {
  return real_->pMethods->xShmLock(real_, offset, count, flags);
}

ShimVfs::ShimVfs(const std::string& base, Wrap wrap) : vfs_(std::make_unique<Vfs>()) {
  Vfs& vfs = *vfs_;
  vfs.base = sqlite3_vfs_find(base.empty() ? nullptr : base.c_str());
  if (vfs.base == nullptr)
    throw Error(Errc::invalid_argument, fmt::format("SQLite has no VFS '{}'; register it first", base));
  static_cast<sqlite3_vfs&>(vfs) = *vfs.base;
  vfs.name = fmt::format("reel-{}", static_cast<const void*>(this));
  vfs.wrap = std::move(wrap);
  vfs.zName = vfs.name.c_str();
  vfs.szOsFile += static_cast<int>(sizeof(File));
  vfs.xOpen = open_file;
  sqlite3_vfs_register(&vfs, 0);
}

ShimVfs::~ShimVfs() { sqlite3_vfs_unregister(vfs_.get()); }

const std::string& ShimVfs::name() const noexcept { return vfs_->name; }

sqlite3_file* ShimVfs::innermost(sqlite3_file* file) noexcept {
  while (file != nullptr && file->pMethods == &methods) file = real_file(file);
  return file;
}

}  // namespace reel::sqlite

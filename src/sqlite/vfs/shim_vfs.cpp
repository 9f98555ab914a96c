#include "sqlite/vfs/shim_vfs.hpp"

#include <new>

#include <fmt/format.h>

#include "reel/error.hpp"

namespace reel::sqlite {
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

}  // namespace

int ShimVfs::open_file(sqlite3_vfs* self, const char* name, sqlite3_file* memory, int flags, int* granted) {
  const auto& vfs = *static_cast<ShimVfs*>(self);
  auto* file = new (memory) File{};
  sqlite3_file* real = real_file(file);
  real->pMethods = nullptr;
  try {
    std::unique_ptr<ShimFile> shim = vfs.wrap_(real, flags);
    const int result = vfs.base_->xOpen(vfs.base_, name, real, flags, granted);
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

ShimVfs::ShimVfs(const std::string& base, Wrap wrap)
    : sqlite3_vfs(),
      base_(sqlite3_vfs_find(base.empty() ? nullptr : base.c_str())),
      name_(fmt::format("reel-{}", static_cast<const void*>(this))),
      wrap_(std::move(wrap)) {
  if (base_ == nullptr)
    throw Error(Errc::invalid_argument, fmt::format("SQLite has no VFS '{}'; register it first", base));
  // A copy of the base with another name and xOpen. The stock VFS's other methods keep no state in the object.
  static_cast<sqlite3_vfs&>(*this) = *base_;
  zName = name_.c_str();
  szOsFile += static_cast<int>(sizeof(File));
  xOpen = open_file;
  sqlite3_vfs_register(this, 0);
}

sqlite3_file* ShimVfs::innermost(sqlite3_file* file) noexcept {
  while (file != nullptr && file->pMethods == &methods) file = real_file(file);
  return file;
}

}  // namespace reel::sqlite

#include "sqlite/vfs/overlay_vfs.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <new>
#include <optional>

#include <sqlite3.h>

namespace reel::sqlite {
namespace {

using Offset = sqlite3_int64;
constexpr Offset block_bytes = 4096;

/// A file as SQLite believes it to be. The real one follows it in the same allocation, and is closed if it is absent.
class File : public sqlite3_file {
 public:
  [[nodiscard]] sqlite3_file* real() { return reinterpret_cast<sqlite3_file*>(this + 1); }

  int read(void* buffer, int count, Offset offset) {
    if (!size_ && exists()) return real()->pMethods->xRead(real(), buffer, count, offset);
    auto* bytes = static_cast<char*>(buffer);
    if (const int result = read_real(bytes, count, offset); result != SQLITE_OK) return result;
    const Offset end = offset + count;
    for (auto block = blocks_.upper_bound(offset - block_bytes); block != blocks_.end() && block->first < end;
         ++block) {
      const Offset from = std::max(offset, block->first);
      const Offset to = std::min(end, block->first + block_bytes);
      std::memcpy(bytes + (from - offset), &block->second[from - block->first], to - from);
    }
    return end <= size_.value_or(0) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  }

  int write(const void* buffer, int count, Offset offset) {
    int result = diverge();
    const Offset end = offset + count;
    try {
      for (Offset from = offset, to = 0; from < end && result == SQLITE_OK; from = to) {
        const Offset start = from - from % block_bytes;
        to = std::min(end, start + block_bytes);
        const auto [block, is_new] = blocks_.try_emplace(start);
        if (is_new) result = read_real(block->second.data(), block_bytes, start);
        std::memcpy(&block->second[from - start], static_cast<const char*>(buffer) + (from - offset), to - from);
      }
    } catch (const std::bad_alloc&) {
      return SQLITE_IOERR_NOMEM;
    }
    size_ = std::max(*size_, end);
    return result;
  }

  int truncate(Offset size) {
    const int result = diverge();
    size_ = size;
    real_end_ = std::min(real_end_, size);
    blocks_.erase(blocks_.lower_bound(size), blocks_.end());
    if (const auto last = blocks_.find(size - size % block_bytes); last != blocks_.end()) {
      std::fill(last->second.begin() + size % block_bytes, last->second.end(), 0);
    }
    return result;
  }

  int size(Offset* bytes) {
    *bytes = size_.value_or(0);
    return !size_ && exists() ? real()->pMethods->xFileSize(real(), bytes) : SQLITE_OK;
  }

  // Only a database is locked, and that exists. A reader's lock keeps others from recovering it under us.
  int lock(int /*level*/) { return real()->pMethods->xLock(real(), SQLITE_LOCK_SHARED); }
  int unlock(int level) { return level == SQLITE_LOCK_NONE ? real()->pMethods->xUnlock(real(), level) : SQLITE_OK; }
  int is_reserved(int* reserved) { return real()->pMethods->xCheckReservedLock(real(), reserved); }

  int close() { return exists() ? real()->pMethods->xClose(real()) : SQLITE_OK; }

 private:
  [[nodiscard]] bool exists() { return real()->pMethods != nullptr; }

  /// Until the first change, the real file answers for itself.
  int diverge() {
    if (size_) return SQLITE_OK;
    const int result = size(&real_end_);
    size_ = real_end_;
    return result;
  }

  int read_real(char* bytes, Offset count, Offset offset) {
    std::memset(bytes, 0, count);
    const auto present = static_cast<int>(std::clamp<Offset>(real_end_ - offset, 0, count));
    return present > 0 ? real()->pMethods->xRead(real(), bytes, present, offset) : SQLITE_OK;
  }

  std::map<Offset, std::array<char, block_bytes>> blocks_;
  std::optional<Offset> size_;  ///< Set by the first change.
  Offset real_end_ = 0;         ///< From then on, how much of the real file still shows through.
};

template <auto method, typename... Arguments>
int call(sqlite3_file* file, Arguments... arguments) {
  return (static_cast<File*>(file)->*method)(arguments...);
}

constexpr sqlite3_io_methods methods{
    .iVersion = 1,
    .xClose =
        [](sqlite3_file* file) {
          const int result = call<&File::close>(file);
          static_cast<File*>(file)->~File();
          return result;
        },
    .xRead = call<&File::read>,
    .xWrite = call<&File::write>,
    .xTruncate = call<&File::truncate>,
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize = call<&File::size>,
    .xLock = call<&File::lock>,
    .xUnlock = call<&File::unlock>,
    .xCheckReservedLock = call<&File::is_reserved>,
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return static_cast<int>(block_bytes); },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
};

/// A copy of the default VFS that opens and deletes in its own way.
struct Vfs : sqlite3_vfs {
  Vfs() : base(sqlite3_vfs_find(nullptr)) {
    static_cast<sqlite3_vfs&>(*this) = *base;
    zName = "reel-overlay";
    szOsFile += static_cast<int>(sizeof(File));
    xOpen = open;
    xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
    sqlite3_vfs_register(this, 0);
  }

  static int open(sqlite3_vfs* self, const char* name, sqlite3_file* memory, int flags, int* granted) {
    sqlite3_vfs* real_vfs = static_cast<Vfs*>(self)->base;
    if (name == nullptr) return real_vfs->xOpen(real_vfs, name, memory, flags, granted);  // A temporary file.
    auto* file = new (memory) File;
    file->pMethods = &methods;
    file->real()->pMethods = nullptr;
    // This, and not what it asked for, decides whether SQLite rolls back a journal.
    if (granted != nullptr) *granted = (flags & ~SQLITE_OPEN_READONLY) | SQLITE_OPEN_READWRITE;
    int exists = 1;
    if ((flags & SQLITE_OPEN_MAIN_DB) == 0) real_vfs->xAccess(real_vfs, name, SQLITE_ACCESS_EXISTS, &exists);
    if (exists == 0) return SQLITE_OK;
    constexpr int writing =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_EXCLUSIVE | SQLITE_OPEN_DELETEONCLOSE;
    int ignored = 0;
    const int result =
        real_vfs->xOpen(real_vfs, name, file->real(), (flags & ~writing) | SQLITE_OPEN_READONLY, &ignored);
    if (result != SQLITE_OK) {
      // SQLite would take a file that has methods for open, and so an unreadable journal for an empty one.
      methods.xClose(file);
      new (memory) sqlite3_file{};
    }
    return result;
  }

  sqlite3_vfs* base;
};

}  // namespace

const char* overlay_vfs() {
  static Vfs vfs;
  return vfs.zName;
}

}  // namespace reel::sqlite

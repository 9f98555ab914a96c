#include "sqlite/wal_index.hpp"

#include <tuple>

namespace reel::sqlite {
namespace {

/// The first word of the header.
constexpr std::uint32_t known_version = 3007000;
constexpr int region_bytes = 32768;
constexpr int first_mark_word = 100 / 4;
constexpr int first_read_lock = 3;
/// Place 0 is for readers that ignore the WAL.
constexpr int last_place = 4;

}  // namespace

volatile std::uint32_t* map_wal_index(const Database& database) {
  sqlite3_file* file = database.main_file();
  volatile void* region = nullptr;
  if (file->pMethods->xShmMap(file, 0, region_bytes, 0, &region) != SQLITE_OK || region == nullptr) return nullptr;
  auto* words = static_cast<volatile std::uint32_t*>(region);
  // Relaxed: every writer stores the same version.
  return __atomic_load_n(words, __ATOMIC_RELAXED) == known_version ? words : nullptr;
}

WalIndexHeader read_wal_index(const Database& database) {
  WalIndexHeader header;
  if (volatile std::uint32_t* next = map_wal_index(database)) {
    // Acquire pairs with the barrier that SQLite puts between its writes of the two copies.
    for (std::uint32_t& word : header.words) word = __atomic_load_n(next++, __ATOMIC_ACQUIRE);
  }
  return header;
}

ReadMark::ReadMark(const std::filesystem::path& file, std::uint32_t frame) {
  try {
    database_.emplace(file, OpenOptions{});
    database_->execute("PRAGMA schema_version");  // Opens the index.
  } catch (const SqliteError&) {
    return;
  }
  volatile std::uint32_t* index = map_wal_index(*database_);
  if (index == nullptr) return;
  for (int place = last_place; place > 0 && place_ == 0; --place) {
    if (!lock(place, SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE)) continue;
    // Relaxed, as in SQLite: the locks order it. A reader that shares a mark below its snapshot is only safer.
    __atomic_store_n(index + first_mark_word + place, frame, __ATOMIC_RELAXED);
    std::ignore = lock(place, SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE);
    if (lock(place, SQLITE_SHM_LOCK | SQLITE_SHM_SHARED)) place_ = place;
  }
}

ReadMark::~ReadMark() {
  if (place_ > 0) std::ignore = lock(place_, SQLITE_SHM_UNLOCK | SQLITE_SHM_SHARED);
}

bool ReadMark::lock(int place, int flags) const {
  sqlite3_file* handle = database_->main_file();
  return handle->pMethods->xShmLock(handle, first_read_lock + place, 1, flags) == SQLITE_OK;
}

}  // namespace reel::sqlite

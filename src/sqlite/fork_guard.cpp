#include "sqlite/fork_guard.hpp"

#include <array>
#include <mutex>
#include <ranges>

#include <pthread.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "reel/error.hpp"

namespace reel::sqlite {
namespace {

/// SQLite's global mutexes, in an order that agrees with each way in which it nests them. fork() holds them all, so
/// that a child inherits none from a thread that it does not have.
constexpr std::array global_mutexes{SQLITE_MUTEX_STATIC_OPEN, SQLITE_MUTEX_STATIC_VFS1, SQLITE_MUTEX_STATIC_PRNG,
                                    SQLITE_MUTEX_STATIC_MAIN, SQLITE_MUTEX_STATIC_LRU,  SQLITE_MUTEX_STATIC_PMEM,
                                    SQLITE_MUTEX_STATIC_MEM};

void hold_mutexes() {
  for (const int id : global_mutexes) sqlite3_mutex_enter(sqlite3_mutex_alloc(id));
}

void release_mutexes() {
  for (const int id : std::views::reverse(global_mutexes)) sqlite3_mutex_leave(sqlite3_mutex_alloc(id));
}

// SQLite lists the process's open files by device and inode, with the locks that it holds on each, and asks the kernel
// only for those that the list lacks. A child inherits the list but no lock, so it would read unprotected, or wait for
// a writer that it does not have. So in a child SQLite is told other device numbers, for which it has no further use,
// and makes new entries.

/// Only a new child changes these, while it has one thread.
struct Lineage {
  dev_t forks = 0;
  bool is_disguised = false;
  sqlite3_syscall_ptr real_stat = nullptr;
  sqlite3_syscall_ptr real_fstat = nullptr;
} lineage;

template <typename File, sqlite3_syscall_ptr Lineage::* real>
int disguised_stat(File file, struct stat* status) {
  constexpr unsigned unused_bits = 48;  // The kernel's device numbers have 32.
  const int result = reinterpret_cast<int (*)(File, struct stat*)>(lineage.*real)(file, status);
  if (result == 0) status->st_dev ^= lineage.forks << unused_bits;
  return result;
}

template <typename File, sqlite3_syscall_ptr Lineage::* real>
bool disguise(const char* call) {
  sqlite3_vfs* stock = sqlite3_vfs_find("unix");
  if (stock == nullptr || stock->iVersion < 3 || stock->xGetSystemCall == nullptr) return false;
  lineage.*real = stock->xGetSystemCall(stock, call);
  const auto ours = reinterpret_cast<sqlite3_syscall_ptr>(&disguised_stat<File, real>);
  return lineage.*real != nullptr && stock->xSetSystemCall(stock, call, ours) == SQLITE_OK;
}

void begin_child() {
  release_mutexes();
  if (++lineage.forks > 1) return;
  lineage.is_disguised =
      disguise<const char*, &Lineage::real_stat>("stat") && disguise<int, &Lineage::real_fstat>("fstat");
}

}  // namespace

void guard_sqlite_against_forks() {
  static std::once_flag once;  // Unlike the guard of a static's initialiser, it starts over in a forked child.
  std::call_once(once, [] {
    sqlite3_initialize();
    ::pthread_atfork(hold_mutexes, release_mutexes, begin_child);
  });
  if (lineage.forks == 0 || lineage.is_disguised) return;
  throw Error(
      Errc::invalid_argument,
      "this build of SQLite cannot be used after fork(); start the process afresh, as multiprocessing's `spawn` "
      "does");
}

}  // namespace reel::sqlite

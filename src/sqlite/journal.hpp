#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

#include "sqlite/database.hpp"

namespace reel::sqlite {

/// How one connection keeps its transactions whole and gets them onto the device: all that a WAL and a rollback journal
/// differ in. The database must outlive it. Failures throw SqliteError.
class Journal {
 public:
  /// What is committed, and still to be copied into the database.
  struct Backlog {
    std::uint64_t bytes = 0;
    bool due = false;             ///< It is time for checkpoint().
    bool held_by_reader = false;  ///< Another connection kept the last checkpoint from finishing.
  };

  virtual ~Journal() = default;

  /// That of its sidecar file.
  [[nodiscard]] virtual std::string_view suffix() const = 0;
  /// Puts all that is committed on the device.
  virtual void sync() = 0;
  [[nodiscard]] virtual Backlog backlog() const = 0;
  /// Copies as much of the backlog as other connections allow, but a long one only in steps. Call sync() first.
  virtual void checkpoint() = 0;
  /// Sees to it that closing the connection leaves one file, unless another connection stays, or has left a long
  /// backlog. Call sync() first.
  virtual void leave() = 0;
  /// Instead of that: sees to it that closing deletes nothing, as the names that SQLite knows have become another's.
  virtual void leave_sidecars() = 0;
};

/// How long taking over a database waits for another connection, such as a reader that found the new file first.
inline constexpr std::chrono::milliseconds start_patience{5000};
/// Closing waits for a passing reader, but not for one that stays.
inline constexpr std::chrono::milliseconds close_patience{100};

// Both take over a database in either mode.

/// A WAL, which is due for a checkpoint at `checkpoint_bytes`.
[[nodiscard]] std::unique_ptr<Journal> use_wal(const Database& database, std::uint64_t checkpoint_bytes);
/// A rollback journal, under a lock that lasts as long as the connection. Every commit is durable.
/// Throws Error(in_use) if another connection is in the way.
[[nodiscard]] std::unique_ptr<Journal> use_rollback_journal(const Database& database);

/// Makes what an earlier writer left beside the database safe to build on. Call it under the write lock, before
/// writing.
///
/// Linux goes on showing what a failed sync has dropped, and no later sync saves that. So on the device a WAL may have
/// a hole, which would cost all that follows it, and a journal that looks idle may be live. The one is written anew,
/// and the other deleted.
void renew_journal(const Database& database);
/// Frees the room that a killed writer had allocated ahead. The database has no WAL, and the caller holds its
/// write lock and gives that up before it writes again.
void cut_after_last_page(const Database& database);

/// Marks the database as one that keeps a WAL. Throws Error(in_use) if another connection is reading it.
void enter_wal(const Database& database);
/// Copies any WAL into the database, deletes it, and removes that mark. False if another connection stays open.
[[nodiscard]] bool leave_wal(const Database& database, std::chrono::milliseconds patience);

}  // namespace reel::sqlite

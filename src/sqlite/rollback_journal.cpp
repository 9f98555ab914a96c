#include <fmt/format.h>

#include "sqlite/journal.hpp"

namespace reel::sqlite {
namespace {

class RollbackJournal final : public Journal {
 public:
  explicit RollbackJournal(const Database& database) : database_(database) {
    database.execute("PRAGMA synchronous = FULL");
    if (!leave_wal(database, start_patience) ||
        !database.try_execute("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")) {
      throw Error(Errc::in_use, fmt::format("cannot have {} to itself: another program has it open; close that program",
                                            database.name()));
    }
    // A write that changes nothing opens the journal, which then stays open. So a folder that takes none is found now.
    database.execute(fmt::format("PRAGMA user_version = {}; COMMIT", database.pragma("user_version")));
  }

  [[nodiscard]] std::string_view suffix() const override { return "-journal"; }
  void sync() override {}  // Every commit has.
  [[nodiscard]] Backlog backlog() const override { return {}; }
  void checkpoint() override {}
  void leave() override {}  // SQLite deletes the journal as it gives up the lock.
  void leave_sidecars() override { database_.execute("PRAGMA journal_mode = PERSIST"); }

 private:
  const Database& database_;
};

}  // namespace

std::unique_ptr<Journal> use_rollback_journal(const Database& database) {
  return std::make_unique<RollbackJournal>(database);
}

}  // namespace reel::sqlite

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "sqlite/database.hpp"

namespace reel::store {

/// A recording held against every other connection, with one transaction open. Whenever it ends before finish() has,
/// the file still reads, with all of that transaction or none of it. Failures throw Error.
class Repair {
 public:
  /// The caller has claimed the resolved path `file`, and found it sound. `vfs` is empty for the default one.
  /// Throws Error(in_use), having changed nothing, if another connection stays in the way.
  Repair(const std::filesystem::path& file, const std::string& vfs);

  [[nodiscard]] const sqlite::Database& database() const { return database_; }

  /// Makes the file read as `closed`, with the crash or failure of its last run as a loss of unknown size. A file of
  /// dimos's gets a ledger for that.
  void admit_early_end();
  /// Marks the last run as closed, if it failed only in a way that the ledger accounts for in full, and says
  /// whether it did. The file has a ledger.
  [[nodiscard]] bool withdraw_failure();
  /// Enters the event `recovered`, if the file has a ledger.
  void note(const std::string& text, std::uint64_t encoded);
  /// Commits, and leaves one synced file that is not in WAL mode and ends with its last page.
  void finish();

 private:
  std::filesystem::path file_;
  bool had_hot_journal_;
  sqlite::Database database_;
};

}  // namespace reel::store

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "sqlite/wal_index.hpp"
#include "store/format/notes.hpp"

namespace reel::store {

/// Notices what other programs do to the files of a live recording, past SQLite. Writes and syncs go on succeeding in a
/// file that has been emptied or deleted, and SQLite's cache hides that until somebody reads the result.
class FileWatch {
 public:
  /// `database` is open at `file`, with the journal of `suffix`, and has this run's `notes`. `folder` is a descriptor
  /// of its folder. Both must outlive it, and stay in that journal mode. It sees nothing unless the stock VFS is at the
  /// bottom.
  FileWatch(const sqlite::Database& database, const std::filesystem::path& file, std::string_view suffix, int folder,
            const Notes& notes);

  /// Set if a file has lost its name. Its bytes are still good. Moving the whole folder does no harm.
  [[nodiscard]] std::optional<sqlite::SqliteError> displacement() const;
  /// Set if bytes are gone. Call it between transactions.
  [[nodiscard]] std::optional<sqlite::SqliteError> damage();

 private:
  [[nodiscard]] bool database_is_whole();
  [[nodiscard]] bool witness_holds();
  [[nodiscard]] std::int64_t find_witness() const;
  /// Empty if it cannot be read. What lies beyond the end of the file is zeros.
  [[nodiscard]] std::string read_page(std::int64_t number) const;
  [[nodiscard]] bool wal_is_whole();

  const sqlite::Database& database_;
  std::string name_;
  std::string suffix_;
  int folder_;
  // SQLite's own descriptors, or -1.
  int main_fd_;
  int journal_fd_;
  std::int64_t page_bytes_;

  // A size does not show a file that has grown again around a hole, or is now another. The witness does: it is the
  // first page of a table that a run never changes, and which holds `token_`.
  std::string table_;
  std::string token_;
  std::int64_t witness_page_;
  std::string witness_;
  std::int64_t size_ = 0;
  std::int64_t modified_ns_ = 0;

  sqlite::WalIndexHeader::Salt salt_{};
  std::uint32_t frames_ = 0;  ///< How many the WAL had with that salt.
};

}  // namespace reel::store

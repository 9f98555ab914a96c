#pragma once

// The table `_reel_notes`, which holds each run's keys and values, and `_reel_removed`, which notes the parts of its
// file's recording that were deleted to keep that within a size. A file lacks a table that would be empty.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "sqlite/database.hpp"

namespace reel::store {

using Notes = std::map<std::string, std::string>;

/// The notes that tie parts together: an id that they share, and each one's number from 1.
inline constexpr const char* recording_note = "recording";
inline constexpr const char* part_note = "part";

void add_notes(const sqlite::Database& database, std::int64_t run, const Notes& notes);
/// Of all runs, where a later one's replace an earlier one's, or of `run` alone.
[[nodiscard]] Notes read_notes(const sqlite::Database& database, std::optional<std::int64_t> run = {});
/// Those of any SQLite database at the resolved path `file`, which it leaves unchanged. Unset if that cannot be read.
[[nodiscard]] std::optional<Notes> notes_of(const std::filesystem::path& file);
/// 0 if they have none.
[[nodiscard]] std::uint64_t part_number(const Notes& notes);

/// A set of part numbers, which stays small however long a run is.
class PartNumbers {
 public:
  /// The last number of each range by its first.
  using Ranges = std::map<std::uint64_t, std::uint64_t>;

  PartNumbers() = default;
  explicit PartNumbers(const Ranges& ranges);

  /// Both ends count.
  void add(std::uint64_t first, std::uint64_t last);
  void add(const PartNumbers& others);
  void erase(std::uint64_t number);
  [[nodiscard]] bool contains(std::uint64_t number) const;
  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  /// 0 if it is empty.
  [[nodiscard]] std::uint64_t highest() const { return empty() ? 0 : ranges_.rbegin()->second; }
  /// No two touch.
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }

 private:
  Ranges ranges_;
};

/// Has a new file say that its recorder notes each part that it deletes. Call it in a write transaction.
void promise_to_note_removed(const sqlite::Database& database);
/// Whether it does. Release 0.1.0 noted none.
[[nodiscard]] bool notes_removed(const sqlite::Database& database);

/// Adds `parts` to those that the file notes. Call it in a write transaction.
void add_removed(const sqlite::Database& database, const PartNumbers& parts);
/// What the file notes, by the numbers in the parts' notes. A recording's are those of all its parts together. A part
/// is noted before it is deleted, so it may still be there.
[[nodiscard]] PartNumbers read_removed(const sqlite::Database& database);

}  // namespace reel::store

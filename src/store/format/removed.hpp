#pragma once

// The table `_reel_removed`, which notes the parts of its file's recording that were deleted to keep that within a
// size. A file without any lacks it.

#include <cstdint>
#include <map>

#include "sqlite/database.hpp"

namespace reel::store {

/// A set of part numbers, which stays small however long a run is.
class PartNumbers {
 public:
  /// Both ends count.
  void add(std::uint64_t first, std::uint64_t last);
  void add(const PartNumbers& others);
  [[nodiscard]] bool contains(std::uint64_t number) const;
  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  /// The last number of each range by its first. No two touch.
  [[nodiscard]] const std::map<std::uint64_t, std::uint64_t>& ranges() const { return ranges_; }

 private:
  std::map<std::uint64_t, std::uint64_t> ranges_;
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

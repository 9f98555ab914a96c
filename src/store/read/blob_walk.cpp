#include "store/read/blob_walk.hpp"

#include <fmt/format.h>

namespace reel::store {

std::optional<BlobWalk> BlobWalk::of_stream(const sqlite::Database& database, const std::string& name) {
  const std::string table = name + "_blob";
  if (!database.has_table(table)) return std::nullopt;
  return BlobWalk(
      {database, fmt::format("SELECT data, id FROM {} WHERE id >= ? ORDER BY id", sqlite::identifier(table))});
}

BlobWalk BlobWalk::of_set_aside(const sqlite::Database& database) {
  return BlobWalk({database, "SELECT data, arrival FROM _reel_set_aside WHERE arrival = ?"});
}

bool BlobWalk::reach(std::int64_t id) {
  if (id_ == id) return true;
  const bool steps = is_just_before(id);
  id_.reset();  // In case SQLite throws.
  if (!steps) blobs_.with(id);
  if (blobs_.next() && blobs_.integer(1) == id) {
    id_ = id;
  } else {
    leave();
  }
  return holds_blob();
}

void BlobWalk::leave() {
  id_.reset();
  blobs_.reset();
}

}  // namespace reel::store

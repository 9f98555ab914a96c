#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "reel/bytes.hpp"
#include "sqlite/database.hpp"

namespace reel::store {

/// Finds payloads by their rows' ids. Starting a statement takes SQLite a pass over all that are open, so it stays at
/// its blob, and steps from there to the next id. The database must outlive it. Failures throw Error.
class BlobWalk {
 public:
  /// Nothing if the stream has no table of blobs.
  [[nodiscard]] static std::optional<BlobWalk> of_stream(const sqlite::Database& database, const std::string& name);
  /// Its ids are arrival numbers. Call leave() between any two, since it cannot step.
  [[nodiscard]] static BlobWalk of_set_aside(const sqlite::Database& database);

  /// False if `id` has no blob.
  [[nodiscard]] bool reach(std::int64_t id);
  /// After reach(), until the next move.
  [[nodiscard]] ByteView payload() const { return blobs_.blob(0); }
  /// Whether it holds a blob, and whether that is the one before `id`.
  [[nodiscard]] bool holds_blob() const { return id_.has_value(); }
  [[nodiscard]] bool is_just_before(std::int64_t id) const { return id_ && *id_ < id && *id_ == id - 1; }
  /// Lets go of the blob, and of the lock on the file that comes with it.
  void leave();

 private:
  explicit BlobWalk(sqlite::Statement blobs) : blobs_(std::move(blobs)) {}

  sqlite::Statement blobs_;
  std::optional<std::int64_t> id_;  ///< Where `blobs_` stands, if anywhere.
};

}  // namespace reel::store

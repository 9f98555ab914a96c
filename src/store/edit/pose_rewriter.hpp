#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "reel/pose.hpp"
#include "reel/report.hpp"
#include "sqlite/database.hpp"
#include "store/files/atomic_output.hpp"

namespace reel::store {

/// Replaces the poses of a recording that is finished, but not yet published. Until the first change, others may read
/// the file. Use from one thread at a time. Failures throw Error.
class PoseRewriter {
 public:
  /// Nothing is journalled, since an output that fails is deleted.
  explicit PoseRewriter(const AtomicOutput& output);

  /// For temporary tables, which spill to the disk.
  [[nodiscard]] const sqlite::Database& database() const { return database_; }

  /// Also changes the R-tree and the row's checksum, so leave out a row that does not match that.
  void set_row(const std::string& stream, std::int64_t id, const std::optional<Pose>& pose);
  /// The same for a message that was set aside. `missing` says that it should have had a pose.
  void set_aside_message(std::int64_t arrival, const std::optional<Pose>& pose, bool missing);
  void set_poses_missing(const std::string& stream, std::uint64_t count);
  /// Takes out the events of a kind, which spoke of the old poses.
  void drop_events(const char* kind);
  /// At the start of the first run.
  void add_event(const RunEvent& event);
  void commit();

 private:
  struct Tables {
    sqlite::Statement tags;
    sqlite::Statement update;
    sqlite::Statement remove_box;
    sqlite::Statement add_box;
  };

  sqlite::Database database_;
  std::map<std::string, Tables> tables_;  ///< By stream.
};

}  // namespace reel::store

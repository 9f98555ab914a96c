#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "record/admit/entry.hpp"
#include "record/write/pose_resolver.hpp"

namespace reel::record {

/// Builds the transactions of one file, whose arrival numbers are not the run's. Not thread-safe.
class PartBatch {
 public:
  /// The run's message `first` gets the file's number `first_in_file`, or comes after `repeats`, whose payloads must
  /// last until committed().
  void start_part(std::uint64_t first, std::uint64_t first_in_file, std::vector<store::NewRow> repeats = {},
                  std::vector<store::Position> positions = {});
  /// From now on every file gets these streams, rows or not.
  void declare(std::vector<const store::Stream*> streams);
  /// Whether the next batch has anything that the part starts with.
  [[nodiscard]] bool has_start() const { return !repeats_.empty() || !positions_.empty() || declared_due_; }
  [[nodiscard]] std::uint64_t in_file(std::uint64_t arrival) const { return std::max(arrival, first_) + offset_; }
  /// Adds the file's `report` to the run's, without the repeats.
  void add_to(Report& whole, Report report) const;

  void begin();
  /// The batch borrows from `entry`. A loss needs no placement.
  void add(const Entry& entry, const PoseResolver::Placement& placement);
  /// Valid until the next begin().
  [[nodiscard]] store::Batch finish(std::span<const RunEvent> events, double duration_s, double sync_lag_max_s);
  void committed();

 private:
  std::uint64_t first_ = 0;
  std::uint64_t offset_ = 0;  ///< It may wrap.
  std::vector<store::NewRow> repeats_;
  std::vector<store::Position> positions_;
  std::vector<const store::Stream*> declared_;
  bool declared_due_ = false;
  std::map<std::string_view, std::vector<std::uint64_t>> repeated_;  ///< The sizes of those in the file, by stream.
  std::vector<store::NewRow> rows_;
  std::vector<store::NewLoss> losses_;
  std::vector<RunEvent> events_;
};

}  // namespace reel::record

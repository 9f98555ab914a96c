#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "record/admit/entry.hpp"
#include "record/write/pose_resolver.hpp"
#include "store/write/writer.hpp"

namespace reel::record {

/// Writes a run's entries and events to one file, whose arrival numbers are not the run's. It serves the live
/// recorder, the black box and imports. A batch is begin(), any number of add(), and commit() or close(), which can be
/// tried again. Not thread-safe. Failures throw Error.
class PartWriter {
 public:
  /// What the first batch holds besides its entries. The payloads of `repeats` must last until that is committed.
  struct Start {
    std::vector<store::NewRow> repeats;
    std::vector<store::Position> positions;
    std::vector<const store::Stream*> streams;
  };
  /// What a batch says of the run so far.
  struct Progress {
    std::span<const RunEvent> events;
    double duration_s = 0;
    double sync_lag_max_s = 0;
  };

  /// The run's message `first` comes after what `file` holds, and after the repeats.
  PartWriter(std::unique_ptr<store::Writer> file, std::uint64_t first, Start start);

  [[nodiscard]] store::Writer& file() const { return *file_; }
  /// Hands the file on, to be closed or let go.
  [[nodiscard]] std::unique_ptr<store::Writer> release() { return std::move(file_); }
  [[nodiscard]] std::uint64_t in_file(std::uint64_t arrival) const { return std::max(arrival, first_) + offset_; }
  /// Adds `report`, which is the file's, to that of the run, without the repeats.
  void add_to(Report& whole, Report report) const;

  /// Has the next batch make these streams, rows or not.
  void declare(std::vector<const store::Stream*> streams) { start_.streams = std::move(streams); }
  /// Whether the next batch has anything that the part starts with.
  [[nodiscard]] bool has_start() const {
    return !start_.repeats.empty() || !start_.positions.empty() || !start_.streams.empty();
  }
  /// For a file that could not take its start.
  void drop_start() { start_ = {}; }

  /// Starts a batch with `losses`.
  void begin(std::span<const Entry> losses = {});
  /// The batch borrows from `entry`, which is ready.
  void add(const Entry& entry, const PoseResolver::Placement& placement);
  /// The same for a loss that another recorder has entered.
  void add(const store::NewLoss& loss);
  [[nodiscard]] store::Commit commit(const Progress& progress);
  /// Commits the batch together with the run's end, as store::Writer::close() does.
  [[nodiscard]] store::Commit close(const Progress& progress, std::string_view error = {},
                                    std::string_view cut_short = {}, Errc code = Errc::write_failed);

 private:
  [[nodiscard]] store::Batch batch(const Progress& progress);

  std::unique_ptr<store::Writer> file_;
  std::uint64_t first_;
  std::uint64_t offset_;                                             ///< It may wrap.
  Start start_;                                                      ///< Empty once it is committed.
  std::map<std::string_view, std::vector<std::uint64_t>> repeated_;  ///< The sizes of the repeats, by stream.
  std::vector<store::NewRow> rows_;
  std::vector<store::NewLoss> losses_;
  std::vector<RunEvent> events_;
};

}  // namespace reel::record

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reel/recording.hpp"
#include "store/format/checksum.hpp"
#include "store/format/provenance/envelopes.hpp"
#include "store/format/repeats.hpp"
#include "store/read/blob_walk.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {

/// Which of a stream's rows a cursor walks, and how.
struct Stretch {
  bool set_aside = false;  ///< The messages that were set aside instead, whose ids are their arrival numbers.
  std::int64_t first_id = INT64_MIN;
  std::int64_t last_id = INT64_MAX;
  bool by_time = false;
  bool brief = false;  ///< Quicker, but without envelopes, and not for comparing checksums.
  double delay_s = 0;  ///< How long after its stamp a row without a reception time is taken to have arrived.
};

/// The seven columns of `row` from `first` on.
[[nodiscard]] PoseColumns pose_columns(const sqlite::Statement& row, int first);
/// Nothing if any of them is NULL.
[[nodiscard]] std::optional<Pose> pose_of(const PoseColumns& columns);

/// Walks one stream's rows, by default all and in the order they were stored. The view must outlive it.
/// Failures throw Error.
class Cursor {
 public:
  /// Of columns(). Those from `reception_ts` on exist only for messages that were set aside.
  enum Column : int {
    value = 2,
    tags = 3,
    pose = 6,  ///< The first of seven.
    pose_sum = 13,
    reception_ts,
    cause,
    reason,
    publisher,
    sequence,
    pose_missing,
  };

  Cursor(const FileView& view, const StoredStream& stream, const Stretch& stretch = {});

  /// Moves to the next row; false after the last.
  bool next();
  /// Lets go of the current row. The next is then the first from `id` on.
  void seek(std::int64_t id);
  /// Fills in the payload of row(), until the next move. False if the file lacks it.
  [[nodiscard]] bool load_payload();
  /// After that: fills in whether row() is damaged, by its checksum or by the three below.
  void compare_checksum();
  /// Whether the row matches a checksum, or has none. The first needs the payload.
  [[nodiscard]] bool matches_original() const;
  [[nodiscard]] bool matches_pose_checksum() const;
  [[nodiscard]] bool matches_envelope() const;

  [[nodiscard]] const StoredStream& stream() const { return *stream_; }
  [[nodiscard]] const Row& row() const { return row_; }
  /// As in Item.
  [[nodiscard]] std::uint64_t writer() const { return envelope_ ? envelope_->writer : 0; }
  [[nodiscard]] const std::optional<StoredEnvelope>& stored_envelope() const { return envelope_; }
  /// The row as the file has it.
  [[nodiscard]] const sqlite::Statement& columns() const { return rows_; }
  /// False where `reception_ts` is only original_ts().
  [[nodiscard]] bool knows_reception() const { return knows_reception_; }
  /// When the row arrived, in Unix seconds; an estimate where it does not say.
  [[nodiscard]] double time() const { return row_.reception_ts + (knows_reception_ ? 0 : delay_s_); }
  [[nodiscard]] std::int64_t id() const { return rows_.integer(0); }
  [[nodiscard]] std::optional<std::uint64_t> checksum() const { return rows_.optional_number(5); }
  /// The row's second checksum, or the one that it should get if it has none.
  [[nodiscard]] std::uint64_t pose_checksum() const;
  /// The row's `ts` or, for a repeat, the one that its message was first stored with.
  [[nodiscard]] double original_ts() const { return original_ ? original_->ts : row_.ts; }
  /// After load_payload(): that time, and the checksum that goes with it.
  [[nodiscard]] Original original() const;
  /// After load_payload(): whether the row is a number that dimos kept in the `value` column. It reads as decimal text
  /// with the codec `raw`.
  [[nodiscard]] bool is_scalar() const { return is_scalar_; }
  /// The arrival number of this row or, where dimos wrote it, of the stream's last row that has one.
  [[nodiscard]] std::optional<std::uint64_t> place() const { return place_; }

 private:
  [[nodiscard]] bool is_nan() const;
  [[nodiscard]] std::uint64_t compute_pose_checksum() const;

  const StoredStream* stream_;
  bool set_aside_;
  bool is_brief_;
  double delay_s_;
  sqlite::Statement rows_;
  std::optional<BlobWalk> blobs_;  ///< It stands at this row, at the one before, or nowhere.
  std::map<std::uint64_t, Repeat> repeats_;
  std::optional<EnvelopeReader> envelopes_;
  std::optional<StoredEnvelope> envelope_;
  Row row_;
  PoseColumns pose_{};
  std::optional<Original> original_;
  std::optional<std::uint64_t> place_;
  bool knows_reception_ = false;
  bool is_scalar_ = false;
  std::string scalar_;
};

/// Merges cursors, by place() and then by time(). Only one row's payload is ever in memory, but for small ones.
class ArrivalMerge {
 public:
  /// `cursors`, which have not moved yet, must outlive it.
  explicit ArrivalMerge(std::span<Cursor> cursors) : cursors_(cursors) {}

  /// The cursor that is at the next row; null after the last.
  [[nodiscard]] Cursor* next();
  /// The cursors that are at a row, the last one given included.
  [[nodiscard]] std::span<Cursor* const> waiting() const { return heap_; }

 private:
  std::span<Cursor> cursors_;
  std::vector<Cursor*> heap_;
  bool started_ = false;
};

}  // namespace reel::store

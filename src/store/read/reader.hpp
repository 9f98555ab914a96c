#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <utility>

#include "store/format/timeline.hpp"
#include "store/read/cursor.hpp"
#include "store/read/part_set.hpp"

namespace reel::store {

/// Tells a row from all others of a recording.
struct RowKey {
  std::size_t part = 0;
  std::size_t stream = 0;  ///< Its place in the recording.
  bool set_aside = false;
  std::int64_t id = 0;

  auto operator<=>(const RowKey&) const = default;
};

/// Where a payload of a bag or a log lies, as formats::Spot has it.
struct Address {
  std::uint32_t file = 0;
  std::uint64_t block = 0;
  std::uint64_t offset = 0;
  std::size_t size = 0;
  ByteView head;  ///< Its first bytes, if the reader has looked at them. Valid until the payload is loaded.
};

/// Where a reader stands. It is valid until the reader moves.
struct Item {
  RowKey key;
  const Row* row = nullptr;         ///< Without its payload.
  const Cursor* cursor = nullptr;   ///< Null unless the row is from a recording.
  std::uint64_t first_arrival = 0;  ///< Of its part, among all of the recording.
  double time = 0;                  ///< Of its arrival, in Unix seconds; an estimate where the row does not say.
  std::optional<std::chrono::microseconds> exact_time;  ///< The same, from a format that keeps it as an integer.
  os::Duration elapsed{0};                              ///< On the time line of a Selection.
  bool starts_message = true;                           ///< False for the further transforms of a tf message.
  bool repeat = false;
  /// Tells the publishers of a latched stream apart. 0 if that is not known.
  std::uint64_t writer = 0;
  const Address* address = nullptr;  ///< Null if the row is from a recording.
};

/// What a reader's window turned out to cover.
struct Extent {
  /// The wall clock's range from the last message before the window to the first after it. Infinite where there is
  /// none.
  double time_min = 0;
  double time_max = 0;
  /// The same for each stream, by its place, as far as it is known.
  std::map<std::size_t, double> last_before;
  std::map<std::size_t, double> first_after;
  std::size_t first_part = 0;
  std::size_t end_part = 0;  ///< The window holds the ends of the parts from the first up to this one.
  os::Duration length{0};
  os::Duration reached{0};  ///< How far into the recording the reader got.
};

struct ReaderOptions {
  bool set_aside = false;
  bool follow = false;  ///< A pattern that has selected no stream by the end of the run is then an error.
  /// Whether to give the repeats of later parts whose originals are in no earlier one, as after a missing part or
  /// between the snapshots of a black box.
  bool only_copies = false;
  bool brief = false;  ///< As in Stretch.
  /// Rows before the window that are given anyway, as repeats.
  std::set<RowKey> context;
  std::stop_token stop;
  /// If set, is called now and then with the fraction done.
  std::function<void(double)> progress;
};

/// Loads the payload of the row of `cursor`, which belongs to `view`. Throws Error if that cannot be trusted.
void require_payload(const FileView& view, Cursor& cursor);

/// The places of the streams that any part lists as latched.
[[nodiscard]] std::set<std::size_t> latched_places(PartSet& part_set);

/// Walks a selection of stored rows in arrival order. Use from one thread at a time. Failures throw Error.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The next row, without its payload. Null at the end, and after a stop request.
  [[nodiscard]] virtual const Item* next() = 0;
  /// The current row with its payload, and with its arrival number among all of the recording.
  [[nodiscard]] virtual Row load() = 0;
  /// Once next() has given null.
  [[nodiscard]] virtual const Extent& extent() const = 0;
};

/// A reader that has one part open at a time, and leaves out the repeats of all parts but the first. `part_set` must
/// outlive it.
[[nodiscard]] std::unique_ptr<Reader> read_parts(PartSet& part_set, const Selection& selection, ReaderOptions options);

/// A stamp may be infinite, and the default range has no end.
[[nodiscard]] inline bool is_before_end(const ReadOptions& options, double ts) {
  return ts < options.ts_max || options.ts_max == std::numeric_limits<double>::infinity();
}
[[nodiscard]] inline bool is_in_range(const ReadOptions& options, double ts) {
  return ts >= options.ts_min && is_before_end(options, ts);
}

/// Takes a row and the place of its stream. False ends the reading.
using RowVisitor = std::function<bool(Row&, std::size_t)>;

/// Calls `visit` with the rows that `options` ask for, by `ts` and then by arrival, until it returns false. A part is
/// open only while its rows are due. Throws Error.
void read_by_time(PartSet& part_set, const ReadOptions& options, const RowVisitor& visit);

}  // namespace reel::store

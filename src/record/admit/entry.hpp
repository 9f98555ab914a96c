#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <boost/container/small_vector.hpp>

#include "async/byte_budget.hpp"
#include "os/clock.hpp"
#include "record/admit/arena.hpp"
#include "record/admit/stream.hpp"
#include "store/write/writer.hpp"

namespace reel::record {

/// What something holds of the memory budget.
using Charge = async::ByteBudget::Units;

struct EncodedRow {
  double ts = 0;
  std::uint64_t checksum = 0;
  Held payload;
};

/// What a stream's pose function made of a message.
struct FunctionResult {
  std::optional<Pose> pose;
  std::optional<std::string> thrown;
};

/// What a message says that bears on poses. It outlives the message, which is dropped once it is encoded.
struct PoseClues {
  Held frame;
  std::optional<Pose> own_pose;  ///< Only if its stream wants it.
  Held transforms;               ///< The whole of a tf message.
};

/// What an accepted message becomes: rows, or else the reason it is set aside.
struct Encoding {
  boost::container::small_vector<EncodedRow, 1> rows;
  std::string_view cause;  ///< A literal.
  std::string reason;
  std::shared_ptr<const FunctionResult> function;  ///< Set, along with rows, if the stream has a pose function.
};

/// One accepted message, or one loss, on its way to the file.
struct Entry {
  const Stream* stream = nullptr;  ///< Null only for a loss that belongs to no known stream.
  double reception_ts = 0;
  std::optional<store::Origin> origin;
  std::optional<Envelope> envelope;

  /// For a loss, which takes no arrival number; empty for a message.
  std::string loss_cause;
  std::uint64_t loss_count = 0;

  std::uint64_t arrival = 0;
  os::Time published;
  bool latched = false;
  bool repeat = false;  ///< Context from before an import's window. It has one row.
  double ts = 0;        ///< Its stamp, else its arrival.
  PoseClues clues;
  /// The message as it came, if it needs the encoders. It is dropped once there are rows.
  Held raw;
  std::optional<Encoding> encoding;
  Charge charge;

  [[nodiscard]] bool is_loss() const noexcept { return !loss_cause.empty(); }
  /// A message of a stream that is not stored. It passes through for the poses' sake, and takes no arrival number.
  [[nodiscard]] bool is_clue() const noexcept { return stream != nullptr && !stream->store; }
  [[nodiscard]] bool is_numbered() const noexcept { return !is_loss() && !is_clue(); }
  /// Once it is ready: whether it is lost or set aside.
  [[nodiscard]] bool is_miss() const noexcept { return is_loss() || (!is_clue() && encoding->rows.empty()); }
  [[nodiscard]] bool ready() const noexcept { return is_loss() || encoding.has_value(); }
  /// For a message: how far the wall clock was ahead of the monotonic one when it was accepted.
  [[nodiscard]] double wall_lead_s() const noexcept {
    return reception_ts - os::to_seconds(published.time_since_epoch());
  }
};

/// What an entry costs besides its payload, so that a flood of empty messages is bounded too.
inline constexpr std::size_t entry_overhead_bytes = 512;

/// What an entry holds of the memory budget. Until it is ready, that includes what its rows will need.
[[nodiscard]] std::size_t footprint(const Entry& entry) noexcept;

/// What the wall clock read at `time`, had it not been set since.
[[nodiscard]] inline double wall_time_of(os::Time time, os::Time now) {
  return os::wall_now() - os::to_seconds(now - std::min(time, now));
}

/// What a row takes of the file besides its payload: its columns, tags and index entries.
inline constexpr std::uint64_t row_bytes = 120;
/// The same of a message's envelope.
inline constexpr std::uint64_t envelope_bytes = 56;

/// Fills `entry.ts` and `entry.clues` from its message.
void inspect(Entry& entry, ByteView message, Arena& arena);

/// Gives the entry its rows if that costs about as much as handing it to another thread would, and else `raw`.
/// The message is copied once, and no user code is called.
void take_in(Entry& entry, ByteView message, Arena& arena, codec::Effort effort = codec::Effort::usual);

/// Calls a pose function with `entry.raw`. An exception is a result.
[[nodiscard]] FunctionResult call(const pose::Function& function, const Entry& entry);

/// Splits, stamps, encodes and checksums `message`, which is the entry's. A codec's failure is a result, not an
/// exception.
[[nodiscard]] Encoding encode(const Entry& entry, ByteView message, const std::stop_token& stop,
                              codec::Effort effort = codec::Effort::usual);

}  // namespace reel::record

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

enum class State {
  recording,  ///< A recorder is writing the file now.
  closed,     ///< The run ended in good order. It may still have lost messages.
  failed,     ///< The run ended early; Report::error says why.
  unclean,    ///< The recorder vanished. The file is a prefix of what it accepted, and the tail is unknown.
};

/// The enumerator's name, as JSON output spells it.
[[nodiscard]] std::string_view to_string(State state) noexcept;

/// One stream's account. Every message offered to the recorder is in `messages`, `set_aside` or `lost`.
struct StreamReport {
  std::string name;
  std::string topic;
  std::string type;  ///< Empty for an untyped topic.
  std::string codec;
  std::uint64_t count = 0;      ///< Rows. More than `messages` where tf batches were split.
  std::uint64_t messages = 0;   ///< Messages stored in those rows.
  std::uint64_t bytes = 0;      ///< Stored size of the rows' payloads.
  std::uint64_t set_aside = 0;  ///< Messages kept unencoded in a side table.
  std::uint64_t lost = 0;
  /// Messages set aside or lost, by cause; docs/format.md lists the causes.
  std::map<std::string, std::uint64_t> causes;
  double first_ts = 0;  ///< The earliest and latest row time, in Unix seconds; 0 without rows.
  double last_ts = 0;
  std::uint64_t poses_missing = 0;  ///< Rows whose rule should have given a pose, and could not.
  std::optional<double> expected_rate_hz;
  std::optional<double> rate_hz;  ///< Of its messages, by their arrivals; empty if the rows cannot tell.
  /// Of its messages: `lcm`, `cdr`, or another program's word, such as `protobuf`. Empty if it has no type.
  std::string encoding;
  /// Tells definitions of its type apart: streams that differ in it are never joined. Only compare it, since its form
  /// may change. Empty if the definition is unknown, and for LCM, whose messages tell their own version.
  std::string type_version;
  /// What the rows' payloads decode to. Divided by `bytes`, it is the compression ratio. 0 if that is not known.
  std::uint64_t message_bytes = 0;
};

/// Something that happened during a run, and is no loss.
struct RunEvent {
  std::string kind;             ///< docs/format.md lists the kinds.
  std::string text;             ///< For people.
  double ts = 0;                ///< When, in Unix seconds.
  std::uint64_t arrival = 0;    ///< The arrival number of the first message after it.
  std::optional<double> value;  ///< Its size, in the unit that its kind has.
};

/// What a recording holds and what it lacks. A plain value.
struct Report {
  State state = State::recording;
  std::string error;                    ///< Why the run failed, or was stopped for lack of space; empty otherwise.
  std::uint64_t lost = 0;               ///< Over all streams, plus `lost_unattributed`.
  std::uint64_t lost_unattributed = 0;  ///< Lost messages whose stream is unknown.
  std::uint64_t set_aside = 0;          ///< Over all streams.
  bool loss_exact = true;               ///< False if more may be missing than `lost` says.
  /// Messages set aside or lost, by cause, the unattributed included. A loss of unknown size adds its cause and no
  /// count, so this is empty exactly if nothing is known to be missing.
  std::map<std::string, std::uint64_t> causes;
  double duration_s = 0;              ///< Time spent recording, on the monotonic clock.
  std::vector<StreamReport> streams;  ///< In the order they first appeared.
  /// The longest that a message took from its arrival to the device: the most that a power cut could have cost.
  double sync_lag_max_s = 0;
  std::vector<RunEvent> events;  ///< In order.
  /// The user's notes, and `host`, `reel_version`, `recording` (an id) and `part`. Of several runs, the last one's win.
  std::map<std::string, std::string> meta;
  std::uint64_t parts = 1;  ///< How many files it covers.
};

}  // namespace reel

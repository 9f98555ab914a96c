#pragma once

// How rows and losses add up, for the writer and the reader alike.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "reel/report.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::store {

/// One row of `_reel_causes`.
struct CauseTotals {
  std::uint64_t lost = 0;
  std::uint64_t uncounted = 0;  ///< Losses of unknown size.
  std::uint64_t set_aside = 0;
};

[[nodiscard]] inline bool knows_message_bytes(const StreamReport& stream) {
  return stream.message_bytes > 0 || stream.bytes == 0;
}

/// Adds the stored rows that `more` counts.
inline void add_rows(StreamReport& stream, const StreamReport& more) {
  if (more.count == 0) return;
  stream.first_ts = stream.count == 0 ? more.first_ts : std::min(stream.first_ts, more.first_ts);
  stream.last_ts = stream.count == 0 ? more.last_ts : std::max(stream.last_ts, more.last_ts);
  const bool is_measured = knows_message_bytes(stream) && knows_message_bytes(more);
  stream.message_bytes = is_measured ? stream.message_bytes + more.message_bytes : 0;
  stream.count += more.count;
  stream.messages += more.messages;
  stream.bytes += more.bytes;
  stream.poses_missing += more.poses_missing;
}

/// `message_bytes` is 0 if unknown.
inline void add_row(StreamReport& stream, double ts, std::uint64_t bytes, bool starts_message,
                    std::uint64_t message_bytes = 0) {
  add_rows(stream, {.count = 1,
                    .messages = starts_message ? 1U : 0U,
                    .bytes = bytes,
                    .first_ts = ts,
                    .last_ts = ts,
                    .message_bytes = message_bytes});
}

/// `stream` is one of `report`'s, or null if unknown.
inline void add_cause(Report& report, StreamReport* stream, const std::string& cause, const CauseTotals& totals) {
  report.lost += totals.lost;
  report.set_aside += totals.set_aside;
  report.causes[cause] += totals.lost + totals.set_aside;
  if (totals.uncounted > 0) report.loss_exact = false;
  if (stream == nullptr) {
    report.lost_unattributed += totals.lost;
    return;
  }
  stream->lost += totals.lost;
  stream->set_aside += totals.set_aside;
  stream->causes[cause] += totals.lost + totals.set_aside;
}

/// The messages that one file has of a stream, without its repeats. Its rate comes from the arrivals of the first and
/// the last, since stamps may be zero or start over.
struct ArrivalSpan {
  struct Arrival {
    std::uint64_t number = 0;
    double ts = 0;
  };

  /// Takes in the messages that follow.
  void add(const ArrivalSpan& more) {
    if (more.messages == 0) return;
    if (messages == 0) first = more.first;
    last = more.last;
    messages += more.messages;
  }
  void add(Arrival message) { add(ArrivalSpan{1, message, message}); }

  /// From the first to the last, less the jumps of the clock among the file's `events`.
  [[nodiscard]] double seconds(std::span<const RunEvent> events) const {
    double span_s = last.ts - first.ts;
    for (const RunEvent& event : events) {
      const bool is_between = event.arrival > first.number && event.arrival <= last.number;
      if (is_between && (event.kind == event_kind::clock_step || event.kind == event_kind::suspend))
        span_s -= event.value.value_or(0);
    }
    return span_s;
  }

  [[nodiscard]] std::optional<double> rate_over(double span_s) const {
    constexpr double span_min_s = 1e-9;
    if (messages < 2 || !(span_s >= span_min_s)) return std::nullopt;
    return static_cast<double>(messages - 1) / span_s;
  }

  std::uint64_t messages = 0;
  Arrival first;
  Arrival last;
};

}  // namespace reel::store

#pragma once

// A stream's rate, from the arrivals of its first and last message, since stamps may be zero or start over.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reel/report.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::store {

class FileView;

/// The messages that one file has of a stream, without its repeats.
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

/// One for each stream of `report`, which is that of `view`, from two rows of each. It is empty where those do not
/// say when they arrived. Throws Error.
[[nodiscard]] std::vector<ArrivalSpan> read_arrival_spans(const FileView& view, const Report& report);

}  // namespace reel::store

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace reel::input {

/// Ties the wall clock to the time line of a Selection, which leaves out that clock's steps and the longest silences.
/// All times are seconds.
class ClockMap {
 public:
  /// Between two steps.
  struct Stretch {
    double lead = 0;   ///< The wall clock, less the time line.
    double begin = 0;  ///< On the time line.
    double end = 0;
    std::uint64_t first_arrival = 0;
  };

  /// Call it for each message but repeats, in arrival order.
  void add(double ts, double elapsed, std::uint64_t arrival);

  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  [[nodiscard]] double length() const { return stretches_.empty() ? 0 : stretches_.back().end; }
  /// The nearest place on the time line. Where the clock has shown `ts` more than once, the `arrival` number of the
  /// next message tells which is meant, and else it is the first.
  [[nodiscard]] double place_of(double ts, std::uint64_t arrival = 0) const;
  /// The same, but it goes on before the first message and after the last.
  [[nodiscard]] double open_place_of(double ts, std::uint64_t arrival = 0) const;

 private:
  [[nodiscard]] const Stretch* nearest(double ts, std::uint64_t arrival) const;

  std::vector<Stretch> stretches_;
};

}  // namespace reel::input

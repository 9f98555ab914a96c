#pragma once

#include <chrono>
#include <optional>

#include "os/clock.hpp"

namespace reel::store {

/// A time or a duration from a file, which may hold anything, to the nearest microsecond.
[[nodiscard]] std::chrono::microseconds to_microseconds(double seconds) noexcept;

/// Turns the wall-clock times of a file's messages into the time since the first, which never decreases.
class Timeline {
 public:
  /// A time this little behind the latest is only out of order: the times after it keep their places.
  static constexpr std::chrono::seconds disorder_max{1};
  /// A longer silence is taken for a robot that set its clock.
  static constexpr std::chrono::hours pause_max{1};

  /// The place of the file's next message, of `time`.
  [[nodiscard]] os::Duration advance(std::chrono::microseconds time);
  /// The clock is known to have been set by so much before the next message.
  void note_step(std::chrono::microseconds step) {
    if (latest_) *latest_ += step;
  }

 private:
  // Floating point, because the times are a file's and their differences could overflow. Real ones are exact in it.
  using Span = std::chrono::duration<double, std::micro>;

  std::optional<Span> latest_;
  Span elapsed_{0};
};

}  // namespace reel::store

#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "os/clock.hpp"

namespace reel::record {

/// Follows a reader that keeps the WAL from being emptied: when to try again, and when to tell. No clock or I/O.
class ReaderWatch {
 public:
  /// A query that is over by then is not worth a word.
  static constexpr std::chrono::seconds patience{3};
  static constexpr std::chrono::milliseconds retry{250};

  enum class News { none, holding, released };

  /// When to checkpoint although the writer does not ask for it. Nothing signals that a reader has let go.
  [[nodiscard]] os::Time retry_at() const noexcept { return retry_at_; }
  /// Whether the last checkpoint copied nothing, so that another is futile before retry_at().
  [[nodiscard]] bool stuck() const noexcept { return stuck_; }
  /// How long the WAL has been, or last was, kept from being emptied.
  [[nodiscard]] os::Duration held_for() const noexcept { return held_for_; }

  /// Takes a checkpoint's outcome: how many bytes of the WAL were still to be copied before it, and after.
  [[nodiscard]] News checkpointed(os::Time started, os::Time now, std::uint64_t before, std::uint64_t after) noexcept {
    stuck_ = after > 0 && after >= before;
    if (!held_since_) held_since_ = now;
    held_for_ = now - *held_since_;
    if (after == 0) {
      retry_at_ = os::Time::max();
      held_since_.reset();
      return std::exchange(told_bytes_, 0) > 0 ? News::released : News::none;
    }
    // A futile try costs more the longer the WAL is, so those get a fixed share of the time.
    retry_at_ = stuck_ ? now + std::max<os::Duration>(retry, (now - started) * 20) : now;
    if (!stuck_ || held_for_ < patience || after / 4 < told_bytes_) return News::none;
    told_bytes_ = after;
    return News::holding;
  }

 private:
  os::Time retry_at_ = os::Time::max();
  bool stuck_ = false;
  std::optional<os::Time> held_since_;
  os::Duration held_for_{0};
  std::uint64_t told_bytes_ = 0;
};

}  // namespace reel::record

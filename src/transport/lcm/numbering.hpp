#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "os/clock.hpp"
#include "transport/lcm/frame.hpp"

namespace reel::transport::lcm {

/// How long a skipped number or a missing fragment may take to turn up.
inline constexpr std::chrono::seconds patience{1};

/// Lost messages whose channel is unknown.
struct Missed {
  std::string_view cause;
  std::uint64_t count = 0;
  os::Time time;  ///< Of the loss, not of our giving up.
};

/// Follows one sender's sequence numbers, to tell loss from reordering, wrapping and restarts.
class Numbering {
 public:
  /// Runs of skipped numbers that can wait at once. Beyond that, the oldest is given up early.
  static constexpr std::size_t holes_max = 64;

  enum class Place {
    first,      ///< The first that we hear of this sender.
    expected,   ///< Ahead of all before it, or in a hole.
    restarted,  ///< The sender has begun anew.
    stray,      ///< Out of line: already accounted for, or the first sign of a restart.
  };
  struct Step {
    Place place = Place::expected;
    std::uint32_t skipped = 0;
  };

  /// Notes the first datagram of a message. `overflow`: when the socket last dropped some, if it has since this
  /// sender's last one.
  Step note(std::uint32_t sequence, os::Time now, std::optional<os::Time> overflow);
  /// Whether `sequence` was skipped, and may still turn up.
  [[nodiscard]] bool awaits(std::uint32_t sequence) const;
  /// Forgets a run of several skipped numbers that begins at `sequence`. False if there is none.
  bool withdraw(std::uint32_t sequence);
  /// Gives up the holes that opened up to `cutoff`, as missed.
  void expire(os::Time cutoff);
  [[nodiscard]] bool waiting() const noexcept { return !holes_.empty(); }
  /// One more than the highest number heard.
  [[nodiscard]] std::uint32_t next() const noexcept { return next_.value_or(0); }

  /// How many numbers `sequence` would skip. Nothing if it is a step back.
  [[nodiscard]] std::optional<std::uint32_t> distance_to(std::uint32_t sequence) const noexcept;

  void miss(const Missed& loss);
  /// What has been given up since the last call.
  [[nodiscard]] std::vector<Missed> take_missed() noexcept { return std::exchange(missed_, {}); }

 private:
  struct Hole {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    os::Time opened;
    std::string_view cause;  ///< Empty for the numbers before we listened, which are no loss.
    os::Time lost;
  };

  void open(const Hole& hole);
  bool fill(std::uint32_t sequence);
  void give_up_oldest();

  std::optional<std::uint32_t> next_;
  std::optional<std::uint32_t> after_stray_;
  /// Where the numbers stood before a restart, for as long as that may yet turn out to have been a few latecomers.
  std::optional<std::uint32_t> before_restart_;
  std::uint32_t since_restart_ = 0;
  std::vector<Hole> holes_;  // Oldest first.
  std::vector<Missed> missed_;
};

/// A sender's last few messages, to tell a datagram that the network repeated from one of a restarted sender.
class Recent {
 public:
  /// A hash of a fragment's channel, which only a first one has, and both ends of its data. Never 0.
  [[nodiscard]] static std::uint64_t digest(const Fragment& fragment) noexcept;

  struct Message {
    std::uint32_t sequence = 0;
    std::uint32_t bytes = 0;
    std::uint64_t digest = 0;  ///< 0 if its first fragment never came.
    os::Time until = os::Time::min();
    bool abandoned = false;  ///< More of its fragments may yet come.
    std::uint64_t tail = 0;  ///< The digest of its last fragment, if it had several and was stored.
  };

  void remember(const Message& message) noexcept { messages_[message.sequence % messages_.size()] = message; }
  /// The one with the number and the size that `fragment` claims, if any.
  [[nodiscard]] const Message* like(const Fragment& fragment, os::Time now) const noexcept;
  [[nodiscard]] bool holds(const Fragment& fragment, os::Time now) const noexcept;

 private:
  std::array<Message, 64> messages_;
};

}  // namespace reel::transport::lcm

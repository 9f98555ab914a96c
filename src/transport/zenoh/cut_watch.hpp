#pragma once

#include <chrono>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "os/clock.hpp"
#include "os/units.hpp"
#include "reel/error.hpp"

namespace reel::transport {

/// Zenoh cuts the link to a peer that stalls, drops what was meant for it, and reports success. This infers that from
/// how long calls take and from which peers are linked, and throws Error(messages_lost). Needs no Zenoh and no clock.
class ZenohCutWatch {
 public:
  /// `patience` is how long Zenoh lets a put wait.
  explicit ZenohCutWatch(os::Duration patience) : patience_(patience) {}

  /// A put, or the close, ended at `now`.
  void waited(os::Duration time, os::Time now) {
    if (time >= patience_) fail_stalled(time);
    if (time < stall) return;
    stall_length_ = time;
    stall_end_ = now;
  }

  void see(std::set<std::string> peers, os::Time now) {
    const std::set<std::string> before = std::exchange(linked_, std::move(peers));
    for (const std::string& id : linked_)
      returned_ = gone_.erase(id) > 0 || returned_;  // One that restarts has a new id.
    for (const std::string& id : before) {
      if (linked_.contains(id)) continue;
      if (now <= stall_end_ + stall) fail_stalled(stall_length_);  // Its lease ran out before the put's patience did.
      gone_.insert(id);
    }
  }

  /// A warning, if there is reason for one. A peer may have no subscriber, so one that was cut off while no message
  /// waited for it ends no play early.
  /// `lease_expired`: some link of this process was closed because its peer had fallen silent.
  [[nodiscard]] std::string verdict(bool lease_expired) const {
    if (returned_) fail("a Zenoh peer was cut off and came back, so its subscribers lack what was played meanwhile");
    if (gone_.empty()) return {};
    if (lease_expired) fail("a Zenoh peer fell silent and was cut off, so its subscribers lack the rest of the play");
    return fmt::format(
        "{} left during the play; unless you ended its subscribers, they were cut off and lack the rest, so play again",
        os::format_count(gone_.size(), "Zenoh peer"));
  }

  [[noreturn]] static void fail_stalled(os::Duration time) {
    fail(fmt::format("a Zenoh subscriber or router stalled for {} and was cut off, so it may lack messages",
                     os::format_duration(time)));
  }

 private:
  /// A peer that keeps a put waiting for this long is not merely slow.
  static constexpr std::chrono::seconds stall{1};

  [[noreturn]] static void fail(std::string_view what) {
    throw Error(Errc::messages_lost, fmt::format("{}; find out why that peer stalled, and play again", what));
  }

  os::Duration patience_;
  std::set<std::string> linked_;
  std::set<std::string> gone_;
  bool returned_ = false;
  os::Duration stall_length_{0};
  os::Time stall_end_ = os::Time::min();
};

}  // namespace reel::transport

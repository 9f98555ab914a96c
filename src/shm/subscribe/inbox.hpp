#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "os/wait/mutex.hpp"
#include "shm/subscribe/consumer.hpp"

namespace reel::shm {

/// All of a subscriber but its event loop: counts losses, throws troubles, spins and sleeps.
class Inbox {
 public:
  /// `interest` decides which messages come, and `options` how to wait for them and whom to tell of losses.
  Inbox(Interest interest, const SubscriberOptions& options);

  /// The next message, if one is there or comes while spinning, which ends by `deadline` at the latest.
  [[nodiscard]] std::optional<Message> take(os::Time deadline);
  /// The same, and then sleeps for the rest of `timeout`. Threads that take turns under a lock give it as `held`, and
  /// it is free during the sleep.
  [[nodiscard]] std::optional<Message> receive(os::Duration timeout, os::Lock* held = nullptr)
      REEL_LOCKING(no_thread_safety_analysis);
  [[nodiscard]] Consumer& consumer() noexcept { return consumer_; }
  [[nodiscard]] std::uint64_t lost() const noexcept { return lost_; }

 private:
  Consumer consumer_;
  os::Duration spin_;
  std::function<void(const Loss&)> on_loss_;
  std::uint64_t lost_ = 0;
};

}  // namespace reel::shm

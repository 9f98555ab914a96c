#include "shm/subscribe/inbox.hpp"

#include <algorithm>
#include <utility>

namespace reel::shm {

Inbox::Inbox(Interest interest, const SubscriberOptions& options)
    : consumer_(std::move(interest)), spin_(options.spin), on_loss_(options.on_loss) {}

std::optional<Message> Inbox::take(os::Time deadline) {
  for (std::optional<os::Time> spin_until, losses_until;;) {
    Event event = consumer_.poll();
    if (auto* message = std::get_if<Message>(&event)) return std::move(*message);
    if (const auto* loss = std::get_if<Loss>(&event)) {
      lost_ += loss->count;
      if (on_loss_) on_loss_(*loss);
      // Losses may never stop coming, and the caller has a timeout to keep.
      if (!losses_until) losses_until = os::Clock::now() + os::tick;
      if (consumer_.scanned_at() > *losses_until) return std::nullopt;
    } else if (const auto* trouble = std::get_if<Trouble>(&event)) {
      if (!trouble->warning) throw Error(trouble->error);
    } else {
      const os::Time now = consumer_.scanned_at();
      if (!spin_until) spin_until = std::min(deadline, os::deadline_after(spin_, now));
      if (now >= *spin_until) return std::nullopt;
      os::relax();
    }
  }
}

std::optional<Message> Inbox::receive(os::Duration timeout, os::Lock* held) {
  if (auto message = take(os::Time())) return message;
  if (timeout <= os::Duration::zero()) return std::nullopt;
  const os::Time deadline = os::deadline_after(timeout, consumer_.scanned_at());
  for (os::Time spin_until = deadline;; spin_until = os::Time()) {
    if (auto message = take(spin_until)) return message;
    if (consumer_.scanned_at() >= deadline) return std::nullopt;
    const std::shared_ptr<os::Doorbell> bell = consumer_.bell();
    const std::uint32_t token = bell->arm();
    if (consumer_.ready()) {
      if (held == nullptr) bell->disarm();  // Else another thread may be asleep on it.
      continue;
    }
    const os::Time until = std::min(deadline, consumer_.scanned_at() + os::tick);
    if (held != nullptr) held->unlock();
    bell->sleep(token, until);
    if (held != nullptr) held->lock();
  }
}

}  // namespace reel::shm

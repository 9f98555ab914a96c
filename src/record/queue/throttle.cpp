#include "record/queue/throttle.hpp"

#include <utility>

#include <fmt/format.h>

#include "os/units.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {

using codec::Effort;

Effort Throttle::effort_after(os::Duration waited) const {
  if (waited > 2 * wait_max || bytes_ > 2 * bytes_max_) return Effort::none;
  return waited > wait_max || bytes_ > bytes_max_ || writer_starved_ ? Effort::quick : Effort::usual;
}

Effort Throttle::effort(os::Time now) const {
  const os::Lock lock(mutex_);
  return effort_after(waiting_.empty() ? os::Duration(0) : now - waiting_.front().since);
}

void Throttle::enqueue(os::Time now, std::size_t bytes) {
  const os::Lock lock(mutex_);
  waiting_.push_back({now, bytes});
  bytes_ += bytes;
}

Effort Throttle::dequeue(os::Time now) {
  const os::Lock lock(mutex_);
  const Waiting first = waiting_.front();
  waiting_.pop_front();
  bytes_ -= first.bytes;
  return effort_after(now - first.since);
}

void Throttle::set_writer_starved(bool starved) {
  const os::Lock lock(mutex_);
  writer_starved_ = starved;
}

std::optional<RunEvent> Throttle::count(os::Time now, const codec::Traits& codec, Effort effort) {
  const os::Lock lock(mutex_);
  if (effort < codec.effort_max) {
    last_lessened_ = now;
    if (lessened_++ > 0) return std::nullopt;
    return RunEvent{
        .kind = event_kind::step_down,
        .text = fmt::format("the processor cannot keep up, so messages are compressed less; that loses nothing{}",
                            codec::is_compact(codec.id) ? ", and `reel convert --compact` makes up for it" : "")};
  }
  if (lessened_ == 0 || now - last_lessened_ < calm) return std::nullopt;
  const std::uint64_t messages = std::exchange(lessened_, 0);
  return RunEvent{
      .kind = event_kind::step_up,
      .text = fmt::format("compression is as usual again, after {} with less", os::format_count(messages, "message")),
      .value = static_cast<double>(messages)};
}

}  // namespace reel::record

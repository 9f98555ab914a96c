#include "record/queue/sequencer.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "os/units.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"

namespace reel::record {

os::Time Sequencer::moment_of(os::Time given, os::Time now) const noexcept {
  return std::min(std::max(given, earliest_), now);
}

bool Sequencer::give(RunEvent& event, os::Time moment) {
  const std::optional<os::Duration> paused_for = pauses_.length(moment);
  if (event.kind == event_kind::pause) {
    if (paused_for) return false;
    event.text = "paused";
    pauses_.begin(moment);
  } else if (event.kind == event_kind::resume) {
    if (!paused_for) return false;
    event.text = "resumed after " + os::format_duration(*paused_for);
    event.value = os::to_seconds(*paused_for);
    pauses_.end(moment);
  }
  wait({moment, event});
  return true;
}

void Sequencer::wait(Waiting waiting) {
  ++orders_;
  earliest_ = std::max(earliest_, waiting.time);
  const auto later = std::ranges::upper_bound(waiting_, waiting.time, {}, &Waiting::time);
  waiting_.insert(later, std::move(waiting));
  if (!has_sources_) heard_until(os::Time::max());
}

void Sequencer::note(RunEvent event) {
  ++orders_;
  store::follow_unmet(unmet_, event);
  place(std::move(event));
}

void Sequencer::update_unmet(std::vector<RunEvent>& events) const {
  const std::vector<RunEvent> written = store::standing_unmet(events);
  for (const RunEvent& event : written) {
    if (std::ranges::count(unmet_, event.text, &RunEvent::text) == 0)
      events.push_back(store::withdrawal_of(event.text));
  }
  for (const RunEvent& event : unmet_) {
    if (std::ranges::count(written, event.text, &RunEvent::text) == 0) events.push_back(event);
  }
}

void Sequencer::heard_until(os::Time time) {
  if (time == os::Time::max()) has_sources_ = false;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Waiting& next = waiting_.front();
    if (std::holds_alternative<std::shared_ptr<Entry>>(next.item)) {
      parked_ = {parked_.count - 1, parked_.bytes - next.bytes};
    } else if (next.time > time) {
      return;
    }
    std::visit([this](auto& item) { place(std::move(item)); }, next.item);
  }
}

bool Sequencer::reaches_snapshot(os::Time time) const noexcept {
  return std::ranges::any_of(waiting_, [time](const Waiting& waiting) {
    const auto* order = std::get_if<std::shared_ptr<PartOrder>>(&waiting.item);
    return order != nullptr && (*order)->is_snapshot && waiting.time <= time;
  });
}

bool Sequencer::lets_pass(os::Time published) noexcept {
  if (!waiting_.empty() && published >= next_order()) return false;
  earliest_ = std::max(earliest_, os::deadline_after(os::Duration(1), std::max(published, os::Time())));
  return true;
}

void Sequencer::push(std::shared_ptr<Entry> entry, Producer producer) {
  if (producer == Producer::append && !has_sources_) std::ignore = lets_pass(entry->published);
  if (producer == Producer::source || entry->published < next_order()) return place(std::move(entry));
  // Never before another append, whose thread may have read the clock later but has returned sooner.
  const os::Time time = std::max(entry->published, waiting_.back().time);
  const std::size_t bytes = entry->charge.bytes();
  parked_ = {parked_.count + 1, parked_.bytes + bytes};
  waiting_.push_back({time, std::move(entry), bytes});
}

os::Time Sequencer::parked_since() const noexcept {
  for (const Waiting& waiting : waiting_) {
    if (std::holds_alternative<std::shared_ptr<Entry>>(waiting.item)) return waiting.time;
  }
  return os::Time::max();
}

void Sequencer::set_aside_unencoded(const Encoding& why) {
  const auto set_aside = [&](Entry& entry) {
    if (!entry.ready()) entry.encoding = why;
  };
  for (const auto& entry : backlog_.entries()) set_aside(*entry);
  for (const Waiting& waiting : waiting_) {
    if (const auto* entry = std::get_if<std::shared_ptr<Entry>>(&waiting.item)) set_aside(**entry);
  }
  backlog_.advance();
}

void Sequencer::place(RunEvent event) {
  event.arrival = backlog_.accepted();
  (fences_.empty() ? due_.events : fences_.back().after).push_back(std::move(event));
}

void Sequencer::place(std::shared_ptr<PartOrder> order) {
  order->arrival = backlog_.accepted();
  const Fence* last = fences_.empty() ? nullptr : &fences_.back();
  const bool joins =
      last != nullptr && last->entries == backlog_.pushed() && !last->parts.empty() && last->after.empty();
  if (!joins) fences_.push_back({.entries = backlog_.pushed()});
  fences_.back().parts.push_back(std::move(order));
}

bool Sequencer::reach_part() {
  if (!fences_.empty() && fences_.front().parts.empty()) pass_fence();
  if (entries_before_part() > 0) return false;
  std::ranges::move(std::exchange(fences_.front().parts, {}), std::back_inserter(due_.parts));
  return true;
}

void Sequencer::pass_fence() {
  std::ranges::move(fences_.front().parts, std::back_inserter(due_.parts));
  std::ranges::move(fences_.front().after, std::back_inserter(due_.events));
  fences_.pop_front();
}

void Sequencer::reach_end() {
  while (!fences_.empty()) pass_fence();
}

std::size_t Sequencer::entries_before_part() const noexcept {
  return fences_.empty() ? SIZE_MAX : fences_.front().entries - backlog_.popped();
}

os::Time Sequencer::next_part() const noexcept {
  for (const Fence& fence : fences_) {
    if (!fence.parts.empty()) return fence.parts.front()->time;
  }
  return next_order();  // Whatever its kind, no order for a part comes sooner.
}

Orders Sequencer::take_due() {
  orders_ -= due_.size();
  return std::exchange(due_, {});
}

}  // namespace reel::record

#include "record/queue/commit_queue.hpp"

#include <algorithm>
#include <cassert>
#include <ranges>
#include <utility>

#include "os/causes.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {
namespace {

Encoding abandoned() { return {.cause = cause::drain_timeout, .reason = "shutdown could not wait for the encoder"}; }

}  // namespace

Charge CommitQueue::take_room(std::size_t bytes, Producer producer) {
  if (next_order_.load() == os::Time::max()) {
    if (Charge charge = budget_.try_take(bytes)) return charge;
  }
  const os::Lock lock(mutex_);
  if (Charge charge = may_wait(bytes, producer) ? budget_.try_take(bytes) : Charge()) return charge;
  if (may_overdraw(producer)) return budget_.take(bytes);
  want_room(bytes);
  return {};
}

bool CommitQueue::has_room(std::size_t bytes, Producer producer) {
  const os::Lock lock(mutex_);
  const bool has =
      !abandon_cause_.empty() || (may_wait(bytes, producer) && budget_.has_room(bytes)) || may_overdraw(producer);
  if (!has) want_room(bytes);
  return has;
}

// Appends that wait behind an order free nothing until the sources get there, so they must leave those room...
bool CommitQueue::may_wait(std::size_t bytes, Producer producer) const {
  const Sequencer::Parked& parked = sequencer_.parked();
  return producer == Producer::source || parked.count == 0 || parked.bytes + bytes <= budget_.limit() / 4;
}

// ...and where that is not enough, the sources go on one message at a time.
bool CommitQueue::may_overdraw(Producer producer) const {
  return producer == Producer::source && sequencer_.parked().count > 0 && backlog_.empty();
}

void CommitQueue::want_room(std::size_t bytes) {
  room_wanted_max_ = std::max(room_wanted_max_, bytes);
  room_wanted_ = true;
  wake_writer_if_needed();
}

bool CommitQueue::push(std::shared_ptr<Entry> entry, Producer producer) {
  assert(entry->charge);
  const os::Lock lock(mutex_);
  if (sealed_) return false;
  if (encoders_abandoned_ && !entry->ready()) entry->encoding = abandoned();
  sequencer_.push(std::move(entry), producer);
  wake_writer_if_needed();
  return true;
}

bool CommitQueue::write_off(const Entry& entry) {
  const os::Lock lock(mutex_);
  if (abandon_cause_.empty()) return false;
  if (!sealed_) written_off_.add(entry, abandon_cause_);
  return true;
}

void CommitQueue::hold(Entry loss) {
  constexpr std::size_t ranges_max = 256;
  const os::Lock lock(mutex_);
  if (sealed_) return;
  LossList& held = held_[loss.stream];
  if (held.entries().size() >= ranges_max) loss.origin.reset();  // Losses without a range merge.
  held.add(loss, {});
}

void CommitQueue::release_held(const Stream& provisional, const Stream& stream) {
  const os::Lock lock(mutex_);
  if (!sealed_ && held_.contains(&provisional)) push_held(std::move(held_.extract(&provisional).mapped()), &stream);
}

void CommitQueue::push_held(LossList held, const Stream* stream) {
  for (Entry& loss : std::move(held).take()) {
    loss.stream = stream;
    loss.charge = budget_.take(entry_overhead_bytes);
    backlog_.push(std::make_shared<Entry>(std::move(loss)));
  }
  wake_writer_if_needed();
}

// No later file makes up for what a snapshot leaves out. Only an event can name the stream without fixing its codec.
void CommitQueue::give_up_held() {
  for (auto& [stream, held] : std::exchange(held_, {})) {
    sequencer_.note(
        {.kind = event_kind::alarm,
         .text = stream->stored.name + ": all its messages so far are lost, and count for an unknown stream",
         .ts = held.entries().front().reception_ts});
    push_held(std::move(held), nullptr);
  }
}

bool CommitQueue::finish_encoding(Entry& entry, Encoding encoding) {
  Held raw;  // Freed outside the lock.
  os::Lock lock(mutex_);
  if (entry.ready()) return false;
  if (!encoding.rows.empty()) raw = std::exchange(entry.raw, {});
  entry.encoding = std::move(encoding);
  entry.charge.resize(footprint(entry));
  backlog_.advance();
  wake_writer_if_needed();
  const bool room_wanted = room_wanted_;
  lock.unlock();
  if (room_wanted) changed_.notify();
  return true;
}

std::uint64_t CommitQueue::want_durable() {
  const os::Lock lock(mutex_);
  wake_writer();
  return durable_wanted_ = backlog_.accepted();
}

void CommitQueue::follow_orders() {
  next_order_.store(sequencer_.next_order());
  wake_writer();
}

Cadence::Demand CommitQueue::demand() const {
  const bool awaited = durable_wanted_ > backlog_.committed();
  const bool plenty = backlog_.ready_bytes() >= limits_.plenty;
  return {.rows_ready = backlog_.has_ready(),
          .pressing = sealed_ || room_wanted_ || awaited || plenty || sequencer_.has_part(),
          .sync_wanted = durable_wanted_ > durable_ && !awaited};
}

void CommitQueue::wake_writer() {
  if (!writer_woken_.exchange(true, std::memory_order_relaxed)) writer_wake_.notify();
}

void CommitQueue::wake_writer_if_needed() {
  if (writer_woken() || !backlog_.has_ready() || !abandon_cause_.empty()) return;
  if (writer_awaits_row_ || demand().pressing) wake_writer();
}

Job CommitQueue::next_job(const Cadence& cadence, const Agenda& agenda) {
  const os::Lock lock(mutex_);
  writer_woken_.store(true, std::memory_order_relaxed);
  const bool given_up = !abandon_cause_.empty();
  if (!given_up && sequencer_.reach_part()) return {Job::Kind::commit};
  if (sealed_ && (given_up || backlog_.empty())) {
    sequencer_.reach_end();
    return {Job::Kind::close};
  }
  Job sleep{Job::Kind::sleep};
  if (!given_up) {
    const os::Time now = os::Clock::now();
    Cadence::Demand wanted = demand();
    wanted.rows_ready |= agenda.has_events;
    wanted.pressing |= agenda.pressing;
    wanted.oldest = std::max(backlog_.oldest(), started_);
    const Cadence::Step step = cadence.next(now, wanted);
    if (step.action == Cadence::Action::sync) return {Job::Kind::sync};
    if (step.action == Cadence::Action::commit) {
      return {Job::Kind::commit, backlog_.front(limits_.max_with(agenda.streams), sequencer_.entries_before_part())};
    }
    if (now >= agenda.look_at || sequencer_.has_due()) return {Job::Kind::look};
    writer_awaits_row_ = step.wake_on_row;
    sleep.until = std::min(step.until, agenda.look_at);
  }
  writer_woken_.store(false, std::memory_order_relaxed);
  return sleep;
}

std::size_t CommitQueue::room_wanted_max() const {
  const os::Lock lock(mutex_);
  return room_wanted_max_;
}

std::uint64_t CommitQueue::start_of_tail(const std::function<bool(const Entry&)>& test) const {
  const os::Lock lock(mutex_);
  for (const auto& entry : std::views::reverse(backlog_.entries())) {
    if (entry->is_numbered() && !test(*entry)) return entry->arrival + 1;
  }
  return backlog_.committed();
}

LossList CommitQueue::unrecorded() const {
  const os::Lock lock(mutex_);
  LossList losses;
  for (const auto& entry : backlog_.entries()) losses.add(*entry, abandon_cause_);
  for (const Entry& loss : written_off_.entries()) losses.add(loss, abandon_cause_);
  for (const auto& [stream, held] : held_) {
    for (const Entry& loss : held.entries()) losses.add(loss, {});
  }
  return losses;
}

std::vector<std::shared_ptr<Entry>> CommitQueue::pop(std::size_t count) {
  const os::Lock lock(mutex_);
  room_wanted_ = false;
  return backlog_.pop(count);
}

void CommitQueue::mark_durable() {
  const os::Lock lock(mutex_);
  durable_ = backlog_.committed();
}

void CommitQueue::add_unwritten(Report& report, bool with_held) const {
  const os::Lock lock(mutex_);
  sequencer_.update_unmet(report.events);
  if (!with_held) return;
  for (const auto& [stream, held] : held_) held.add_to(report);
}

void CommitQueue::note_unknown_loss(std::string_view cause) {
  const os::Lock lock(mutex_);
  if (!sealed_) written_off_.add({.reception_ts = os::wall_now(), .loss_cause = std::string(cause)}, {});
}

void CommitQueue::seal() {
  os::Lock lock(mutex_);
  if (std::exchange(sealed_, true)) return;
  sequencer_.heard_until(os::Time::max());
  follow_orders();
  lock.unlock();
  changed_.notify();
}

void CommitQueue::abandon_encoders() {
  const os::Lock lock(mutex_);
  encoders_abandoned_ = true;
  sequencer_.set_aside_unencoded(abandoned());
  wake_writer_if_needed();
}

void CommitQueue::abandon_rows(std::string_view cause) {
  os::Lock lock(mutex_);
  if (abandon_cause_.empty()) abandon_cause_ = cause;
  wake_writer();
  lock.unlock();
  changed_.notify();
}

CommitQueue::Progress CommitQueue::progress() const {
  const os::Lock lock(mutex_);
  const Entry* blocker = backlog_.blocker();
  return {.accepted = backlog_.accepted(),
          .committed = backlog_.committed(),
          .durable = durable_,
          .parked = sequencer_.parked().count,
          .parked_since = sequencer_.parked_since(),
          .oldest = backlog_.oldest(),
          .idle = backlog_.empty(),
          .sealed = sealed_,
          .rows_abandoned = !abandon_cause_.empty(),
          .encoding = blocker != nullptr ? blocker->stream : nullptr};
}

}  // namespace reel::record

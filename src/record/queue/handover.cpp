#include "record/queue/handover.hpp"

#include <algorithm>
#include <utility>

#include "os/causes.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {
namespace {

constexpr std::size_t orders_max = 4096;

Encoding abandoned() { return {.cause = cause::drain_timeout, .reason = "shutdown could not wait for the encoder"}; }

}  // namespace

bool Handover::take_room(std::size_t charge, Producer producer) {
  if (next_order() == os::Time::max() && budget_.try_take(charge)) return true;
  const std::lock_guard lock(mutex_);
  if (may_wait(charge, producer) && budget_.try_take(charge)) return true;
  const bool overdraws = may_overdraw(producer);
  overdraws ? budget_.take(charge) : want_room(charge);
  return overdraws;
}

bool Handover::has_room(std::size_t charge, Producer producer) {
  const std::lock_guard lock(mutex_);
  const bool has =
      !abandon_cause_.empty() || (may_wait(charge, producer) && budget_.has_room(charge)) || may_overdraw(producer);
  if (!has) want_room(charge);
  return has;
}

// Appends that wait behind an order free nothing until the sources get there, so they must leave those room...
bool Handover::may_wait(std::size_t charge, Producer producer) const {
  const Sequencer::Parked& parked = sequencer_.parked();
  return producer == Producer::source || parked.count == 0 || parked.bytes + charge <= budget_.limit() / 4;
}

// ...and where that is not enough, the sources go on one message at a time.
bool Handover::may_overdraw(Producer producer) const {
  return producer == Producer::source && sequencer_.parked().count > 0 && backlog_.empty();
}

void Handover::want_room(std::size_t charge) {
  room_wanted_max_ = std::max(room_wanted_max_, charge);
  room_wanted_ = true;
  wake_writer_if_needed();
}

bool Handover::push(std::shared_ptr<Entry> entry, Producer producer) {
  const std::lock_guard lock(mutex_);
  if (sealed_) {
    budget_.give_back(entry->charge);
    return false;
  }
  if (encoders_abandoned_ && !entry->ready()) entry->encoding = abandoned();
  sequencer_.push(std::move(entry), producer);
  wake_writer_if_needed();
  return true;
}

bool Handover::write_off(const Entry& entry) {
  const std::lock_guard lock(mutex_);
  if (abandon_cause_.empty()) return false;
  if (!sealed_) written_off_.add(entry, abandon_cause_);
  return true;
}

void Handover::hold(Entry loss) {
  constexpr std::size_t ranges_max = 256;
  const std::lock_guard lock(mutex_);
  if (sealed_) return;
  LossList& held = held_[loss.stream];
  if (held.entries().size() >= ranges_max) loss.origin.reset();  // Losses without a range merge.
  held.add(loss, {});
}

void Handover::release_held(const Stream& provisional, const Stream& stream) {
  const std::lock_guard lock(mutex_);
  const auto held = held_.find(&provisional);
  if (sealed_ || held == held_.end()) return;
  push_held(held->second, &stream);
  held_.erase(held);
}

void Handover::push_held(const LossList& held, const Stream* stream) {
  for (Entry loss : held.entries()) {
    loss.stream = stream;
    loss.charge = entry_overhead_bytes;
    budget_.take(loss.charge);
    backlog_.push(std::make_shared<Entry>(std::move(loss)));
  }
  wake_writer_if_needed();
}

// No later file makes up for what a snapshot leaves out. Only an event can name the stream without fixing its codec.
void Handover::give_up_held() {
  for (const auto& [stream, held] : std::exchange(held_, {})) {
    sequencer_.note(
        {.kind = event_kind::alarm,
         .text = stream->stored.name + ": all its messages so far are lost, and count for an unknown stream",
         .ts = held.entries().front().reception_ts});
    push_held(held, nullptr);
  }
}

bool Handover::finish_encoding(Entry& entry, Encoding encoding) {
  Held raw;  // Freed outside the lock.
  bool room_wanted = false;
  {
    const std::lock_guard lock(mutex_);
    if (entry.ready()) return false;
    if (!encoding.rows.empty()) raw = std::exchange(entry.raw, {});
    entry.encoding = std::move(encoding);
    const std::size_t charge = footprint(entry);
    budget_.take(charge);
    budget_.give_back(std::exchange(entry.charge, charge));
    backlog_.advance();
    wake_writer_if_needed();
    room_wanted = room_wanted_;
  }
  if (room_wanted) changed_.notify();
  return true;
}

std::uint64_t Handover::want_durable() {
  const std::lock_guard lock(mutex_);
  durable_wanted_ = backlog_.accepted();
  writer_wake_.notify_one();
  return durable_wanted_;
}

void Handover::await_sources() {
  const std::lock_guard lock(mutex_);
  sequencer_.await_sources();
}

void Handover::heard_until(os::Time time) {
  {
    const std::lock_guard lock(mutex_);
    if (!held_.empty() && !sealed_ && sequencer_.reaches_snapshot(time)) give_up_held();
    sequencer_.heard_until(time);
    follow_orders();
  }
  changed_.notify();
}

bool Handover::lets_pass(os::Time published) {
  const std::lock_guard lock(mutex_);
  return sequencer_.lets_pass(published);
}

void Handover::follow_orders() {
  next_order_.store(sequencer_.next_order());
  writer_wake_.notify_one();
}

bool Handover::note(RunEvent event) {
  event.ts = os::wall_now();
  const std::lock_guard lock(mutex_);
  if (sequencer_.orders() >= orders_max) return false;
  sequencer_.note(std::move(event));
  writer_wake_.notify_one();
  return true;
}

os::Time Handover::moment_of(os::Time given) const {
  if (sealed_) throw stopped_error();
  if (sequencer_.orders() >= orders_max) {
    throw Error(Errc::busy, "thousands of marks or orders are waiting for the disk; wait until it has caught up");
  }
  return sequencer_.moment_of(std::max(given, started_), os::Clock::now());
}

bool Handover::give(RunEvent& event, os::Time given) {
  const std::lock_guard lock(mutex_);
  const os::Time moment = moment_of(given);
  event.ts = wall_time_of(moment, os::Clock::now());
  const bool is_news = sequencer_.give(event, moment);
  follow_orders();
  return is_news;
}

std::shared_ptr<PartOrder> Handover::give(PartOrder order) {
  auto shared = std::make_shared<PartOrder>(std::move(order));
  const std::lock_guard lock(mutex_);
  shared->time = moment_of(shared->time);
  sequencer_.give(shared);
  follow_orders();
  return shared;
}

std::optional<std::filesystem::path> Handover::result_of(const PartOrder& order) const {
  const std::lock_guard lock(mutex_);
  return order.file;
}

Orders Handover::take_orders() {
  const std::lock_guard lock(mutex_);
  return sequencer_.take_due();
}

os::Time Handover::next_part() const {
  const std::lock_guard lock(mutex_);
  return sequencer_.next_part();
}

void Handover::fulfil(const PartOrders& orders, const std::filesystem::path& file) {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& order : orders) order->file = file;
  }
  changed_.notify();
}

Cadence::Demand Handover::demand() const {
  const bool awaited = durable_wanted_ > backlog_.committed();
  const bool plenty = backlog_.ready_bytes() >= limits_.plenty;
  return {.rows_ready = backlog_.has_ready(),
          .pressing = sealed_ || room_wanted_ || awaited || plenty || sequencer_.has_part(),
          .sync_wanted = durable_wanted_ > durable_ && !awaited};
}

void Handover::wake_writer_if_needed() {
  if (!writer_sleep_ || !backlog_.has_ready() || !(writer_sleep_->wake_on_row || demand().pressing)) return;
  writer_sleep_.reset();
  writer_wake_.notify_one();
}

Handover::Job Handover::next_job(const Cadence& cadence, const Agenda& agenda, std::vector<const Entry*>& batch) {
  std::unique_lock lock(mutex_);
  while (!sealed_ || abandon_cause_.empty()) {
    if (!abandon_cause_.empty()) {
      writer_wake_.wait(lock);
      continue;
    }
    if (sequencer_.reach_part()) {
      batch.clear();
      return Job::commit;
    }
    if (sealed_ && backlog_.empty()) break;
    const os::Time now = os::Clock::now();
    Cadence::Demand wanted = demand();
    wanted.rows_ready |= agenda.has_events;
    wanted.pressing |= agenda.pressing;
    wanted.oldest = std::max(backlog_.oldest(), started_);
    const Cadence::Step step = cadence.next(now, wanted);
    if (step.action == Cadence::Action::sync) return Job::sync;
    if (step.action == Cadence::Action::commit) {
      batch = backlog_.front(limits_.max_with(report_.streams.size()), sequencer_.entries_before_part());
      return Job::commit;
    }
    if (now >= agenda.look_at || sequencer_.has_due()) return Job::look;
    writer_sleep_ = step;
    const os::Time until = std::min(step.until, agenda.look_at);
    until == os::Time::max() ? writer_wake_.wait(lock) : void(writer_wake_.wait_until(lock, until));
    writer_sleep_.reset();
  }
  sequencer_.reach_end();
  return Job::close;
}

os::Time Handover::committed(std::size_t entries, const Report& report) {
  std::vector<std::shared_ptr<Entry>> done;
  std::size_t charge = 0;
  os::Time oldest = os::Time::max();
  {
    const os::Time now = os::Clock::now();
    const std::lock_guard lock(mutex_);
    done = backlog_.pop(entries);
    for (const auto& entry : done) {
      charge += entry->charge;
      if (!entry->is_numbered()) continue;
      latency_.add(now - entry->published);
      oldest = std::min(oldest, entry->published);
    }
    oldest_unsynced_ = std::min(oldest_unsynced_, oldest);
    if (!finished_) report_ = report;
    room_wanted_ = false;
  }
  done.clear();
  budget_.give_back(charge);
  changed_.notify();
  return std::max(oldest, started_);
}

std::vector<std::shared_ptr<Entry>> Handover::hold_back(std::size_t entries) {
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<Entry>> taken = backlog_.pop(entries);
  for (const auto& entry : taken) held_back_bytes_ += entry->charge;
  durable_ = backlog_.committed();
  const bool room_wanted = std::exchange(room_wanted_, false);
  lock.unlock();
  if (room_wanted) changed_.notify();
  return taken;
}

void Handover::let_go(std::size_t bytes, os::Time oldest) {
  {
    const std::lock_guard lock(mutex_);
    held_back_bytes_ -= bytes;
    oldest_held_back_ = oldest;
    budget_.give_back(bytes);
  }
  if (bytes > 0) changed_.notify();
}

std::size_t Handover::held_back_bytes() const {
  const std::lock_guard lock(mutex_);
  return held_back_bytes_;
}

std::size_t Handover::room_wanted_max() const {
  const std::lock_guard lock(mutex_);
  return room_wanted_max_;
}

void Handover::show(const Report& report) {
  const std::lock_guard lock(mutex_);
  if (!finished_) report_ = report;
}

void Handover::show_file(const std::filesystem::path& file) {
  const std::lock_guard lock(mutex_);
  file_ = file;
}

void Handover::show_disk(std::uint64_t free_bytes, std::optional<os::Duration> time_left) {
  const std::lock_guard lock(mutex_);
  disk_free_bytes_ = free_bytes;
  disk_time_left_ = time_left;
}

os::Duration Handover::synced() {
  os::Duration lag{0};
  {
    const std::lock_guard lock(mutex_);
    durable_ = backlog_.committed();
    lag = lag_since(std::exchange(oldest_unsynced_, os::Time::max()));
    sync_lag_max_ = std::max(sync_lag_max_, lag);
    if (!finished_) report_.sync_lag_max_s = std::max(report_.sync_lag_max_s, os::to_seconds(lag));
  }
  changed_.notify();
  return lag;
}

os::Duration Handover::lag_since(os::Time published) const {
  const os::Time now = os::Clock::now();
  return now - std::clamp(published, started_, now);
}

double Handover::sync_lag_max_s() const {
  const std::lock_guard lock(mutex_);
  return os::to_seconds(std::max(sync_lag_max_, lag_since(std::min(oldest_unsynced_, backlog_.oldest()))));
}

std::uint64_t Handover::start_of_tail(const std::function<bool(const Entry&)>& test) const {
  const std::lock_guard lock(mutex_);
  return backlog_.start_of_tail(test);
}

LossList Handover::unrecorded() const {
  const std::lock_guard lock(mutex_);
  return unrecorded_locked();
}

LossList Handover::unrecorded_locked() const {
  LossList losses;
  backlog_.write_off(losses, abandon_cause_);
  for (const Entry& loss : written_off_.entries()) losses.add(loss, abandon_cause_);
  for (const auto& [stream, held] : held_) {
    for (const Entry& loss : held.entries()) losses.add(loss, {});
  }
  return losses;
}

void Handover::finish(const Report& report, bool synced, const std::optional<Error>& cut_short) {
  {
    const std::lock_guard lock(mutex_);
    if (finished_) return;
    report_ = report;
    if (!failure_) failure_ = cut_short;
    if (synced) {
      // A deadline that passed while the file was being closed as complete has cost nothing.
      if (report.state == State::closed) failure_ = cut_short;
      durable_ = backlog_.committed();
      finished_ = true;
    } else {
      end_without_close();
    }
  }
  changed_.notify();
}

void Handover::end_without_close() {
  if (report_.state == State::recording) unrecorded_locked().add_to(report_);
  report_.state = State::failed;
  const os::Duration waited = lag_since(std::min(oldest_unsynced_, backlog_.oldest()));
  report_.sync_lag_max_s = std::max(report_.sync_lag_max_s, os::to_seconds(std::max(sync_lag_max_, waited)));
  report_.error = failure_.value().what();
  report_.loss_exact &= durable_ == backlog_.committed();  // What was never synced may or may not be there.
  finished_ = true;
}

void Handover::fail(const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!failure_ && !finished_) failure_ = error;
}

void Handover::note_unknown_loss(std::string_view cause) {
  const std::lock_guard lock(mutex_);
  if (!sealed_) written_off_.add({.reception_ts = os::wall_now(), .loss_cause = std::string(cause)}, {});
}

void Handover::seal() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(sealed_, true)) return;
    sequencer_.heard_until(os::Time::max());
    follow_orders();
  }
  changed_.notify();
}

void Handover::abandon_encoders() {
  const std::lock_guard lock(mutex_);
  encoders_abandoned_ = true;
  backlog_.set_aside_unencoded(abandoned());
  sequencer_.set_aside_unencoded(abandoned());
  wake_writer_if_needed();
}

void Handover::abandon_rows(std::string_view cause) {
  {
    const std::lock_guard lock(mutex_);
    if (abandon_cause_.empty()) abandon_cause_ = cause;
    writer_wake_.notify_one();
  }
  changed_.notify();
}

void Handover::abandon_writer() {
  {
    const std::lock_guard lock(mutex_);
    if (finished_) return;
    end_without_close();
    report_.loss_exact = false;  // The write that is stuck may yet succeed.
  }
  changed_.notify();
}

Handover::Progress Handover::progress() const {
  const std::lock_guard lock(mutex_);
  const Entry* blocker = backlog_.blocker();
  return {.durable = durable_,
          .idle = backlog_.empty(),
          .sealed = sealed_,
          .rows_abandoned = !abandon_cause_.empty(),
          .finished = finished_,
          .encoding = blocker != nullptr ? blocker->stream : nullptr,
          .committed = backlog_.committed(),
          .accepted = backlog_.accepted(),
          .parked_since = sequencer_.parked_since()};
}

std::optional<Error> Handover::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

RecorderStatus Handover::status() const {
  const std::lock_guard lock(mutex_);
  Report report = report_;
  sequencer_.update_unmet(report.events);
  if (!finished_) {
    for (const auto& [stream, held] : held_) held.add_to(report);
  }
  return {.report = std::move(report),
          .accepted = backlog_.accepted() + sequencer_.parked().count,
          .backlog_bytes = budget_.used() - held_back_bytes_,
          .commit_latency_p99 = latency_.quantile(0.99),
          .file = file_,
          .commit_lag = finished_ ? os::Duration() : lag_since(backlog_.oldest()),
          .sync_lag = finished_ ? os::Duration() : lag_since(std::min(oldest_unsynced_, backlog_.oldest())),
          .disk_free_bytes = disk_free_bytes_,
          .disk_time_left = disk_time_left_,
          .held_bytes = held_back_bytes_,
          .held_time = lag_since(oldest_held_back_)};
}

std::uint64_t Handover::stored_bytes() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t bytes = 0;
  for (const StreamReport& stream : report_.streams) bytes += stream.bytes;
  return bytes;
}

}  // namespace reel::record

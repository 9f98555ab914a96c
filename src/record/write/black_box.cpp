#include "record/write/black_box.hpp"

#include <algorithm>
#include <set>
#include <string>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/schema.hpp"
#include "transport/table.hpp"

namespace reel::record {
namespace {

Report without_misses(Report report) {
  report.lost = report.lost_unattributed = report.set_aside = 0;
  report.causes.clear();
  for (StreamReport& stream : report.streams) {
    stream.lost = stream.set_aside = 0;
    stream.causes.clear();
  }
  return report;
}

/// At most, since nothing written can be taken back: rows share a page only whole, and a long one begins in one.
std::uint64_t bytes_in_file(std::size_t payload_bytes) {
  constexpr std::uint64_t page = store::page_bytes;
  const std::uint64_t row = payload_bytes + row_bytes;
  return 2 * row_bytes + (row > page ? row + page / 2 : page / (page / row));
}

std::uint64_t bytes_in_file(const Entry& entry) {
  if (entry.is_loss()) return bytes_in_file(0);
  if (entry.is_clue()) return 0;
  std::uint64_t bytes = entry.is_miss() ? bytes_in_file(entry.raw.bytes.size()) : 0;
  if (entry.envelope) bytes += 2 * envelope_bytes;
  for (const EncodedRow& row : entry.encoding->rows) bytes += bytes_in_file(row.payload.bytes.size());
  return bytes;
}

}  // namespace

BlackBox::BlackBox(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover,
                   Log& log)
    : Output(options, store_options, handover, log),
      cadence_(options.commit_interval, options.sync_interval),
      report_{.loss_exact = store_options.loss_exact, .parts = 0} {
  handover_.board.show(report_);
}

Job BlackBox::next_job() {
  return handover_.queue.next_job(cadence_, {.look_at = host_monitor_.next_look(), .streams = report_.streams.size()});
}

void BlackBox::try_work(const Job& job) {
  const store::DiskUse disk = disk_of(files_.name());
  look(disk, report_);
  check_room(disk);
  if (job.kind == Job::Kind::commit) hold(job.batch.size());
  trim();
  if (!handover_.queue.progress().rows_abandoned) write(take_orders_up_to(handover_.queue.progress().committed));
  if (open_ && (job.kind == Job::Kind::close || os::Clock::now() >= open_->until)) close_snapshot();
}

void BlackBox::finish(bool parts_closed) {
  const std::optional<Error> failure = handover_.state.failure();
  handover_.queue.unrecorded().add_to(report_);
  report_.state = failure ? State::failed : State::closed;
  report_.error = failure ? failure->what() : cut_short_ ? cut_short_->what() : "";
  report_.duration_s = os::to_seconds(os::Clock::now() - started_);
  handover_.state.finish(report_, parts_closed, cut_short_);
}

std::uint64_t BlackBox::room_for_snapshot(const store::DiskUse& disk, std::size_t streams) {
  return std::min(host_monitor_.space().room_for_file(disk, streams), files_.file_bytes_max().value_or(UINT64_MAX));
}

void BlackBox::check_room(const store::DiskUse& disk) {
  const std::uint64_t room = room_for_snapshot(disk, 0);
  if (handover_.board.held_back_bytes() <= room || !log_.first("black box disk")) return;
  log_(LogLevel::warning,
       fmt::format("the disk has room for a snapshot of about {}, but more is held in memory, so a snapshot "
                   "may lack its oldest messages; free some space there, or lower --min-free",
                   os::format_size(room)));
}

void BlackBox::hold(std::size_t entries) {
  const os::Time now = os::Clock::now();
  bool missed = false;
  Charge late;
  for (std::shared_ptr<Entry>& entry : handover_.board.hold_back(entries)) {
    if (entry->is_miss()) {
      count_miss(*entry, report_);
      missed = true;
    }
    const os::Time time = entry->published != os::Time() ? entry->published : now;  // A loss that was held has none.
    if (entry->is_loss() && open_ && time < open_->moment) {
      open_->late.add(*entry, {});
      late += std::move(entry->charge);
      continue;
    }
    const PoseResolver::Placement placement = pose_resolver_.place(*entry);
    if (!entry->is_loss()) {
      newest_ = std::max(newest_, time);
      // A loss that was dated when it was noticed must not keep older messages in the ring.
      for (auto last = ring_.rbegin(); last != ring_.rend() && last->entry->is_loss(); ++last)
        last->time = std::min(last->time, time);
    }
    ring_.push_back({std::move(entry), placement, time, now});
  }
  take_pose_events();
  if (late) handover_.board.let_go(std::move(late), ring_.empty() ? os::Time::max() : ring_.front().time);
  cadence_.committed(now);
  cadence_.synced(now, now);
  if (missed) handover_.board.show(report_);
}

os::Time BlackBox::window_end() {
  using namespace std::chrono_literals;
  const os::Time now = os::Clock::now();
  if (now - std::exchange(looked_, now) > 1s) steady_from_ = now + 5s;
  if (!orders_.empty()) return orders_.front()->time;
  // No order comes before a message that is in. The clock only ages the ring through a silence.
  return std::min(handover_.commands.next_part(), now >= steady_from_ ? std::max(newest_, now - 1s) : newest_);
}

void BlackBox::trim() {
  // The rest of the budget is for the encoders, and for what arrives while a snapshot is written.
  const std::size_t budget = handover_.queue.budget().limit();
  const std::size_t bytes_max = budget - std::max(budget / 4, std::min(handover_.queue.room_wanted_max(), budget));
  const os::Time now = window_end();
  std::size_t count = 0;
  for (std::size_t bytes = handover_.board.held_back_bytes(); count < ring_.size();
       bytes -= ring_[count++].entry->charge.bytes()) {
    if (now - ring_[count].time > *options_.snapshot) continue;
    if (bytes <= bytes_max) break;
    crowded_out_ = ring_[count].time;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Entry& entry = *ring_[i].entry;
    const Publisher publisher(entry.stream, entry.origin ? entry.origin->publisher : 0);
    entry.is_loss() ? void(lasting_[publisher] = ring_[i]) : void(lasting_.erase(publisher));
  }
  std::erase_if(lasting_, [&](const auto& loss) { return now - loss.second.held > *options_.snapshot; });
  pass(count);
  host_monitor_.events().drop_before(first_);
  if (crowded_out_ == os::Time() || !log_.first("black box")) return;
  log_(LogLevel::warning,
       fmt::format("the memory budget of {} holds only about {} of the {} wanted; raise the budget, or record less",
                   os::format_size(budget), os::format_duration(now - crowded_out_),
                   os::format_duration(*options_.snapshot)));
}

void BlackBox::pass(std::size_t count) {
  Charge freed;
  for (; count > 0; --count, ring_.pop_front()) {
    Entry& entry = *ring_.front().entry;
    freed += std::move(entry.charge);
    if (!entry.is_numbered()) continue;
    context_.note(entry, ring_.front().placement.pose);
    first_ = entry.arrival + 1;
  }
  handover_.board.let_go(std::move(freed), ring_.empty() ? os::Time::max() : ring_.front().time);
}

void BlackBox::write(PartOrders orders) {
  if (orders.empty()) return;
  if (open_) close_snapshot();
  const os::Time time = orders.front()->time;
  LossList missing;
  add_lasting_losses(*orders.front(), missing);
  const std::uint64_t left_out = fit_to_disk(missing);
  const os::Duration span = ring_.empty() ? os::Duration() : time - std::min(time, ring_.front().time);
  std::string text = "a snapshot of the last " + os::format_duration(span);
  if (left_out > 0) {
    text += fmt::format("; the disk had no room for the {} before", os::format_count(left_out, "message"));
    log_(LogLevel::error, text + ". Free some space there, record to another disk, or lower --min-free");
    if (options_.on_loss == OnLoss::stop) handover_.state.stop();
  } else if (crowded_out_ != os::Time() && time - crowded_out_ <= *options_.snapshot) {
    text += ", which is all that the memory budget held";
  }
  host_monitor_.events().add({.kind = event_kind::snapshot,
                              .text = std::move(text),
                              .ts = wall_time_of(time, os::Clock::now()),
                              .arrival = std::max(orders.front()->arrival, first_),
                              .value = os::to_seconds(span)});
  host_monitor_.start_part(first_);
  std::optional<PartWriter> part;
  try {
    part.emplace(files_.open_next(), first_, PartWriter::Start{.repeats = context_.rows(), .streams = declared_});
    handover_.board.show_file(files_.file());
    do {
      std::size_t count = 0;
      for (std::size_t bytes = 0; count < ring_.size() && bytes < batch_bytes_max;)
        bytes += ring_[count++].entry->charge.bytes();
      write_batch(*part, missing, count, os::to_seconds(span));
      missing = {};
      pass(count);  // Batch by batch, so that memory comes free for what is arriving.
      part->file().maintain();
    } while (!ring_.empty());
    part->file().sync();
  } catch (const Error& error) {
    give_up(part ? &*part : nullptr, error, std::move(missing));
    throw;
  }

  part->add_to(report_, without_misses(part->file().report()));
  handover_.board.show(report_);
  const os::Duration delay = transport::loss_delay(options_);
  open_ = Open{.part = std::move(*part),
               .closing = {.file = files_.file(), .orders = std::move(orders)},
               .moment = time,
               .until = delay > os::Duration::zero() ? os::Clock::now() + delay : os::Time(),
               .duration_s = os::to_seconds(span)};
}

void BlackBox::close_snapshot() {
  Open open = *std::exchange(open_, std::nullopt);
  if (!open.late.entries().empty()) {
    open.part.begin(open.late.entries());
    commit(open.part, {.duration_s = open.duration_s});
  }
  open.closing.writer = open.part.release();
  closer_.close(std::move(open.closing));
}

void BlackBox::add_lasting_losses(const PartOrder& order, LossList& missing) {
  for (const auto& [publisher, loss] : std::exchange(lasting_, {})) missing.add(*loss.entry, {});
  const double ts = wall_time_of(order.time, os::Clock::now());
  for (const std::string& alarm : order.alarms)
    host_monitor_.events().add({.kind = event_kind::alarm, .text = alarm, .ts = ts, .arrival = order.arrival});
  if (!order.alarms.empty()) missing.add({.reception_ts = ts, .loss_cause = cause::source_failed}, {});
}

std::uint64_t BlackBox::fit_to_disk(LossList& missing) {
  std::set<const Stream*> streams;
  for (const Item& item : ring_) streams.insert(item.entry->stream);
  const std::uint64_t room = room_for_snapshot(disk_of(files_.name()), streams.size());
  // More than once if what is left out makes the repeats grow.
  for (const std::uint64_t first = first_;;) {
    std::uint64_t bytes = 0;
    for (const store::NewRow& row : context_.rows()) bytes += bytes_in_file(row.payload.size());
    std::size_t count = ring_.size();
    for (; count > 0; --count) {
      bytes += bytes_in_file(*ring_[count - 1].entry);
      if (bytes > room) break;
    }
    if (count == 0) return first_ - first;
    write_off(count, cause::no_space, missing);
    pass(count);
  }
}

void BlackBox::write_off(std::size_t count, std::string_view cause, LossList& losses) {
  for (std::size_t i = 0; i < count; ++i) {
    const Entry& entry = *ring_[i].entry;
    losses.add(entry, cause);
    const bool is_counted = entry.is_miss() || entry.is_clue();
    if (!is_counted) count_miss({.stream = entry.stream, .loss_cause = std::string(cause), .loss_count = 1}, report_);
  }
}

void BlackBox::give_up(PartWriter* part, const Error& error, LossList losses) {
  write_off(ring_.size(), cause::write_failed, losses);
  if (part == nullptr) return;
  part->add_to(report_, without_misses(part->file().report()));
  part->drop_start();
  part->begin(losses.entries());
  try {
    std::ignore = part->close({}, error.what(), {}, error.code());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run fails with the first cause.
  }
}

void BlackBox::write_batch(PartWriter& part, const LossList& missing, std::size_t count, double duration_s) {
  part.begin(missing.entries());
  std::uint64_t end = first_;
  for (std::size_t i = 0; i < count; ++i) {
    part.add(*ring_[i].entry, ring_[i].placement);
    if (ring_[i].entry->is_numbered()) end = ring_[i].entry->arrival + 1;
  }
  const std::span<const RunEvent> events =
      count == ring_.size() ? host_monitor_.events().last(end) : host_monitor_.events().up_to(end);
  commit(part, {events, duration_s});
  host_monitor_.events().written(events.size());
}

void BlackBox::commit(PartWriter& part, const PartWriter::Progress& progress) {
  if (wait_out_lock([&] { return part.commit(progress); })) return;
  throw Error(Errc::in_use,
              fmt::format("another connection's write lock kept the snapshot out of {}; close that program",
                          os::printable(files_.file().native())));
}

}  // namespace reel::record

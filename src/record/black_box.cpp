#include "record/black_box.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"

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

}  // namespace

BlackBox::BlackBox(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover,
                   Log& log, std::function<void()> stop)
    : Output(options, store_options, handover, log, std::move(stop)),
      cadence_(options.commit_interval, options.sync_interval),
      report_{.loss_exact = store_options.loss_exact, .parts = 0} {
  handover_.show(report_);
}

void BlackBox::run(const std::function<void()>& closing) {
  std::vector<const Entry*> batch;
  for (Handover::Job job{}; job != Handover::Job::close;) {
    job = handover_.next_job(cadence_, {.pressing = !orders_.empty(), .look_at = lookout_.next_look()}, batch);
    try {
      look(disk_of(series_.name()), report_);
      if (job == Handover::Job::commit) hold(batch.size());
      trim();
      if (!handover_.progress().rows_abandoned) write_if_ordered();
    } catch (const std::exception& error) {
      fail(error);
    }
  }
  poser_.finish();
  closing();
  const bool all_closed = closer_.finish();
  const std::optional<Error> failure = handover_.failure();
  handover_.unrecorded().add_to(report_);
  report_.state = failure ? State::failed : State::closed;
  report_.error = failure ? failure->what() : cut_short_ ? cut_short_->what() : "";
  report_.duration_s = os::to_seconds(os::Clock::now() - started_);
  handover_.finish(report_, all_closed, cut_short_);
}

void BlackBox::hold(std::size_t entries) {
  const os::Time now = os::Clock::now();
  bool missed = false;
  for (std::shared_ptr<Entry>& entry : handover_.hold_back(entries)) {
    if (entry->is_miss()) {
      count_miss(*entry, report_);
      missed = true;
    }
    const Poser::Placement placement = entry->is_loss() ? Poser::Placement() : poser_.place(*entry);
    const os::Time time = entry->published != os::Time() ? entry->published : now;  // A loss that was held has none.
    ring_.push_back({std::move(entry), placement, time});
  }
  poser_.committed();
  cadence_.committed(now);
  cadence_.synced(now, now);
  if (missed) handover_.show(report_);
}

void BlackBox::trim() {
  // The rest of the budget is for the encoders, and for what arrives while a snapshot is written.
  const std::size_t budget = handover_.budget().limit();
  const std::size_t bytes_max = budget - std::max(budget / 4, std::min(handover_.room_wanted_max(), budget));
  const os::Time now = orders_.empty() ? os::Clock::now() : orders_.front()->time;
  std::size_t count = 0;
  for (std::size_t bytes = handover_.held_back_bytes(); count < ring_.size(); bytes -= ring_[count++].entry->charge) {
    if (now - ring_[count].time > *options_.snapshot) continue;
    if (bytes <= bytes_max) break;
    crowded_out_ = ring_[count].time;
  }
  pass(count);
  lookout_.events().drop_before(first_);
  if (crowded_out_ == os::Time() || !log_.first("black box")) return;
  log_(LogLevel::warning,
       fmt::format("the memory budget of {} holds only about {} of the {} wanted; raise it, or record less",
                   os::format_size(budget), os::format_duration(now - crowded_out_),
                   os::format_duration(*options_.snapshot)));
}

void BlackBox::pass(std::size_t count) {
  std::size_t bytes = 0;
  for (; count > 0; --count, ring_.pop_front()) {
    const Entry& entry = *ring_.front().entry;
    bytes += entry.charge;
    if (!entry.is_numbered()) continue;
    context_.note(entry, ring_.front().placement.pose);
    first_ = entry.arrival + 1;
  }
  handover_.let_go(bytes, ring_.empty() ? os::Time::max() : ring_.front().time);
}

void BlackBox::write_if_ordered() {
  PartOrders orders = take_orders_up_to(handover_.progress().committed);
  if (!orders.empty()) write(std::move(orders));
}

void BlackBox::write(PartOrders orders) {
  const os::Time time = orders.front()->time;
  const os::Duration span = ring_.empty() ? os::Duration() : std::max(time, ring_.back().time) - ring_.front().time;
  const bool is_short = crowded_out_ != os::Time() && time - crowded_out_ <= *options_.snapshot;
  lookout_.events().add({.kind = "snapshot",
                         .text = fmt::format("a snapshot of the last {}{}", os::format_duration(span),
                                             is_short ? ", which is all that the memory budget held" : ""),
                         .ts = os::wall_now() - os::to_seconds(os::Clock::now() - time),
                         .arrival = std::max(orders.front()->arrival, first_),
                         .value = os::to_seconds(span)});
  lookout_.start_part(first_);
  batch_.start_part(first_, 0, context_.rows());
  std::unique_ptr<store::Writer> writer;
  try {
    writer = series_.open_next();
    handover_.show_file(series_.file());
    do {
      std::size_t count = 0;
      for (std::size_t bytes = 0; count < ring_.size() && bytes < batch_bytes_max;)
        bytes += ring_[count++].entry->charge;
      commit(*writer, count, os::to_seconds(span));
      pass(count);  // Batch by batch, so that memory comes free for what is arriving.
      writer->maintain();
    } while (!ring_.empty());
    writer->sync();
  } catch (const Error& error) {
    give_up(writer.get(), error);
    throw;
  }

  batch_.add_to(report_, without_misses(writer->report()));
  handover_.show(report_);
  closer_.close({.writer = std::move(writer), .file = series_.file(), .orders = std::move(orders)});
}

void BlackBox::give_up(store::Writer* writer, const Error& error) {
  LossList losses;
  for (const Item& item : ring_) {
    losses.add(*item.entry, "write_failed");
    const bool is_counted = item.entry->is_miss() || item.entry->is_clue();
    if (!is_counted) count_miss({.stream = item.entry->stream, .loss_cause = "write_failed", .loss_count = 1}, report_);
  }
  if (writer == nullptr) return;
  batch_.add_to(report_, without_misses(writer->report()));
  PartBatch last;
  for (const Entry& loss : losses.entries()) last.add(loss, {});
  try {
    std::ignore = writer->close(last.finish({}, 0, 0), error.what(), {}, error.code());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run fails with the first cause.
  }
}

void BlackBox::commit(store::Writer& writer, std::size_t count, double duration_s) {
  batch_.begin();
  std::uint64_t end = first_;
  for (std::size_t i = 0; i < count; ++i) {
    batch_.add(*ring_[i].entry, ring_[i].placement);
    if (ring_[i].entry->is_numbered()) end = ring_[i].entry->arrival + 1;
  }
  const std::span<const RunEvent> events =
      count == ring_.size() ? lookout_.events().last(end) : lookout_.events().up_to(end);
  const store::Batch batch = batch_.finish(events, duration_s, 0);
  while (writer.commit(batch) == store::Commit::locked) {
    if (handover_.progress().rows_abandoned) {
      throw Error(Errc::in_use,
                  fmt::format("another connection's write lock kept the snapshot out of {}; close that program",
                              os::printable(series_.file().native())));
    }
    std::this_thread::sleep_for(Cadence::lock_retry);
  }
  lookout_.events().written(events.size());
  batch_.committed();
}

}  // namespace reel::record

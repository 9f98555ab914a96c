#include "record/write/write_loop.hpp"

#include <utility>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/prefetch.hpp"
#include "os/units.hpp"
#include "record/health/core_watch.hpp"
#include "record/settings.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/file_system.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/ledger.hpp"
#include "store/format/unmet.hpp"
#include "store/read/file_view.hpp"

namespace reel::record {
namespace {

/// The first of `entries` that together hold no more than `bytes`.
std::span<const Entry* const> fitting(std::span<const Entry* const> entries, std::uint64_t bytes) {
  std::size_t count = 0;
  while (count < entries.size() && entries[count]->charge.bytes() <= bytes) bytes -= entries[count++]->charge.bytes();
  return entries.first(count);
}

}  // namespace

WriteLoop::WriteLoop(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover,
                     Log& log)
    : Output(options, store_options, handover, log),
      part_(open_first()),
      limits_(options),
      cadence_(options.commit_interval, options.sync_interval, options.storage) {
  carry_removed();
  if (part_.file().first_arrival() > 0) limits_.start_part(store::bytes_held_by(files_.file()));
  handover_.board.show(report());
  handover_.board.show_file(files_.file());
}

PartWriter WriteLoop::open_first() {
  // Before the writer may lock it. Not all for a run in one file, whose tf may take long to read, and is seldom needed.
  const std::optional<std::filesystem::path> part = files_.taken_up();
  Positions::Streams streams;
  const bool in_parts = part && (starts_in_parts(options_) || *part != files_.name() || files_.carried());
  try {
    if (in_parts) {
      context_.read(*part, Context::Extent::all);
      streams = store::read_streams(store::FileView(*part), false).continued;
    } else if (options_.on_existing == OnExisting::append && sqlite::is_present(files_.name())) {
      context_.read(files_.name(), Context::Extent::latched);
    }
  } catch (const Error&) {
    // Damage in a part that gets no rows must not keep the run from starting. Of a lone file, the writer speaks.
    if (in_parts && !files_.carried()) throw;
  }
  std::unique_ptr<store::Writer> writer = files_.open_next();
  positions_.take_up(std::move(streams), writer->publishers());
  earlier_ = files_.carried().value_or(writer->existing());
  earlier_.publishers = writer->publishers();
  return {std::move(writer), 0,
          files_.carried() ? PartWriter::Start{context_.rows(), positions_.all()} : PartWriter::Start()};
}

void WriteLoop::declare(std::vector<const store::Stream*> streams) {
  part_.declare(streams);
  Output::declare(std::move(streams));
}

void WriteLoop::try_work(const Job& job) {
  if (job.kind == Job::Kind::close) return;
  const CoreWatch core(handover_.queue.budget());
  job.kind == Job::Kind::sync ? sync() : look(part_.file().disk_use(), report());
  job.kind == Job::Kind::commit ? store(job.batch) : check_files();
  checkpoint_if_due(job.kind == Job::Kind::look);
  if (job.kind == Job::Kind::commit) handover_.throttle.set_writer_starved(core.is_starved());
}

void WriteLoop::close() {
  try {
    check_files();
    // The last part counts towards the size to keep, and decides which go. Only a closed part can be deleted.
    if (options_.keep_bytes) std::ignore = closer_.wait_for_fewer_than(1);
    removed_ = closer_.retention().plan(part_.file(), true);
  } catch (const std::exception& error) {
    fail(error);
  }
  host_monitor_.take_orders(orders_);
  // If it was the closing transaction itself that failed, the file may still take the cause and the losses.
  closed_ =
      close_file(removed_) || (part_.file().report().state == State::recording && !file_locked() && close_file({}));
  update_report();
  last_ = report();
  last_.loss_exact = last_.loss_exact && !part_.file().is_damaged();
  if (last_.state == State::recording) {
    const std::span<const RunEvent> unwritten = host_monitor_.events().last(arrival_after({}));
    last_.events.insert(last_.events.end(), unwritten.begin(), unwritten.end());
  }
  files_.follow_folder();
  if (closed_) warn_of_sidecars(part_.file(), files_.file(), log_);
  part_.release().reset();
}

void WriteLoop::finish(bool parts_closed) {
  const bool all_closed = parts_closed && closed_;
  if (closed_ && !handover_.state.failure()) closer_.retention().closed(files_.file(), files_.file(), removed_);
  if (last_.state == State::closed && all_closed) handover_.commands.fulfil(orders_, files_.file());
  handover_.state.finish(last_, all_closed, cut_short_);
}

Job WriteLoop::next_job() {
  const std::uint64_t committed = arrival_after({});
  // An order is met by a commit, which need have no rows.
  const bool is_ordered = !orders_.empty() && !cut_short_ && !split_held_up_;
  const Agenda agenda{.has_events = !host_monitor_.events().up_to(committed).empty() || part_.has_start() ||
                                    (!orders_.empty() && !cut_short_ && orders_.front()->arrival <= committed),
                      .pressing = is_ordered,
                      .look_at = std::min(host_monitor_.next_look(),
                                          file_locked() ? os::Time::max() : host_monitor_.reader().retry_at()),
                      .streams = report().streams.size()};
  return handover_.queue.next_job(cadence_, agenda);
}

void WriteLoop::store(std::span<const Entry* const> entries) {
  if (cut_short_ && !entries.empty()) {
    entries = fitting(entries, host_monitor_.space().batch_bytes_allowed());
    if (entries.empty()) return handover_.queue.abandon_rows(cause::no_space);
  }
  const std::uint64_t ordered_end = orders_.empty() ? UINT64_MAX : orders_.front()->arrival;
  const bool may_end = limits_.has_any() || !orders_.empty() || files_.file_bytes_max();
  const std::size_t count = may_end ? limits_.fitting(entries, ordered_end, room()) : entries.size();
  if (files_.file_bytes_max() && count < limits_.fitting(entries, ordered_end) && log_.first("file limit")) {
    log_(LogLevel::info, fmt::format("the file system takes no file much larger than {}, so the run goes on in parts",
                                     os::format_size(files_.file_bytes_max().value_or(0))));
  }
  const bool ends_part = (count < entries.size() || arrival_after(entries) >= ordered_end) && may_split();
  if (commit(ends_part ? entries.first(count) : entries) && ends_part) split();
}

bool WriteLoop::commit(std::span<const Entry* const> entries) {
  const os::Time started = os::Clock::now();
  part_.begin();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    os::prefetch_ahead(entries, i);
    if (i == placements_.size()) placements_.push_back(pose_resolver_.place(*entries[i]));
    part_.add(*entries[i], placements_[i]);
  }
  take_pose_events();
  const std::span<const RunEvent> events = host_monitor_.events().up_to(arrival_after(entries));
  const store::Commit result = part_.commit(progress(events));
  note_lock(result);
  if (result == store::Commit::locked) {
    cadence_.found_locked(os::Clock::now());
    return false;
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    positions_.note(*entries[i]);
    if (!entries[i]->is_numbered()) continue;
    limits_.add(*entries[i]);
    context_.note(*entries[i], placements_[i].pose);
  }
  placements_.erase(placements_.begin(), placements_.begin() + std::ssize(entries));
  if (std::ranges::count(events, event_kind::resume, &RunEvent::kind) > 0) positions_.forget();
  host_monitor_.events().written(events.size());
  update_report();
  cadence_.committed(started, handover_.board.committed(entries.size(), report()));
  return true;
}

std::uint64_t WriteLoop::room() const {
  const std::optional<std::uint64_t> limit = files_.file_bytes_max();
  if (!limit) return UINT64_MAX;
  return *limit - std::min(*limit, std::max(part_.file().database_bytes(), part_.file().journal_bytes()));
}

bool WriteLoop::may_split() {
  if (cut_short_) return false;  // Another file would only take more of the disk.
  if (room() == 0) return true;  // It cannot wait for the earlier parts.
  const bool was_held_up = std::exchange(split_held_up_, !closer_.wait_for_fewer_than(Closer::parts_max));
  if (split_held_up_ && !was_held_up && log_.due("split")) {
    log_(LogLevel::warning,
         fmt::format("earlier parts are slow to close, so {} grows until one of them has closed; if another "
                     "program has locked those parts, close that program",
                     os::printable(files_.file().native())));
  }
  return !split_held_up_;
}

void WriteLoop::split() {
  sync();  // No power cut may leave rows in the next part and take some from this one.
  const std::uint64_t end = arrival_after({});
  Closer::Part closing{.file = files_.file()};
  // Before this one is closed, so that a reader who follows finds the run going on.
  PartWriter ended =
      std::exchange(part_, PartWriter(files_.open_next(), end, {context_.rows(), positions_.all(), declared_}));
  if (!earlier_parts_) earlier_parts_ = Report{.parts = 0};
  ended.add_to(*earlier_parts_, ended.file().report());
  closing.writer = ended.release();
  closing.last_events = {store::split_event(files_.file(), ended.in_file(end))};
  closing.orders = take_orders_up_to(end);
  limits_.start_part();
  host_monitor_.start_part(end);
  cadence_ = {options_.commit_interval, options_.sync_interval, options_.storage};
  // The parts' durations add up to the run's.
  started_ +=
      std::chrono::duration_cast<os::Duration>(std::chrono::duration<double>(closing.writer->report().duration_s));
  update_report();
  handover_.board.show(report());
  handover_.board.show_file(files_.file());
  closer_.close(std::move(closing));
  carry_removed();
}

void WriteLoop::carry_removed() {
  std::ignore = part_.file().note_removed(closer_.retention().removed());  // If it is locked, its close notes them.
}

void WriteLoop::check_files() {
  part_.file().check_files();
  files_.follow_folder();
  if (files_.name().parent_path() == folder_) return;
  const std::filesystem::path was = std::exchange(folder_, files_.name().parent_path());
  const std::string text = fmt::format("the folder {} was renamed during the run; look for the recording in {}",
                                       os::printable(was.native()), os::printable(folder_.native()));
  log_(LogLevel::warning, text);
  std::ignore = handover_.commands.note({.kind = event_kind::unmet, .text = text});
  handover_.board.show_file(files_.file());
}

void WriteLoop::update_report() {
  if (!earlier_parts_) return;
  all_parts_ = *earlier_parts_;
  part_.add_to(all_parts_, part_.file().report());
}

void WriteLoop::sync() {
  const os::Time started = os::Clock::now();
  part_.file().sync();
  cadence_.synced(started, os::Clock::now());
  host_monitor_.synced(handover_.board.synced());
}

void WriteLoop::checkpoint_if_due(bool idle) {
  const ReaderWatch& reader = host_monitor_.reader();
  const bool retry_due = os::Clock::now() >= reader.retry_at();
  // What a reader has left behind is copied between commits, and ahead of them only as the WAL grows further.
  const bool due = reader.stuck() ? retry_due : part_.file().checkpoint_due() || (idle && retry_due);
  if (!due || file_locked()) return;
  if (cadence_.unsynced()) sync();  // A checkpoint starts with one anyway, and its rows need not wait for the rest.
  const os::Time started = os::Clock::now();
  const store::DiskUse before = part_.file().disk_use();
  part_.file().maintain(true);
  host_monitor_.checkpointed(started, before, part_.file().disk_use());
}

bool WriteLoop::close_file(const store::PartNumbers& removed) {
  try {
    host_monitor_.check_clock();
    if (cadence_.unsynced()) sync();  // First, so that the file gets to know the last lag.
  } catch (const std::exception& error) {
    fail(error);
  }
  try {
    return wait_out_lock([&] {
      const LossList unrecorded = handover_.queue.unrecorded();
      part_.begin(unrecorded.entries());
      const std::optional<Error> failure = handover_.state.failure();
      // A drain timeout after a stop for lack of space does not make that a stop on purpose.
      const std::optional<Error>& cause = cut_short_ ? cut_short_ : failure;
      const store::Commit result =
          part_.file().note_removed(removed) == store::Commit::locked
              ? store::Commit::locked
              : part_.close(progress(host_monitor_.events().last(arrival_after({}))), failure ? failure->what() : "",
                            cut_short_ ? cut_short_->what() : "", cause ? cause->code() : Errc::write_failed);
      note_lock(result);
      return result;
    });
  } catch (const std::exception& error) {
    fail(error);
    return false;
  }
}

std::uint64_t WriteLoop::arrival_after(std::span<const Entry* const> entries) const {
  const auto last =
      std::find_if(entries.rbegin(), entries.rend(), [](const Entry* entry) { return entry->is_numbered(); });
  return last != entries.rend() ? (*last)->arrival + 1 : handover_.queue.progress().committed;
}

PartWriter::Progress WriteLoop::progress(std::span<const RunEvent> events) const {
  return {events, os::to_seconds(os::Clock::now() - started_), handover_.board.sync_lag_max_s()};
}

void WriteLoop::note_lock(store::Commit result) {
  const os::Time now = os::Clock::now();
  locked_out_.store(result == store::Commit::locked, std::memory_order_relaxed);
  if (result == store::Commit::done) {
    if (std::exchange(told_of_lock_, false)) {
      log_(LogLevel::info,
           fmt::format("the write lock is free again after {}", os::format_duration(now - *locked_since_)));
    }
    locked_since_.reset();
    return;
  }
  if (!locked_since_) locked_since_ = now;
  if (now - *locked_since_ < os::tick || std::exchange(told_of_lock_, true)) return;
  log_(
      LogLevel::warning,
      fmt::format("another connection holds the write lock of {}; messages wait in memory until it lets go. Write to a "
                  "live recording only with SQLite 3.51.3 or later on both sides: earlier ones can corrupt it",
                  os::printable(files_.file().string())));
}

}  // namespace reel::record

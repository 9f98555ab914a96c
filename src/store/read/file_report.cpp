// One file's Report, from its ledger.

#include <algorithm>

#include <fmt/format.h>

#include "sqlite/sidecars.hpp"
#include "store/format/arrival_span.hpp"
#include "store/format/notes.hpp"
#include "store/format/schema.hpp"
#include "store/format/totals.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {
namespace {

std::optional<State> parse_state(std::string_view text) {
  for (const State state : {State::recording, State::closed, State::failed, State::unclean}) {
    if (text == to_string(state)) return state;
  }
  return std::nullopt;
}

void add_rates(const FileView& view, Report& report) {
  const bool has_breaks = view.has_ledger() && view.database().last_id("_reel_runs") > 1 && report.duration_s > 0;
  for (std::size_t i = 0; const ArrivalSpan& span : read_arrival_spans(view, report)) {
    StreamReport& stream = report.streams[i++];
    const double seconds = span.seconds(report.events);
    // Nobody listened between two runs. Of dimos's streams the duration knows only the stamps.
    stream.rate_hz =
        span.rate_over(has_breaks && !stream.topic.empty() ? std::min(seconds, report.duration_s) : seconds);
  }
}

void read_runs(const FileView& view, bool has_recorder, Report& report) {
  sqlite::Statement runs(
      view.database(), "SELECT state, error, loss_exact, duration_s, sync_lag_max_s FROM _reel_runs ORDER BY id DESC");
  bool is_last = true;
  for (; runs.next(); is_last = false) {
    const std::optional<State> state = parse_state(runs.text(0));
    if (!state) throw view.damaged(fmt::format("a run has the unknown state '{}'", runs.text(0)));
    const bool vanished = state == State::recording && !(is_last && has_recorder);
    if (is_last) {
      report.state = vanished ? State::unclean : *state;
      report.error = runs.text(1);
    }
    report.loss_exact = report.loss_exact && runs.integer(2) != 0 && !vanished;
    report.duration_s += runs.real(3);
    report.sync_lag_max_s = std::max(report.sync_lag_max_s, runs.real(4));
  }
  if (is_last) throw view.damaged("its ledger lists no run");
}

void read_causes(const FileView& view, Report& report) {
  sqlite::Statement causes(view.database(), "SELECT stream, cause, lost, uncounted, set_aside FROM _reel_causes");
  while (causes.next()) {
    StreamReport* stream = nullptr;
    if (view.dropped().contains(causes.integer(0))) continue;
    if (const std::int64_t id = causes.integer(0); id != unknown_stream) {
      const auto found = std::ranges::find(view.streams(), std::optional(id), &StoredStream::id);
      if (found == view.streams().end())
        throw view.damaged(fmt::format("its ledger counts losses of an unknown stream {}", id));
      stream = &report.streams[found - view.streams().begin()];
    }
    add_cause(report, stream, std::string(causes.text(1)),
              {.lost = causes.number(2), .uncounted = causes.number(3), .set_aside = causes.number(4)});
  }
}

void read_events(const FileView& view, Report& report) {
  sqlite::Statement events(view.database(), "SELECT kind, text, ts, arrival, value FROM _reel_events ORDER BY id");
  while (events.next()) {
    report.events.push_back({std::string(events.text(0)), std::string(events.text(1)), events.real(2), events.number(3),
                             events.optional_real(4)});
  }
}

StreamReport scan(const FileView& view, const StoredStream& stream, FileView::OnDamage on_damage) {
  try {
    return scan_rows(view.database(), stream.totals.name, stream.last_id);
  } catch (const sqlite::SqliteError& error) {
    // The ledger still says what a damaged table should hold, and verifying says what is wrong with it.
    if (on_damage == FileView::OnDamage::fail || !stream.id || error.code() != Errc::damaged) throw;
    return {};
  }
}

}  // namespace

Report FileView::ledger() const {
  Report report;
  for (const StoredStream& stream : streams_) report.streams.push_back(stream.totals);
  if (has_ledger_) {
    read_runs(*this, claimed_, report);
    read_causes(*this, report);
    read_events(*this, report);
    report.meta = read_notes(*database_);
  } else {
    report.loss_exact = false;
    report.state = sqlite::has_pending_sidecar(file_) ? State::unclean : State::closed;
  }
  return report;
}

Report FileView::report(OnDamage on_damage) const {
  Report report = ledger();
  // dimos notes neither its losses nor its end, and its streams' stamps need not share a clock.
  double dimos_s = 0;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    const StoredStream& stream = streams_[i];
    const StreamReport more = scan(*this, stream, on_damage);
    add_rows(report.streams[i], more);
    if (!stream.id || stream.adopted + more.count > 0) report.loss_exact = false;
    dimos_s = std::max(dimos_s, stream.adopted_s + more.last_ts - more.first_ts);
  }
  report.duration_s += dimos_s;
  add_rates(*this, report);
  return report;
}

}  // namespace reel::store

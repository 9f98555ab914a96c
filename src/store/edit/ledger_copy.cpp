#include "store/edit/ledger_copy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "store/files/part_names.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/ledger.hpp"
#include "store/format/notes.hpp"
#include "store/format/schema.hpp"
#include "store/format/unmet.hpp"

namespace reel::store {
namespace {

/// After several inputs: shortens each run by the time that it shares with an earlier one.
constexpr const char* count_time_once = R"(
UPDATE _reel_runs SET duration_s = max(0, min(duration_s, start_ts + duration_s - earlier.reach))
FROM (SELECT id, max(start_ts + duration_s) OVER (ORDER BY start_ts, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        AS reach FROM _reel_runs) AS earlier
WHERE earlier.id = _reel_runs.id AND earlier.reach > start_ts)";

void close_ledger(const sqlite::Database& database, std::uint64_t messages) {
  database.execute(
      "INSERT INTO _reel_runs (reel_version, start_ts, state) SELECT reel_version, start_ts + duration_s, 'closed' "
      "FROM _reel_runs WHERE id = (SELECT max(id) FROM _reel_runs) AND NOT (state = 'closed' AND error_code = '')");
  // The next run that is added to the file goes on from here.
  database.run("UPDATE _reel_runs SET end_arrival = ? WHERE id = (SELECT max(id) FROM _reel_runs)", messages);
}

}  // namespace

class LedgerCopy::PartCopy {
 public:
  PartCopy(const LedgerCopy& whole, std::size_t part)
      : whole_(whole),
        part_(part),
        extent_(whole.extent_),
        view_(whole.part_set_.parts()[part]),
        from_(view_.database()),
        to_(whole.assembler_.database()) {}

  /// `seconds_left` is what the runs may still last, if there is a window.
  void write(std::optional<double>& seconds_left) {
    view_.undisturbed([&] {
      ledger_ = view_.ledger();
      for (const StoredStream& stream : view_.streams()) map_stream(stream);
      add_dimos_run(seconds_left);
      if (!view_.has_ledger()) return;
      run_offset_ = to_.last_id("_reel_runs");
      copy_losses();
      copy_events();
      copy_runs(seconds_left);
      copy_schemas();
      // They say where a later run takes up each publisher, which holds only if no rows are left out after ours.
      if (extent_.end_part == whole_.part_set_.parts().size()) copy_publishers();
    });
  }

 private:
  [[nodiscard]] bool holds_end() const { return part_ < extent_.end_part; }

  void map_stream(const StoredStream& stream) {
    const std::size_t place = whole_.part_set_.place_of(view_, stream);
    const auto id = whole_.assembler_.id_of(whole_.part_set_, place);
    if (!id) return;
    if (stream.id) {
      ids_[*stream.id] = *id;
      places_[*stream.id] = place;
    }
    to_.run("UPDATE _reel_streams SET poses_missing = poses_missing + ? WHERE id = ?", stream.totals.poses_missing,
            *id);
  }

  static double spend(double seconds, std::optional<double>& seconds_left) {
    if (!seconds_left) return seconds;
    seconds = std::clamp(seconds, 0.0, *seconds_left);
    *seconds_left -= seconds;
    return seconds;
  }

  /// dimos keeps no ledger, so a run that cannot vouch for its losses speaks for its rows.
  void add_dimos_run(std::optional<double>& seconds_left) const {
    const auto rows = whole_.dimos_rows_.find(part_);
    if (rows == whole_.dimos_rows_.end() && view_.has_ledger()) return;
    const Span span = rows != whole_.dimos_rows_.end() ? rows->second : Span{0, 0};
    const bool crashed = !view_.has_ledger() && ledger_.state == State::unclean && holds_end();
    to_.run(
        "INSERT INTO _reel_runs (reel_version, start_ts, state, loss_exact, duration_s, end_arrival) "
        "VALUES ('', ?, ?, 0, coalesce(?, 0), ?)",
        span.first, to_string(crashed ? State::unclean : State::closed), spend(span.last - span.first, seconds_left),
        whole_.end_);
    enter_early_end();
  }

  /// No earlier than the last row, or a later cut would miss it where the clock was set forward during the run.
  void enter_early_end() const {
    const std::int64_t last_loss = to_.last_id("_reel_losses");
    mark_early_end(to_);
    to_.run("UPDATE _reel_losses SET first_ts = max(first_ts, ?1), last_ts = max(last_ts, ?1) WHERE id > ?2",
            whole_.facts_[part_].last_ts, last_loss);
  }

  void copy_runs(std::optional<double>& seconds_left) const {
    sqlite::Statement insert(
        to_,
        "INSERT INTO _reel_runs (id, reel_version, start_ts, state, error, error_code, loss_exact, "
        "duration_s, sync_lag_max_s, end_arrival) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    std::vector<std::pair<std::int64_t, double>> durations;
    std::uint64_t begin = whole_.renumbered({part_, 0});
    for (sqlite::Statement runs(from_,
                                "SELECT id, reel_version, start_ts, state, error, error_code, loss_exact, duration_s, "
                                "sync_lag_max_s, end_arrival FROM _reel_runs ORDER BY id");
         runs.next();) {
      const std::int64_t id = run_of(runs.integer(0));
      const std::uint64_t end = whole_.renumbered({part_, runs.number(9)});
      insert.run(id, runs.value(1), runs.value(2), runs.value(3), runs.value(4), runs.value(5), runs.value(6),
                 runs.value(7), runs.value(8), end);
      Notes notes = read_notes(from_, runs.integer(0));
      notes.erase(recording_note);  // The copy is no part of that recording.
      notes.erase(part_note);
      add_notes(to_, id, notes);
      if (seconds_left) durations.emplace_back(id, end > std::exchange(begin, end) ? runs.real(7) : 0);
    }
    // How a run ended is no fault of a window that ends before that. That one has not ended is a seam.
    if (!holds_end() || ledger_.state == State::recording) {
      to_.execute(
          "UPDATE _reel_runs SET state = 'closed', error = '', error_code = '' "
          "WHERE id = (SELECT max(id) FROM _reel_runs)");
    }
    enter_early_end();
    for (const auto& [id, seconds] : durations) {
      to_.run("UPDATE _reel_runs SET start_ts = max(start_ts, ?), duration_s = ? WHERE id = ?", extent_.time_min,
              spend(seconds, seconds_left), id);
    }
  }

  /// A loss is a hole between two rows of its stream, and its times lie somewhere in that hole. Where there is no later
  /// row to go by, the hole began at most as long before them as the recorder was ever behind.
  [[nodiscard]] bool may_touch_window(std::int64_t stream, double first_ts, double last_ts) const {
    constexpr double rounding_s = 1e-5;
    const auto place = places_.find(stream);
    const auto edge = [&](const std::map<std::size_t, double>& edges, double otherwise) {
      const auto found = place != places_.end() ? edges.find(place->second) : edges.end();
      return found != edges.end() ? found->second - rounding_s : otherwise;
    };
    return last_ts >= std::min(extent_.time_min, edge(extent_.last_before, extent_.time_min)) &&
           first_ts < edge(extent_.first_after, extent_.time_max + ledger_.sync_lag_max_s + rounding_s);
  }

  /// Two cuts of one recording may both have an entry, which their merge must count once.
  void copy_losses() const {
    sqlite::Statement insert(
        to_,
        "INSERT INTO _reel_losses (run, stream, cause, count, first_ts, last_ts, publisher, first_sequence) "
        "SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE NOT EXISTS (SELECT 1 FROM _reel_losses "
        "WHERE first_ts = ?5 AND (stream, cause, count, last_ts, publisher, first_sequence) "
        "IS (?2, ?3, ?4, ?6, ?7, ?8) AND run <= ?9)");
    sqlite::Statement losses(
        from_,
        "SELECT run, stream, cause, count, first_ts, last_ts, publisher, first_sequence FROM _reel_losses "
        "ORDER BY id");
    while (losses.next()) {
      const auto stream = ids_.find(losses.integer(1));
      const auto [first, last] = std::minmax({losses.real(4), losses.real(5)});
      if (stream == ids_.end() || !may_touch_window(stream->first, first, last)) continue;
      insert.run(run_of(losses.integer(0)), stream->second, losses.value(2), losses.value(3), losses.value(4),
                 losses.value(5), losses.value(6), losses.value(7), run_offset_);
    }
  }

  void copy_events() const {
    sqlite::Statement insert(
        to_,
        "INSERT INTO _reel_events (run, arrival, ts, kind, value, text) SELECT ?1, ?2, ?3, ?4, ?5, ?6 "
        "WHERE NOT EXISTS (SELECT 1 FROM _reel_events WHERE ts = ?3 AND (kind, text) = (?4, ?6) "
        "AND run <= ?7)");
    // Those that speak of the settings hold for any window, and the world frame for any later one.
    sqlite::Statement events(
        from_,
        "SELECT run, arrival, ts, kind, value, text FROM _reel_events WHERE kind != ? "
        "AND (ts BETWEEN ?2 AND ?3 OR kind IN (?4, ?5, ?6) OR (kind = ?7 AND ts <= ?3)) ORDER BY id");
    events.with(event_kind::split, extent_.time_min, extent_.time_max, event_kind::unmet, event_kind::met,
                event_kind::pose_optional, event_kind::world_frame);
    while (events.next()) {
      insert.run(run_of(events.integer(0)), whole_.renumbered({part_, events.number(1)}), events.value(2),
                 events.value(3), events.value(4), events.value(5), run_offset_);
    }
  }

  void copy_schemas() const {
    sqlite::Statement insert(to_, "INSERT OR REPLACE INTO _reel_schemas (stream, run, text) VALUES (?, ?, ?)");
    for (sqlite::Statement rows(from_, "SELECT stream, run, text FROM _reel_schemas"); rows.next();) {
      const auto stream = ids_.find(rows.integer(0));
      if (stream != ids_.end()) insert.run(stream->second, run_of(rows.integer(1)), rows.value(2));
    }
  }

  void copy_publishers() const {
    sqlite::Statement insert(
        to_,
        "INSERT INTO _reel_publishers (stream, run, publisher, last_sequence) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT DO UPDATE SET last_sequence = max(last_sequence, ?4), run = ?2");
    sqlite::Statement rows(from_, "SELECT stream, run, publisher, last_sequence FROM _reel_publishers");
    while (rows.next()) {
      const auto stream = ids_.find(rows.integer(0));
      if (stream != ids_.end()) insert.run(stream->second, run_of(rows.integer(1)), rows.value(2), rows.value(3));
    }
  }

  [[nodiscard]] std::int64_t run_of(std::int64_t id) const {
    if (id < 1 || id > INT32_MAX) throw view_.damaged(fmt::format("its ledger has a run {}", id));
    return run_offset_ + id;
  }

  const LedgerCopy& whole_;
  std::size_t part_;
  const Extent& extent_;
  FileView view_;
  const sqlite::Database& from_;
  const sqlite::Database& to_;
  Report ledger_;
  std::map<std::int64_t, std::int64_t> ids_{{unknown_stream, unknown_stream}};  ///< Of streams, there and here.
  std::map<std::int64_t, std::size_t> places_;                                  ///< Of streams there, in the part set.
  std::int64_t run_offset_ = 0;
};

LedgerCopy::LedgerCopy(PartSet& part_set, const Assembler& assembler) : part_set_(part_set), assembler_(assembler) {
  for (std::size_t part = 0; part < part_set.parts().size(); ++part) {
    anchors_[{part, 0}] = 0;
    const FileView view(part_set.parts()[part]);
    view.undisturbed([&] { facts_.emplace_back(part_set.parts()[part], view, view.ledger()); });
    anchors_[{part, facts_.back().end_arrival}] = 0;
    if (!view.has_ledger()) continue;
    sqlite::Statement named(view.database(),
                            "SELECT arrival FROM _reel_events UNION SELECT end_arrival FROM _reel_runs");
    while (named.next()) anchors_[{part, named.number(0)}] = 0;
  }
  facts_.front().alone = !stands_for_parts(part_set.path());
  next_anchor_ = anchors_.begin();
}

void LedgerCopy::note(const Item& item) {
  const Position position(item.key.part, item.cursor->place().value_or(0));
  for (; next_anchor_ != anchors_.end() && next_anchor_->first <= position; ++next_anchor_) {
    next_anchor_->second = assembler_.messages();
  }
  if (item.repeat) return;
  rows_.add({item.time, item.time});
  if (!item.cursor->row().arrival) dimos_rows_[item.key.part].add({item.time, item.time});
}

void LedgerCopy::note_end(const Extent& extent) {
  extent_ = extent;
  // A run that was added to the file meanwhile may have given us some of its rows.
  facts_.back().live = facts_.back().live || FileView(part_set_.parts().back()).ledger().state == State::recording;
  end_ = assembler_.messages();
  for (; next_anchor_ != anchors_.end(); ++next_anchor_) next_anchor_->second = end_;
}

std::uint64_t LedgerCopy::renumbered(Position position) const {
  // A recording that is being written has gone on since.
  const auto anchor = anchors_.lower_bound(position);
  return anchor != anchors_.end() ? anchor->second : end_;
}

void LedgerCopy::write(std::span<LedgerCopy* const> copies, bool has_window) {
  const Assembler& assembler = copies.front()->assembler_;
  const sqlite::Database& database = assembler.database();
  // All together, since the parts of one recording may be several inputs.
  std::vector<PartFacts> files;
  Span all;
  for (std::size_t input = 0; input < copies.size(); ++input) {
    for (const PartFacts& facts : copies[input]->facts_) files.emplace_back(facts).input = input;
    all.add(copies[input]->rows_);
  }
  const std::vector<Seam> seams = find_seams(files);
  database.execute(
      "CREATE INDEX _reel_losses_by_time ON _reel_losses (first_ts); "
      "CREATE INDEX _reel_events_by_time ON _reel_events (ts)");
  for (std::size_t first_file = 0; LedgerCopy * copy : copies) {
    std::vector<Seam> own;
    for (const Seam& seam : seams) {
      const bool touches = seam.last_ts > copy->extent_.time_min && seam.first_ts < copy->extent_.time_max;
      if (touches && copies[files[seam.file].input] == copy) own.emplace_back(seam).file -= first_file;
    }
    first_file += copy->facts_.size();
    const std::int64_t after_run = database.last_id("_reel_runs");
    copy->write_parts(own, has_window);
    if (copies.size() > 1) copy->widen_ends(after_run, all);
    for (const Seam& seam : own) copy->write_loss(seam, all);
  }
  database.execute("DROP INDEX _reel_losses_by_time; DROP INDEX _reel_events_by_time");
  if (copies.size() > 1) database.execute(count_time_once);
  close_ledger(database, assembler.messages());
}

void LedgerCopy::write_parts(std::span<const Seam> seams, bool has_window) {
  const sqlite::Database& database = assembler_.database();
  std::optional<double> seconds_left;
  if (has_window) seconds_left = os::to_seconds(extent_.length);
  // The part after the window's last may have entered a loss that lies within it.
  const std::size_t end_part = std::min(extent_.end_part + 2, part_set_.parts().size());
  auto seam = seams.begin();
  for (std::size_t part = extent_.first_part; part < end_part; ++part) {
    for (; seam != seams.end() && Position(seam->file, seam->event.arrival) <= Position(part, 0); ++seam) {
      write_event(*seam, database.last_id("_reel_runs") + 1);
    }
    PartCopy(*this, part).write(seconds_left);
  }
  for (; seam != seams.end(); ++seam) write_event(*seam, database.last_id("_reel_runs"));
}

void LedgerCopy::write_event(const Seam& seam, std::int64_t run) const {
  RunEvent event = seam.event;
  event.arrival = renumbered({seam.file, event.arrival});
  if (!event.kind.empty()) add_event(assembler_.database(), run, event);
}

void LedgerCopy::write_loss(const Seam& seam, const Span& all) const {
  const sqlite::Database& database = assembler_.database();
  const std::int64_t run = database.last_id("_reel_runs");
  if (!seam.cause.empty()) {
    database.run("INSERT INTO _reel_losses (run, stream, cause, first_ts, last_ts) VALUES (?, ?, ?, ?, ?)", run,
                 unknown_stream, seam.cause,
                 std::isfinite(seam.first_ts) ? seam.first_ts : std::min(all.first, seam.last_ts),
                 std::isfinite(seam.last_ts) ? seam.last_ts : std::max(all.last, seam.first_ts));
  } else if (!seam.exact) {
    database.run("UPDATE _reel_runs SET loss_exact = 0 WHERE id = ?", run);
  }
}

/// In a merge, other inputs' rows fill the time for which this one lacks its start or its end. So such a loss has to
/// span that time, or a cut of it would look whole.
void LedgerCopy::widen_ends(std::int64_t after_run, const Span& all) const {
  const sqlite::Database& database = assembler_.database();
  database.run(
      "UPDATE _reel_losses SET last_ts = max(last_ts, coalesce((SELECT min(start_ts) FROM _reel_runs "
      "WHERE _reel_runs.id > ?1 AND duration_s > 0 AND start_ts >= last_ts), ?2)) "
      "WHERE run > ?1 AND cause IN (?3, ?4, ?5)",
      after_run, all.last, cause::recorder_died, cause::run_failed, cause::run_unfinished);
  database.run(
      "UPDATE _reel_losses SET first_ts = iif(first_ts <= ?2, min(first_ts, ?3), first_ts), "
      "last_ts = iif(last_ts >= ?4, max(last_ts, ?5), last_ts) WHERE run > ?1 AND cause = ?6",
      after_run, rows_.first, all.first, rows_.last, all.last, cause::parts_missing);
}

}  // namespace reel::store

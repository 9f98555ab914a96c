#include "store/read/reader.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/wait/sleep.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/repeats.hpp"

namespace reel::store {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A snapshot holds up the recorder's checkpoints, so a follower takes a new one after this long.
constexpr std::chrono::seconds snapshot_age_max{1};

/// What stands in for the arrival of rows that have none. dimos notes none for tf, whose stamps may be on another clock
/// than the recorder's.
struct Estimates {
  /// How long after its stamp a stream's row is taken to have arrived.
  std::map<const StoredStream*, double> delays;
  /// No row arrived before this. Nothing if no stream has arrivals, so that the stamps are all there is.
  std::optional<double> earliest;
};

/// A stream's own latency is less, and so is how much earlier than the others it may have begun.
constexpr double latency_max_s = 1;

struct Sample {
  const StoredStream* stream = nullptr;
  double first_ts = 0;
  double first_arrival = 0;
  double middle_arrival = 0;
  double last_arrival = 0;
};

/// Without arrivals in the rows, those of the result are their stamps.
Sample sample_of(const FileView& view, const Cursor& first) {
  const std::int64_t last_id = view.database().last_id(first.stream().totals.name);
  const auto arrival_at = [&](std::int64_t id) {
    Cursor cursor(view, first.stream(), {.first_id = id});
    return (cursor.next() ? cursor : first).row().reception_ts;
  };
  return {&first.stream(), first.original_ts(), first.row().reception_ts, arrival_at(first.id() / 2 + last_id / 2),
          arrival_at(last_id)};
}

/// Reads three rows of each stream.
Estimates estimate_arrivals(const FileView& view) {
  const auto is_ours = [](const StoredStream& stream) { return !stream.totals.topic.empty() && stream.adopted == 0; };
  if (std::ranges::all_of(view.streams(), is_ours)) return {};
  std::vector<Sample> known;
  std::vector<Sample> unknown;
  for (const StoredStream& stream : view.streams()) {
    Cursor cursor(view, stream);
    if (cursor.next()) (cursor.knows_reception() ? known : unknown).push_back(sample_of(view, cursor));
  }
  if (known.empty()) return {};
  const double first = std::ranges::min(known, {}, &Sample::first_arrival).first_arrival;
  const double last = std::ranges::max(known, {}, &Sample::last_arrival).last_arrival;

  Estimates estimates{.earliest = first - latency_max_s / 10};
  for (const Sample& sample : unknown) {
    const double ts = sample.middle_arrival;  // The first stamp may be an old one.
    const auto fits = [&](double delay) { return ts + delay > first - latency_max_s && ts + delay < last + 60; };
    if (fits(0)) continue;
    // So it is on another clock: that of the stream whose stamps start nearest to its own, or else one of its own.
    const Sample nearest =
        std::ranges::min(known, {}, [&](auto& one) { return std::abs(one.first_ts - sample.first_ts); });
    const double borrowed = nearest.first_arrival - nearest.first_ts;
    const double delay = fits(borrowed) ? borrowed : first - sample.first_ts;
    if (std::isfinite(delay)) estimates.delays[sample.stream] = delay;
  }
  return estimates;
}

class PartsReader final : public Reader {
 public:
  PartsReader(PartSet& part_set, const Selection& selection, ReaderOptions options)
      : part_set_(part_set),
        filter_(selection),
        options_(std::move(options)),
        extent_{.time_min = -infinity, .time_max = -infinity} {
    for (const PartSetStream& stream : part_set.streams()) {
      if (filter_.has_window() || filter_.takes(stream.label())) rows_ += stream.rows;
    }
  }

  [[nodiscard]] const Item* next() override {
    while (!ended_ && step()) {
      report_progress();
      if (admit()) return &item_;
    }
    if (part_) part_->view.require_undisturbed();
    part_.reset();
    ended_ = true;
    return nullptr;
  }

  [[nodiscard]] Row load() override {
    assert(part_ && cursor_ != nullptr);
    require_payload(part_->view, *cursor_);
    Row row = cursor_->row();
    if (row.arrival) *row.arrival += first_arrival_;
    row.repeat = item_.repeat;
    return row;
  }

  [[nodiscard]] const Extent& extent() const override { return extent_; }

 private:
  struct Part {
    /// What a cursor walks.
    struct Lane {
      std::size_t stream = 0;
      bool set_aside = false;
      bool taken = false;
    };

    explicit Part(PartsReader& reader) : view(reader.part_set_.parts()[reader.part_index_]) {
      view.undisturbed([&] { open(reader); });
    }

    void open(PartsReader& reader) {
      const Report ledger = view.ledger();
      is_live = ledger.state == State::recording || (!view.has_ledger() && ledger.state == State::unclean);
      end_arrival = view.end_arrival();
      for (const RunEvent& event : ledger.events) {
        if (event.kind == event_kind::clock_step) clock_steps[event.arrival] += event.value.value_or(0);
      }
      estimates = estimate_arrivals(view);
      for (std::size_t i = 0; i < view.streams().size(); ++i) {
        const StoredStream& stream = view.streams()[i];
        const std::size_t place = reader.part_set_.place_of(view, stream);
        const bool wanted = reader.filter_.takes(reader.part_set_.streams()[place].label());
        for (const bool set_aside : {false, true}) {
          const bool taken = wanted && (!set_aside || reader.options_.set_aside);
          // All streams make up the time line, so that a window is the same whichever are taken.
          if ((set_aside && ledger.streams[i].set_aside == 0) || (!taken && !reader.filter_.has_window())) continue;
          const auto last = reader.last_ids_.find({place, set_aside});
          const bool resumes = last != reader.last_ids_.end();
          if (resumes && last->second == INT64_MAX) continue;
          const std::int64_t first_id = resumes ? last->second + 1 : INT64_MIN;
          cursors.emplace_back(view, stream,
                               Stretch{.set_aside = set_aside,
                                       .first_id = first_id,
                                       .brief = reader.options_.brief,
                                       .delay_s = estimates.delays[&stream]});
          lanes.push_back({place, set_aside, taken});
        }
      }
      merge.emplace(cursors);
    }

    [[nodiscard]] const Lane& lane_of(const Cursor& cursor) const { return lanes[&cursor - cursors.data()]; }

    FileView view;
    os::Time opened = os::Clock::now();
    bool is_live = false;
    std::uint64_t end_arrival = 0;
    std::map<std::uint64_t, double> clock_steps;  ///< By the arrival number after them.
    Estimates estimates;
    std::vector<Cursor> cursors;
    std::vector<Lane> lanes;
    std::optional<ArrivalMerge> merge;
  };

  /// Moves to the next row of any stream that is walked.
  [[nodiscard]] bool step() {
    if (part_ && options_.follow && part_->is_live && os::coarse_now() - part_->opened > snapshot_age_max)
      part_.reset();
    while (!options_.stop.stop_requested()) {
      if (!part_) part_ = std::make_unique<Part>(*this);
      try {
        cursor_ = part_->merge->next();
      } catch (const Error&) {
        part_->view.require_undisturbed();
        throw;
      }
      if (cursor_ != nullptr) {
        describe(*cursor_);
        return true;
      }
      if (!leave_part()) break;
    }
    return false;
  }

  /// Whether there is another part, or more of this one, to open.
  [[nodiscard]] bool leave_part() {
    part_->view.require_undisturbed();
    const bool waits = options_.follow && part_->is_live;
    const std::uint64_t end_arrival = part_->end_arrival;
    part_.reset();
    // SQLite tells no other process of a commit.
    if (waits) return os::sleep_until(os::Clock::now() + os::tick, options_.stop);

    if (options_.follow) part_set_.find_new_parts();
    extent_.end_part = part_index_ + 1;
    if (part_index_ + 1 == part_set_.parts().size()) {
      extent_.time_max = infinity;
      if (options_.follow) filter_.require_matches(labels_of(part_set_.streams()), part_set_.name());
      return false;
    }
    ++part_index_;
    first_arrival_ += end_arrival;
    times_before_part_ = latest_times_;
    last_ids_.clear();
    stepped_to_ = 0;
    last_arrival_.reset();
    return true;
  }

  void describe(const Cursor& cursor) {
    const Part::Lane& lane = part_->lane_of(cursor);
    const std::optional<std::uint64_t> arrival = cursor.row().arrival;
    double time = cursor.time();
    if (const std::optional<double> earliest = part_->estimates.earliest; earliest && !cursor.knows_reception()) {
      // A stamp may be old, as that of a transform that never changes. It must not take the time line back.
      time = std::max({time, *earliest, item_.time});
    }
    if (options_.only_copies) {
      double& latest = latest_times_.try_emplace(lane.stream, time).first->second;
      latest = std::max(latest, time);
    }
    if (options_.follow) last_ids_[{lane.stream, lane.set_aside}] = cursor.id();
    item_ = {.key = {part_index_, lane.stream, lane.set_aside, cursor.id()},
             .row = &cursor.row(),
             .cursor = &cursor,
             .first_arrival = first_arrival_,
             .time = time,
             .elapsed = item_.elapsed,
             .starts_message = !arrival || std::exchange(last_arrival_, arrival) != arrival,
             .repeat = cursor.row().repeat,
             .writer = cursor.writer()};
    if (item_.repeat) return;  // It keeps the arrival time of its original, however long ago that was.
    for (auto step = part_->clock_steps.lower_bound(stepped_to_);
         arrival && step != part_->clock_steps.end() && step->first <= *arrival; ++step) {
      timeline_.note_step(to_microseconds(step->second));
      stepped_to_ = step->first + 1;
    }
    extent_.reached = item_.elapsed = timeline_.advance(to_microseconds(item_.time));
  }

  [[nodiscard]] bool admit() {
    if (item_.repeat && part_index_ > 0) {
      return options_.context.contains(item_.key) || (options_.only_copies && stands_for_original());
    }
    if (filter_.is_early(item_.elapsed)) {
      extent_.time_min = extent_.last_before[item_.key.stream] = item_.time;
      extent_.first_part = part_index_;
      item_.repeat = item_.starts_message = true;
      return options_.context.contains(item_.key);
    }
    if (!item_.repeat) {
      extent_.time_min = std::min(extent_.time_min, item_.time);
      extent_.time_max = std::max(extent_.time_max, item_.time);
    }
    ended_ = filter_.is_late(item_.elapsed);
    if (ended_) {
      for (const Cursor* cursor : part_->merge->waiting()) {
        double& first = extent_.first_after.try_emplace(part_->lane_of(*cursor).stream, cursor->time()).first->second;
        first = std::min(first, cursor->time());
      }
      return false;
    }
    extent_.length = item_.elapsed - filter_.start();
    return part_->lane_of(*cursor_).taken;
  }

  /// Of a later part's repeat: whether it is the only copy of a message that arrived within the window.
  [[nodiscard]] bool stands_for_original() const {
    const auto before = times_before_part_.find(item_.key.stream);
    if (!part_->lane_of(*cursor_).taken || (before != times_before_part_.end() && item_.time <= before->second)) {
      return false;
    }
    const os::Duration elapsed = Timeline(timeline_).advance(to_microseconds(item_.time));
    return !filter_.is_early(elapsed) && !filter_.is_late(elapsed);
  }

  void report_progress() {
    if (filter_.is_early(item_.elapsed)) {
      rows_ -= std::min<std::uint64_t>(rows_, 1);
    } else {
      ++walked_;
    }
    if (!options_.progress || os::coarse_now() < progress_due_) return;
    progress_due_ = os::coarse_now() + os::tick;
    const double of_rows = static_cast<double>(walked_) / static_cast<double>(std::max(rows_, walked_ + 1));
    options_.progress(std::max(of_rows, filter_.share_before(item_.elapsed)));
  }

  PartSet& part_set_;
  SelectionFilter filter_;
  ReaderOptions options_;

  std::unique_ptr<Part> part_;
  std::size_t part_index_ = 0;
  std::uint64_t first_arrival_ = 0;
  std::map<std::pair<std::size_t, bool>, std::int64_t> last_ids_;  ///< In this part, for following it.
  std::uint64_t stepped_to_ = 0;  ///< The clock's steps before this arrival number of the part are noted.
  /// The latest arrival time of each stream, by its place: so far, and before this part.
  std::map<std::size_t, double> latest_times_;
  std::map<std::size_t, double> times_before_part_;
  Cursor* cursor_ = nullptr;
  Item item_;
  std::optional<std::uint64_t> last_arrival_;
  Timeline timeline_;
  Extent extent_;
  bool ended_ = false;

  std::uint64_t rows_ = 0;  ///< From the window's start to the recording's end.
  std::uint64_t walked_ = 0;
  os::Time progress_due_;
};

}  // namespace

void require_payload(const FileView& view, Cursor& cursor) {
  view.undisturbed([&] {
    if (cursor.load_payload()) return cursor.compare_checksum();
    if (!cursor.stream().blobs_elsewhere) {
      throw view.damaged(fmt::format("row {} of {} has no payload", cursor.id(), cursor.row().stream));
    }
    throw Error(Errc::not_found, fmt::format("dimos keeps the payloads of {} outside {}; leave that stream out",
                                             os::printable(cursor.row().stream), view.database().name()));
  });
}

std::set<std::size_t> latched_places(PartSet& part_set) {
  std::set<std::size_t> places;
  for (const std::filesystem::path& part : part_set.parts()) {
    const FileView view(part);
    view.undisturbed([&] {
      const std::set<std::int64_t> latched = read_latched(view.database());
      for (const StoredStream& stream : view.streams()) {
        if (stream.id && latched.contains(*stream.id)) places.insert(part_set.place_of(view, stream));
      }
    });
  }
  return places;
}

std::unique_ptr<Reader> read_parts(PartSet& part_set, const Selection& selection, ReaderOptions options) {
  return std::make_unique<PartsReader>(part_set, selection, std::move(options));
}

}  // namespace reel::store

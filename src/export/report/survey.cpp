#include "export/report/survey.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/format.h>

#include "codec/decoder.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/schema/type_book.hpp"
#include "msg/sensors/image.hpp"
#include "msg/sensors/pose_reader.hpp"
#include "msg/sensors/stamp.hpp"
#include "msg/tf/tf_message.hpp"
#include "store/files/output_lock.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"
#include "store/read/command_streams.hpp"
#include "store/read/joined_report.hpp"
#include "store/read/reader.hpp"

namespace reel::replay {
namespace {

constexpr double brief_s = 0.1;  // A silence that scheduling alone can cause.
constexpr std::size_t gaps_max = 200;
constexpr std::uint64_t skew_samples = 150;
constexpr std::uint64_t path_samples = 1500;
constexpr std::uint64_t thumbnails_per_stream = 6;
constexpr std::size_t picture_streams_max = 24;

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

/// Whether the `index`th of `count` is among `samples` that are spread evenly from the first to the last.
bool is_sampled(std::uint64_t index, std::uint64_t count, std::uint64_t samples) {
  if (index >= count) return false;  // A recording that is being written has grown since it was counted.
  return index == 0 || index * (samples - 1) / (count - 1) != (index - 1) * (samples - 1) / (count - 1);
}

/// The times between a stream's messages, in classes a fifth apart.
class Rhythm {
 public:
  void add(double seconds) {
    ++classes_[static_cast<int>(std::ceil(4 * std::log2(std::max(seconds, 1e-6))))];
    ++count_;
  }

  /// By the longer ones of the usual times, since many drivers deliver in bursts.
  [[nodiscard]] std::optional<double> silence_max_s() const {
    if (count_ < 9 || quantile(0.9) > std::max(brief_s, 4 * quantile(0.5))) return std::nullopt;
    return std::max(3 * quantile(0.9), brief_s);
  }

 private:
  [[nodiscard]] double quantile(double share) const {
    auto left = static_cast<std::uint64_t>(share * static_cast<double>(count_ - 1));
    for (const auto& [step, count] : classes_) {
      if (left < count) return std::exp2(step / 4.0);
      left -= count;
    }
    return 0;
  }

  std::map<int, std::uint64_t> classes_;
  std::uint64_t count_ = 0;
};

/// What is needed of a stream only while it is surveyed.
struct Work {
  StreamSurvey result;
  Rhythm rhythm;
  const msg::Type* type = nullptr;
  std::optional<msg::PoseReader> own_pose;
  bool shows_pictures = false;
  bool stamped = false;
  std::uint64_t seen = 0;
  std::uint64_t before_tf = 0;  ///< Rows without a pose that beat the first tf by a moment.
  double last = 0;
  std::vector<Point> own_path;
  std::vector<Point> row_path;
};

double extent_of(const std::vector<Point>& path) {
  if (path.size() < 2) return 0;
  const auto [left, right] = std::ranges::minmax(path, {}, &Point::x);
  const auto [bottom, top] = std::ranges::minmax(path, {}, &Point::y);
  return std::hypot(right.x - left.x, top.y - bottom.y);
}

class Surveyor {
 public:
  Surveyor(const std::filesystem::path& input, const ExportOptions& options)
      : options_(options),
        filter_(options.select),
        part_set_(input),
        types_(options.types),
        decoder_(options.codecs, codec::Decoder::Jpeg::keep),
        survey_{.name = store::resolve(input).filename(), .parts = part_set_.parts().size()} {
    part_set_.require_matches(filter_);
  }

  Survey run() && {
    walk(0, [this](store::Reader&, const store::Item& item) { count(item); });
    survey_.report = store::report_of(part_set_.path());
    for (std::size_t i = 0; i < works_.size(); ++i) prepare(works_[i], part_set_.streams()[i]);
    for (const RunEvent& event : survey_.report.events) {
      // Those are findings, and have no place in time.
      if (event.kind == event_kind::unmet || event.kind == event_kind::met) continue;
      survey_.events.emplace_back(place_of(event.ts), event);
      // By the resume, which knows its length. A pause without one lasts to the end of its run.
      if (event.kind == event_kind::resume)
        pauses_.push_back({place_of(event.ts - event.value.value_or(0)), place_of(event.ts)});
      if (event.kind == event_kind::resume || event.kind == event_kind::pause)
        ends_paused_ = place_of(event.ts) >= survey_.duration_s;
    }
    walk(0.5, [this](store::Reader& reader, const store::Item& item) { sample(reader, item); });
    for (const std::filesystem::path& part : part_set_.parts()) read_losses(store::FileView(part));
    choose_trajectory();
    for (std::size_t i = 0; i < works_.size(); ++i) {
      const StreamReport& totals = works_[i].result.totals;
      if (totals.topic == msg::lcm_self_test_channel) continue;
      filter_.takes(part_set_.streams()[i].label()) ? survey_.streams.push_back(conclude(works_[i]))
                                                    : void(survey_.missing_elsewhere += totals.lost + totals.set_aside);
    }
    find_silences();
    return std::move(survey_);
  }

 private:
  /// All streams, so that the times are those that a cut or a play goes by.
  void walk(double done, const std::function<void(store::Reader&, const store::Item&)>& visit) {
    const auto progress = [&](double share) {
      if (options_.progress) options_.progress(done + share / 2);
    };
    store::Reader reader(part_set_, {}, {.set_aside = true, .stop = options_.stop, .progress = progress});
    while (const store::Item* item = reader.next()) {
      if (item->starts_message && !item->repeat) visit(reader, *item);
    }
    if (done == 0) works_.resize(part_set_.streams().size());
  }

  void count(const store::Item& item) {
    works_.resize(part_set_.streams().size());
    Work& work = works_[item.key.stream];
    const double now = os::to_seconds(item.elapsed);
    Interval& heard = work.result.heard;
    work.result.messages++ == 0 ? void(heard.begin = now) : work.rhythm.add(now - heard.end);
    heard.end = survey_.duration_s = now;
    survey_.start_ts = item.time - now;
    // Where the wall clock and the time line part ways.
    if (clocks_.empty() || (std::abs(survey_.start_ts - clocks_.back().lead) > 1 && clocks_.size() < columns)) {
      clocks_.push_back({survey_.start_ts, {now, now}});
    }
    clocks_.back().valid.end = now;
  }

  void prepare(Work& work, const store::PartSetStream& stream) {
    const auto& reported = survey_.report.streams;
    const auto same =
        std::ranges::find_if(reported, [&](const auto& one) { return store::is_same_stream(one, stream.about); });
    StreamSurvey& result = work.result;
    result.totals = same != reported.end() ? *same : stream.about;
    if (stream.about.type == msg::tf_type && result.messages > 0) {
      first_tf_ = std::min(first_tf_.value_or(INFINITY), result.heard.begin);
    }
    result.silence_max_s = work.rhythm.silence_max_s();
    if (const auto expected = result.totals.expected_rate_hz; expected && !result.silence_max_s) {
      result.silence_max_s = std::max(3 / *expected, brief_s);
    }
    constexpr std::uint64_t per_stretch = 10;  // Fewer would show rounding as a wavering rate.
    const bool is_sparse = result.messages < 4 * per_stretch;
    result.counts.resize(is_sparse ? columns : std::min<std::uint64_t>(result.messages / per_stretch, columns));
    if (!filter_.takes(stream.label()) || !decoder_.knows(stream.about.codec)) return;
    work.type = types_.find(stream.about.type, stream.schema);
    if (work.type != nullptr && !store::looks_like_command(stream.label()))
      work.own_pose = msg::PoseReader::of(*work.type);
    work.shows_pictures = msg::is_picture_type(stream.about.type) && picture_streams_++ < picture_streams_max;
  }

  [[nodiscard]] std::size_t column_of(double time, std::size_t count) const {
    const double share = survey_.duration_s > 0 ? std::clamp(time / survey_.duration_s, 0.0, 1.0) : 0;
    return std::min(static_cast<std::size_t>(share * static_cast<double>(count)), count - 1);
  }

  void sample(store::Reader& reader, const store::Item& item) {
    if (item.key.stream >= works_.size()) return;
    Work& work = works_[item.key.stream];
    StreamSurvey& result = work.result;
    const std::uint64_t index = work.seen++;
    if (index >= result.messages) return;
    const Row& row = item.cursor->row();
    const double now = os::to_seconds(item.elapsed);
    ++result.counts[column_of(now, result.counts.size())];
    if (index > 0 && listened_s({work.last, now}) > result.silence_max_s.value_or(INFINITY))
      add_gap(result, {work.last, now});
    work.last = now;
    if (!row.pose && row.set_aside.empty() && first_tf_ && now <= *first_tf_ &&
        *first_tf_ - now <= store::pose_head_start_s) {
      ++work.before_tf;
    }
    if (!row.set_aside.empty()) add_misses(result.misses, row.set_aside, true, 1, {now, now});

    const bool for_path = is_sampled(index, result.messages, path_samples);
    const bool for_picture = work.shows_pictures && is_sampled(index, result.messages, thumbnails_per_stream);
    const bool for_skew = is_sampled(index, result.messages, skew_samples);
    if (for_path && row.pose && msg::is_finite(*row.pose)) work.row_path.push_back({row.pose->x, row.pose->y});
    if (work.type != nullptr && (index == 0 || for_picture || (for_path && work.own_pose))) {
      look_inside(work, reader, item, for_picture);
    }
    // Without a stamp, a row's time is its arrival.
    if (for_skew && work.stamped && item.cursor->knows_reception() && row.ts != row.reception_ts &&
        std::isfinite(row.ts - row.reception_ts)) {
      result.skew.push_back({now, row.ts - row.reception_ts});
    }
  }

  void look_inside(Work& work, store::Reader& reader, const store::Item& item, bool for_picture) {
    try {
      const Row row = reader.load();
      if (row.damaged) {
        throw Error(Errc::damaged, fmt::format("row {} of {} does not match its checksum", item.key.id, row.stream));
      }
      const ByteView message = decoder_.decode(row.stream, row.codec, row.payload);
      // reel's own rows tell by their two times. dimos times a row without a stamp by when it wrote it.
      work.stamped = work.stamped || !row.topic.empty() || msg::read_stamp(*work.type, message).ts;
      const std::optional<Pose> pose = work.own_pose ? work.own_pose->read(message) : std::nullopt;
      if (pose && msg::is_finite(*pose)) work.own_path.push_back({pose->x, pose->y});
      if (!for_picture) return;
      work.result.thumbnails.push_back(make_thumbnail(row.type, message));
      work.result.thumbnails.back().time = os::to_seconds(item.elapsed);
    } catch (const Error& error) {
      if (error.code() != Errc::damaged && error.code() != Errc::not_found) throw;
      if (error.code() == Errc::damaged && survey_.damage.size() < 5) survey_.damage.emplace_back(error.what());
    }
  }

  /// How much of `interval` the recorder was not paused for.
  [[nodiscard]] double listened_s(Interval interval) const {
    double seconds = interval.length();
    for (auto pause = std::ranges::upper_bound(pauses_, interval.begin, {}, &Interval::end);
         pause != pauses_.end() && pause->begin < interval.end; ++pause) {
      seconds -= std::min(pause->end, interval.end) - std::max(pause->begin, interval.begin);
    }
    return seconds;
  }

  static void add_gap(StreamSurvey& stream, Interval gap) {
    ++stream.gap_count;
    stream.gaps.push_back(gap);
    if (stream.gaps.size() > gaps_max) stream.gaps.erase(std::ranges::min_element(stream.gaps, {}, &Interval::length));
  }

  void add_misses(std::vector<Misses>& all, std::string_view cause, bool set_aside, std::optional<std::uint64_t> count,
                  Interval when) const {
    auto same =
        std::ranges::find_if(all, [&](const Misses& one) { return one.cause == cause && one.set_aside == set_aside; });
    if (same == all.end()) {
      same = all.insert(same, {std::string(cause), set_aside, 0, false, when, std::vector<bool>(columns)});
    }
    same->count += count.value_or(0);
    same->uncounted = same->uncounted || !count;
    same->when = {std::min(same->when.begin, when.begin), std::max(same->when.end, when.end)};
    for (std::size_t i = column_of(when.begin, columns); i <= column_of(when.end, columns); ++i) same->marked[i] = true;
  }

  /// The ledger has only the wall clock's time, so this goes by the setting of that clock which fits best.
  [[nodiscard]] double place_of(double ts) const {
    double place = 0;
    for (double miss = INFINITY; const Clock& clock : clocks_) {
      const double inside = std::clamp(ts - clock.lead, clock.valid.begin, clock.valid.end);
      if (!(std::abs(ts - clock.lead - inside) < miss)) continue;
      miss = std::abs(ts - clock.lead - inside);
      place = inside;
    }
    return place;
  }

  void read_losses(const store::FileView& view) {
    if (!view.has_ledger()) return;
    std::map<std::int64_t, std::vector<Misses>*> targets{{0, &survey_.unattributed}};
    for (const store::StoredStream& stream : view.streams()) {
      const std::size_t place = part_set_.place_of(view, stream);
      if (stream.id && place < works_.size()) targets[*stream.id] = &works_[place].result.misses;
    }
    view.each_loss([&](const store::StoredLoss& loss) {
      const auto target = targets.find(loss.stream);
      if (target == targets.end()) return;
      const auto [begin, end] = std::minmax({place_of(loss.first_ts), place_of(loss.last_ts)});
      add_misses(*target->second, loss.cause, false, loss.count, {begin, end});
    });
  }

  /// Odometry if there is any, else the poses that move furthest.
  void choose_trajectory() {
    std::pair best(false, -1.0);
    for (std::size_t i = 0; i < works_.size(); ++i) {
      const StreamReport& about = works_[i].result.totals;
      for (const bool own : {false, true}) {
        const std::vector<Point>& path = own ? works_[i].own_path : works_[i].row_path;
        const bool is_odometry = own && about.type == "nav_msgs.Odometry";
        // A few poses in messages are more likely goals or detections than the robot's way, and tf mixes its edges.
        if (path.size() < (own && !is_odometry ? 10U : 2U) || (own && about.type.ends_with("TFMessage"))) continue;
        const std::pair rank(is_odometry, extent_of(path));
        if (!filter_.takes(part_set_.streams()[i].label()) || !std::isfinite(rank.second) || rank <= best) continue;
        best = rank;
        survey_.trajectory = {fmt::format("the poses {} {}", own ? "in the messages of" : "stored with", about.name),
                              path};
      }
    }
  }

  /// Publishers are stopped one after another.
  static double tolerated_s(const StreamSurvey& stream) {
    return std::max(stream.silence_max_s.value_or(INFINITY), 2.0);
  }

  StreamSurvey conclude(Work& work) const {
    StreamSurvey& result = work.result;
    // Drivers take their time to start.
    result.listened_s = listened_s(result.heard);
    if (listened_s({0, result.heard.begin}) > std::max({tolerated_s(result), 5.0, survey_.duration_s / 10})) {
      result.initial_silence = {0, result.heard.begin};
    }
    if (result.messages > 0 && listened_s({result.heard.end, survey_.duration_s}) > tolerated_s(result)) {
      result.final_silence = {result.heard.end, survey_.duration_s};
    }
    const StreamReport& totals = result.totals;
    if (first_tf_ && 2 * totals.poses_missing > totals.count + work.before_tf) {
      const RunEvent excuse = store::poses_optional(totals.name);
      const auto excuses = [&](const RunEvent& event) {
        return event.kind == excuse.kind && event.text == excuse.text;
      };
      if (std::ranges::none_of(survey_.report.events, excuses)) result.poses_lacking = totals.poses_missing;
    }
    return std::move(result);
  }

  /// Those of all streams at once, which the time line does not show.
  void find_silences() {
    const double pause_max_s = os::to_seconds(store::Timeline::pause_max);
    for (std::size_t i = 1; i < clocks_.size(); ++i) {
      const double jump = clocks_[i].lead - clocks_[i - 1].lead;
      const auto explains = [&](const RunEvent& event) {
        return (event.kind == event_kind::clock_step || event.kind == event_kind::resume) &&
               event.value > jump - pause_max_s;
      };
      if (jump > pause_max_s && std::ranges::none_of(survey_.report.events, explains)) {
        survey_.jumps.emplace_back(clocks_[i].valid.begin, jump);
      }
    }
    const store::FileView last(part_set_.parts().back());
    if (!last.has_ledger() || ends_paused_) return;
    sqlite::Statement end(last.database(), "SELECT start_ts + duration_s FROM _reel_runs ORDER BY id DESC");
    if (!end.next()) return;
    // The monotonic clock bounds what a step of the wall clock can make of it.
    const double quiet_s = std::min(end.real(0) - survey_.start_ts, survey_.report.duration_s) - survey_.duration_s;
    const auto is_missed = [&](const StreamSurvey& one) { return !one.final_silence && quiet_s > tolerated_s(one); };
    if (std::ranges::any_of(survey_.streams, is_missed)) survey_.quiet_end_s = quiet_s;
  }

  /// One setting of the wall clock.
  struct Clock {
    double lead = 0;  ///< Over the time line.
    Interval valid;
  };

  const ExportOptions& options_;
  store::SelectionFilter filter_;
  store::PartSet part_set_;
  msg::TypeBook types_;
  codec::Decoder decoder_;
  Survey survey_;
  std::deque<Work> works_;  ///< One for each of the archive's streams.
  std::vector<Clock> clocks_;
  std::vector<Interval> pauses_;
  std::optional<double> first_tf_;  ///< When it arrived.
  bool ends_paused_ = false;        ///< A pause explains the time after the last message.
  std::size_t picture_streams_ = 0;
};

}  // namespace

double StreamSurvey::median_skew() const {
  std::vector<double> values;
  values.reserve(skew.size());
  for (const Point& sample : skew) values.push_back(sample.y);
  return median(std::move(values));
}

double Survey::usual_skew() const {
  std::vector<double> values;
  for (const StreamSurvey& stream : streams) {
    if (!stream.skew.empty()) values.push_back(stream.median_skew());
  }
  // Between two, the recorder's own clock decides.
  if (values.size() % 2 == 0) values.push_back(0);
  return median(std::move(values));
}

Survey survey(const std::filesystem::path& input, const ExportOptions& options) {
  return Surveyor(input, options).run();
}

}  // namespace reel::replay

// When each stream was heard, was silent and lost messages.

#include "export/report/survey.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "export/report/sampler.hpp"
#include "export/report/skew.hpp"
#include "input/times/clock_map.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/sensors/sensor_types.hpp"
#include "store/files/output_lock.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"
#include "store/read/command_streams.hpp"
#include "store/read/joined_report.hpp"

namespace reel::exports {
namespace {

constexpr double brief_s = 0.1;  // A silence that scheduling alone can cause.
constexpr std::size_t gaps_max = 200;

std::string name_of(const std::filesystem::path& input) {
  const std::filesystem::path path = store::resolve(input);
  return (path.has_filename() && path.filename() != "metadata.yaml" ? path : path.parent_path()).filename();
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
  std::uint64_t seen = 0;
  std::uint64_t before_tf = 0;  ///< Rows without a pose that beat the first tf by a moment.
  double last = 0;
};

class Surveyor {
 public:
  Surveyor(input::Input& input, const ExportOptions& options)
      : options_(options),
        filter_(options.select),
        input_(input),
        sampler_(input, options),
        survey_{.name = name_of(input.path()), .is_ros = input.is_ros()} {
    input.require_matches(filter_);
  }

  Survey run() && {
    walk(0, [this](input::Reader&, const store::Item& item) { count(item); });
    survey_.report = input_.report();
    for (std::size_t i = 0; i < works_.size(); ++i) prepare(i);
    for (const RunEvent& event : survey_.report.events) {
      // Those are findings, and have no place in time.
      if (event.kind == event_kind::unmet || event.kind == event_kind::met) continue;
      survey_.events.emplace_back(clocks_.place_of(event.ts), event);
      // By the resume, which knows its length. A pause without one lasts to the end of its run.
      if (event.kind == event_kind::resume)
        pauses_.push_back({clocks_.place_of(event.ts - event.value.value_or(0)), clocks_.place_of(event.ts)});
      if (event.kind == event_kind::resume || event.kind == event_kind::pause)
        ends_paused_ = clocks_.place_of(event.ts) >= survey_.duration_s;
    }
    walk(0.5, [this](input::Reader& reader, const store::Item& item) { place_in_time(reader, item); });
    input_.each_loss([this](const input::Loss& loss) { add_loss(loss); });
    survey_.notices = input_.notices();
    sampler_.finish(survey_);
    for (std::size_t i = 0; i < works_.size(); ++i) {
      const StreamReport& totals = works_[i].result.totals;
      if (totals.topic == msg::lcm_self_test_channel) continue;
      filter_.takes(input_.streams()[i].label()) ? survey_.streams.push_back(conclude(works_[i]))
                                                 : void(survey_.missing_elsewhere += totals.lost + totals.set_aside);
    }
    compare_clocks(survey_.streams, survey_.duration_s);
    find_silences();
    return std::move(survey_);
  }

 private:
  /// All streams, so that the times are those that a cut or a play goes by.
  void walk(double done, const std::function<void(input::Reader&, const store::Item&)>& visit) {
    const auto progress = [&](double share) {
      if (options_.progress) options_.progress(done + share / 2);
    };
    const auto reader = input_.read({}, {.set_aside = true, .stop = options_.stop, .progress = progress});
    while (const store::Item* item = reader->next()) {
      if (item->starts_message && !item->repeat) visit(*reader, *item);
    }
    if (done == 0) works_.resize(input_.streams().size());
  }

  void count(const store::Item& item) {
    works_.resize(input_.streams().size());
    Work& work = works_[item.key.stream];
    const double now = os::to_seconds(item.elapsed);
    Interval& heard = work.result.heard;
    work.result.messages++ == 0 ? void(heard.begin = now) : work.rhythm.add(now - heard.end);
    heard.end = survey_.duration_s = now;
    survey_.start_ts = item.time - now;
    clocks_.add(item.time, now, item.first_arrival + item.row->arrival.value_or(0));
  }

  void prepare(std::size_t place) {
    Work& work = works_[place];
    const input::Stream& stream = input_.streams()[place];
    const auto& reported = survey_.report.streams;
    const auto same =
        std::ranges::find_if(reported, [&](const auto& one) { return store::is_same_stream(one, stream.about); });
    StreamSurvey& result = work.result;
    result.totals = same != reported.end() ? *same : stream.about;
    const msg::MessageType& type = input_.type_of(place);
    if (type.is_tf() && result.messages > 0) first_tf_ = std::min(first_tf_.value_or(INFINITY), result.heard.begin);
    const bool is_static = type.is_tf() && hold_of(input_, place) == msg::Hold::for_ever;
    const bool drives = type.is_command() || (type.may_be_command() && store::is_surely_command(stream.label()));
    const bool keeps_house = type.is_ros() && msg::is_ros_housekeeping(stream.about.topic);
    result.is_occasional = is_static || keeps_house || (type.is_ros() && drives);
    // A bag lists every topic that a node offered, and most offer some that they never use.
    result.may_be_empty =
        !result.totals.expected_rate_hz && (result.is_occasional || (type.is_ros() && !msg::is_measurement(type)));
    // A bag has the time at which its recorder subscribed, however long before a latched message was sent. A node's
    // log goes by the wall clock, also in a simulation.
    result.has_odd_stamps = is_static || keeps_house || (type.is_ros() && input_.is_latched(place));
    if (!result.is_occasional) result.silence_max_s = work.rhythm.silence_max_s();
    if (const auto expected = result.totals.expected_rate_hz; expected && !result.silence_max_s) {
      result.silence_max_s = std::max(3 / *expected, brief_s);
    }
    constexpr std::uint64_t per_stretch = 10;  // Fewer would show rounding as a wavering rate.
    const bool is_sparse = result.messages < 4 * per_stretch;
    result.counts.resize(is_sparse ? columns : std::min<std::uint64_t>(result.messages / per_stretch, columns));
    if (filter_.takes(stream.label())) sampler_.add_stream(place);
  }

  [[nodiscard]] std::size_t column_of(double time, std::size_t count) const {
    const double share = survey_.duration_s > 0 ? std::clamp(time / survey_.duration_s, 0.0, 1.0) : 0;
    return std::min(static_cast<std::size_t>(share * static_cast<double>(count)), count - 1);
  }

  void place_in_time(input::Reader& reader, const store::Item& item) {
    if (item.key.stream >= works_.size()) return;
    Work& work = works_[item.key.stream];
    StreamSurvey& result = work.result;
    const std::uint64_t index = work.seen++;
    if (index >= result.messages) return;  // A recording that is being written has grown since it was counted.
    const Row& row = *item.row;
    const double now = os::to_seconds(item.elapsed);
    ++result.counts[column_of(now, result.counts.size())];
    if (index > 0 && listened_s({work.last, now}) > result.silence_max_s.value_or(INFINITY)) {
      result.gaps.push_back({work.last, now});
      if (++result.gap_count > gaps_max)
        result.gaps.erase(std::ranges::min_element(result.gaps, {}, &Interval::length));
    }
    work.last = now;
    if (!row.pose && row.set_aside.empty() && first_tf_ && now <= *first_tf_ &&
        *first_tf_ - now <= store::pose_head_start_s) {
      ++work.before_tf;
    }
    if (!row.set_aside.empty()) add_misses(result.misses, row.set_aside, true, 1, {now, now});
    sampler_.sample(reader, item, index, result);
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

  void add_loss(const input::Loss& loss) {
    if (loss.stream && *loss.stream >= works_.size()) return;
    const auto [begin, end] = std::minmax({clocks_.place_of(loss.first_ts), clocks_.place_of(loss.last_ts)});
    add_misses(loss.stream ? works_[*loss.stream].result.misses : survey_.unattributed, loss.cause, false, loss.count,
               {begin, end});
  }

  /// Publishers are stopped one after another.
  static double tolerated_s(const StreamSurvey& stream) {
    return std::max(stream.silence_max_s.value_or(INFINITY), 2.0);
  }

  StreamSurvey conclude(Work& work) const {
    StreamSurvey& result = work.result;
    result.listened_s = listened_s(result.heard);
    // Drivers take their time to start.
    if (listened_s({0, result.heard.begin}) > std::max({tolerated_s(result), 5.0, survey_.duration_s / 10})) {
      result.initial_silence = {0, result.heard.begin};
    }
    if (result.messages > 0 && listened_s({result.heard.end, survey_.duration_s}) > tolerated_s(result)) {
      result.final_silence = {result.heard.end, survey_.duration_s};
    }
    const StreamReport& totals = result.totals;
    const bool needs_poses = first_tf_ && !result.is_occasional && !result.has_odd_stamps;
    if (needs_poses && 2 * totals.poses_missing > totals.count + work.before_tf) {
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
    const std::vector<input::ClockMap::Stretch>& stretches = clocks_.stretches();
    for (std::size_t i = 1; i < stretches.size(); ++i) {
      const double jump = stretches[i].lead - stretches[i - 1].lead;
      const auto explains = [&](const RunEvent& event) {
        return (event.kind == event_kind::clock_step || event.kind == event_kind::resume) &&
               event.value > jump - pause_max_s;
      };
      if (jump > pause_max_s && std::ranges::none_of(survey_.report.events, explains)) {
        survey_.jumps.emplace_back(stretches[i].begin, jump);
      }
    }
    const std::optional<double> end = input_.end_time();
    if (!end || ends_paused_) return;
    // The monotonic clock bounds what a step of the wall clock can make of it.
    const double quiet_s = std::min(*end - survey_.start_ts, survey_.report.duration_s) - survey_.duration_s;
    const auto is_missed = [&](const StreamSurvey& one) { return !one.final_silence && quiet_s > tolerated_s(one); };
    if (std::ranges::any_of(survey_.streams, is_missed)) survey_.quiet_end_s = quiet_s;
  }

  const ExportOptions& options_;
  store::SelectionFilter filter_;
  input::Input& input_;
  Sampler sampler_;
  Survey survey_;
  std::deque<Work> works_;  ///< One for each of the input's streams.
  input::ClockMap clocks_;
  std::vector<Interval> pauses_;
  std::optional<double> first_tf_;  ///< When it arrived.
  bool ends_paused_ = false;        ///< A pause explains the time after the last message.
};

}  // namespace

Survey survey(input::Input& input, const ExportOptions& options) { return Surveyor(input, options).run(); }

}  // namespace reel::exports

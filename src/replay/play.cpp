#include "reel/play.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "input/playlist.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "replay/choices.hpp"
#include "replay/log.hpp"
#include "replay/pacer.hpp"
#include "replay/restamper.hpp"
#include "replay/router.hpp"
#include "replay/sim_clock.hpp"
#include "transport/ros2/qos.hpp"
#include "transport/table.hpp"

namespace reel {
namespace replay {
namespace {

class Player {
 public:
  Player(input::Input& input, input::Playlist& playlist, const PlayOptions& options)
      : input_(input),
        playlist_(playlist),
        options_(options),
        control_(options.control ? options.control : std::make_shared<PlayControl>()),
        pacer_(*control_, options.speed, options.stop,
               [this](const std::string& stream) { router_.require_played(stream); }),
        sink_(transport::entry_of(options.to)
                  .open_sink({options.lcm, options.zenoh, options.ros2, options.speed == 0, options.stop})),
        router_(input, playlist, *sink_, options, report_) {
    tell_notices();
    if (options.clock) open_clock();
    tell_idle_overrides();
    if (options.speed == 0 && !sink_->has_backpressure()) {
      warn("LCM cannot tell how fast its subscribers are, so at speed 0 they may lose messages");
    }
    warn(sink_->settle(options.stop));
  }

  PlayReport run() {
    const os::Time start = os::Clock::now();
    for (bool is_whole_lap = true;;) {
      const bool has_sent = play_lap();
      const bool starts_over = options_.loop && (has_sent || !is_whole_lap) && !fails_of_damage();
      if (!starts_over) pacer_.wait_at_end();
      const std::optional<os::Duration> place = pacer_.take_seek();
      if (options_.stop.stop_requested() || !(place || starts_over)) break;
      tell_notices();
      is_whole_lap = !place;
      playlist_.seek(place.value_or(os::Duration(0)));
      restamper_.jump();
    }
    report_.duration = os::Clock::now() - start;
    report_.stopped = options_.stop.stop_requested() && (options_.loop || !ended_);
    tell_notices();
    report_.input_damaged = input_.is_damaged();
    warn(sink_->finish());
    if (fails_of_damage() && !report_.stopped) {
      throw Error(Errc::damaged, fmt::format("{} is damaged or cut short, so only its whole messages were played; "
                                             "`reel verify` lists the damage, and PlayOptions::accept_damage allows it",
                                             input_.name()));
    }
    if (!any_cue_ && !report_.stopped) throw playlist_.nothing_selected();
    return report_;
  }

 private:
  void warn(std::string_view text) const { log(options_, LogLevel::warning, text); }

  [[nodiscard]] bool fails_of_damage() { return !options_.accept_damage && input_.is_damaged(); }

  /// Those that are new, since some damage shows only to a reader.
  void tell_notices() {
    for (const std::string& notice : input_.notices()) {
      // A sentence's advice moves on to the last of its kind.
      if (told_.insert(notice.substr(0, notice.rfind("; "))).second) warn(notice);
    }
  }

  void open_clock() {
    // A run that recorded a clock has its stamps in that time, and not in the recorder's.
    if (router_.topics().contains(std::string(SimClock::topic))) {
      return warn(
          "--clock adds nothing, because the recording's own /clock is played; for the times of arrival instead, "
          "add --exclude /clock");
    }
    clock_.emplace(*sink_);
  }

  void tell_idle_overrides() const {
    using transport::ros2::override_for;
    std::set<const QosOverride*> used;
    for (const std::string& topic : router_.topics()) used.insert(override_for(options_.ros2, topic));
    if (clock_) used.insert(override_for(options_.ros2, SimClock::topic));
    for (const QosOverride& each : options_.ros2.qos) {
      if (used.contains(&each)) continue;
      warn(fmt::format("--ros2-qos {} has no effect, because it is the first match of no topic that is played to ROS 2",
                       os::printable(each.pattern)));
    }
  }

  /// Plays to the end, a seek or a stop. Gives whether it sent anything.
  bool play_lap() {
    const os::Duration start = line_;
    std::optional<os::Duration> last;
    std::int64_t sent = 0;
    std::optional<input::Cue> cue;
    while ((cue = playlist_.next())) {
      any_cue_ = true;
      std::optional<Router::Outgoing> out = router_.route(*cue);  // Ahead of its time, since decoding takes some.
      if (!out) continue;
      pass_silence(last.value_or(cue->elapsed), cue->elapsed);
      last = cue->elapsed;
      if (!wait_for_turn(*cue) || !wait_for_room(out->port)) break;
      if (send(*cue, *out)) ++sent;
    }
    ended_ = !cue && !options_.stop.stop_requested();
    if (clock_ && !options_.stop.stop_requested()) clock_->end_lap();
    // The next lap follows as another message would have. One that takes no time must not become a flood.
    line_ += line_ > start && sent > 1 ? (line_ - start) / (sent - 1) : std::chrono::seconds(1);
    return sent > 0;
  }

  /// Moves the play's own line on, from one message to the next.
  void pass_silence(os::Duration from, os::Duration to) {
    const os::Duration played = std::min(to - from, options_.silence_max.value_or(os::Duration::max()));
    line_ += played;
    if (played < to - from) restamper_.jump();
    // A slow stream has one after each message, so only those that stand out are named.
    if (pacer_.speed() == 0 || os::to_seconds(played) / pacer_.speed() < silence_worth_naming_s_ || played < to - from)
      return;
    silence_worth_naming_s_ = 2 * os::to_seconds(played) / pacer_.speed();
    log(options_, LogLevel::info,
        fmt::format("a silence of {} follows at {}; --skip-silence shortens such silences", os::format_duration(played),
                    os::format_duration(from)));
  }

  /// False on a seek or a stop.
  bool wait_for_turn(const input::Cue& cue) {
    const Pacer::Message next{line_, cue.elapsed, playlist_.tracks()[cue.track].label()};
    for (;;) {
      const Pacer::Turn turn = pacer_.wait(next, clock_ ? clock_->next_tick() : os::Time::max());
      if (turn == Pacer::Turn::due && clock_) clock_->pass({line_, cue.time}, pacer_.speed());
      if (turn != Pacer::Turn::not_yet || !clock_) return turn == Pacer::Turn::due;
      clock_->tick(pacer_.reached(line_), {line_, cue.time});
    }
  }

  bool wait_for_room(transport::Port& port) const {
    while (pacer_.speed() == 0 && !port.wait_for_room(os::tick)) {
      if (options_.stop.stop_requested()) return false;
    }
    return true;
  }

  bool send(const input::Cue& cue, Router::Outgoing& out) {
    const input::Track& track = playlist_.tracks()[cue.track];
    if (options_.restamp) restamp(cue, track, out);
    try {
      out.port.send(out.message);
    } catch (const transport::UnfitTopic& error) {
      router_.skip_message(cue, error.what());
      return false;
    }
    ++report_.published;
    report_.bytes += out.message.size();
    pacer_.note_sent([&] {
      return Sent{track.name,
                  track.topic,
                  track.type.name(),
                  track.type.definition(),
                  track.type.stamp(out.source).ts.value_or(std::chrono::duration<double>(cue.time).count()),
                  Bytes(out.source.begin(), out.source.end())};
    });
    return true;
  }

  void restamp(const input::Cue& cue, const input::Track& track, Router::Outgoing& out) {
    if (pacer_.take_break()) restamper_.jump();
    const os::Duration now = std::chrono::system_clock::now().time_since_epoch();
    router_.replace(cue, out, restamper_.apply(cue, track.type, out.source, now));
    if (unstamped_.contains(cue.track) || track.type.fields(out.source).bytes()) return;
    unstamped_.insert(cue.track);
    warn(
        fmt::format("--restamp leaves messages of {} as they are, because reel cannot read their fields; if they are "
                    "LCM or CDR, give their definition with --types",
                    os::printable(track.name)));
  }

  input::Input& input_;
  input::Playlist& playlist_;
  const PlayOptions& options_;
  PlayReport report_;
  std::shared_ptr<PlayControl> control_;
  Pacer pacer_;
  std::unique_ptr<transport::Sink> sink_;
  Router router_;
  std::optional<SimClock> clock_;
  Restamper restamper_;
  std::set<std::size_t> unstamped_;  ///< The tracks that have been named as such.
  os::Duration line_{0};             ///< The time of the latest message, on the play's own line.
  double silence_worth_naming_s_ = 5;
  bool any_cue_ = false;
  bool ended_ = false;
  std::set<std::string> told_;
};

}  // namespace
}  // namespace replay

PlayReport play(const std::filesystem::path& file, const PlayOptions& options) {
  replay::check_options(options);
  const auto input = input::open(file, {.types = options.types, .stop = options.stop});
  input::Playlist playlist(
      *input, {.select = options.select,
               .jpeg = options.decode_jpeg ? codec::Decoder::Jpeg::expand : codec::Decoder::Jpeg::for_subscribers,
               .codecs = options.codecs,
               .stop = options.stop,
               .measure = true});
  if (options.stop.stop_requested()) return {.stopped = true};
  replay::check_choices(*input, playlist, options);
  if (const auto notice = input->shortfall_notice(input->ledger())) replay::log(options, LogLevel::warning, *notice);
  return replay::Player(*input, playlist, options).run();
}

}  // namespace reel

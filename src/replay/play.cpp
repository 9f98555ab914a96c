#include "reel/play.hpp"

#include <optional>
#include <set>

#include <fmt/format.h>

#include "input/playlist.hpp"
#include "os/error.hpp"
#include "replay/choices.hpp"
#include "replay/log.hpp"
#include "replay/pacer.hpp"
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
        pacer_(*control_, options.speed, options.stop),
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
    while (play_lap() && options_.loop) {
      if (fails_of_damage()) break;
      tell_notices();
      playlist_.rewind();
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
    clock_.emplace(*sink_, options_.speed);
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

  /// Whether it sent anything, and was not stopped.
  bool play_lap() {
    std::optional<os::Duration> first;
    os::Duration length{0};
    std::int64_t sent = 0;
    while (const std::optional<input::Cue> cue = playlist_.next()) {
      any_cue_ = true;
      const std::optional<Router::Outgoing> out = router_.route(*cue);  // Ahead of its time, since decoding takes some.
      if (!out) continue;
      if (!first) first = cue->elapsed;
      length = cue->elapsed - *first;
      if (!wait_for_turn(lap_start_ + length, *cue) || !wait_for_room(out->port)) return false;
      try {
        out->port.send(out->message);
      } catch (const transport::UnfitTopic& error) {
        router_.skip_message(*cue, error.what());
        continue;
      }
      ++report_.published;
      report_.bytes += out->message.size();
      ++sent;
    }
    if (clock_) clock_->end_lap();
    // The next lap follows as another message would have. One that takes no time must not become a flood.
    lap_start_ += length.count() > 0 && sent > 1 ? length + length / (sent - 1) : std::chrono::seconds(1);
    ended_ = !options_.stop.stop_requested();
    return sent > 0 && ended_;
  }

  /// `time` is on the play's own line. False on a stop.
  bool wait_for_turn(os::Duration time, const input::Cue& cue) {
    for (;;) {
      const Pacer::Turn turn = pacer_.wait(time, cue.elapsed, clock_ ? clock_->next_tick() : os::Time::max());
      if (turn == Pacer::Turn::stopped || !clock_) return turn == Pacer::Turn::due;
      if (turn == Pacer::Turn::due) break;
      clock_->tick(pacer_.reached(time), {time, cue.time});
    }
    clock_->pass({time, cue.time});
    return true;
  }

  bool wait_for_room(transport::Port& port) const {
    while (options_.speed == 0 && !port.wait_for_room(os::tick)) {
      if (options_.stop.stop_requested()) return false;
    }
    return true;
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
  os::Duration lap_start_{0};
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

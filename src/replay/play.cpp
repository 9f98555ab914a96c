#include "reel/play.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <condition_variable>
#include <set>

#include <fmt/format.h>

#include "input/playlist.hpp"
#include "msg/lcm/wire.hpp"
#include "os/error.hpp"
#include "os/wait/mutex.hpp"
#include "store/read/command_streams.hpp"
#include "transport/table.hpp"

namespace reel {

struct PlayControl::Impl {
  void change(bool pause, std::uint64_t more_steps) {
    const os::Lock lock(mutex);
    paused = pause;
    steps = pause ? steps + more_steps : 0;
    changed.notify_all();
  }

  os::Mutex mutex;
  std::condition_variable_any changed;
  bool paused REEL_GUARDED_BY(mutex) = false;
  std::uint64_t steps REEL_GUARDED_BY(mutex) = 0;
  os::Duration position REEL_GUARDED_BY(mutex){0};
};

PlayControl::PlayControl() : impl_(std::make_unique<Impl>()) {}

PlayControl::~PlayControl() = default;

void PlayControl::pause() { impl_->change(true, 0); }

void PlayControl::resume() { impl_->change(false, 0); }

void PlayControl::step() { impl_->change(true, 1); }

bool PlayControl::paused() const {
  const os::Lock lock(impl_->mutex);
  return impl_->paused;
}

std::chrono::nanoseconds PlayControl::position() const {
  const os::Lock lock(impl_->mutex);
  return impl_->position;
}

namespace replay {

/// Holds each message of a play until it is due, or its control lets it go. Use from the play's thread.
class Pacer {
 public:
  /// `control` must outlive it. At `speed` 0 every message is due.
  Pacer(PlayControl& control, double speed, std::stop_token stop)
      : control_(control), speed_(speed), stop_(std::move(stop)) {}

  /// Waits for the message that is at `time` on the play's own line, and at `position` in the file. False on a stop.
  [[nodiscard]] bool wait(os::Duration time, os::Duration position) {
    PlayControl::Impl& control = *control_.impl_;
    os::Lock lock(control.mutex);
    if (!anchor_) anchor_ = {os::Clock::now(), time};
    while (!stop_.stop_requested()) {
      if (control.steps > 0) {
        --control.steps;
        anchor_ = {os::Clock::now(), time};
        break;
      }
      if (control.paused) {
        const os::Time since = os::Clock::now();
        control.changed.wait(lock, stop_,
                             [&]() REEL_REQUIRES(control.mutex) { return !control.paused || control.steps > 0; });
        anchor_->clock += os::Clock::now() - since;
      } else if (const os::Time now = os::Clock::now(); due(time) <= now) {
        // After a stall, such as Ctrl-Z, what was missed must not reach a robot as one burst.
        if (due(time) < now - catch_up_max) anchor_ = {now, time};
        break;
      } else {
        control.changed.wait_until(lock, stop_, due(time),
                                   [&]() REEL_REQUIRES(control.mutex) { return control.paused; });
      }
    }
    control.position = position;
    return !stop_.stop_requested();
  }

 private:
  static constexpr std::chrono::milliseconds catch_up_max{250};

  /// All times count from one instant, so that one late message does not delay the others.
  struct Anchor {
    os::Time clock;
    os::Duration time;
  };

  [[nodiscard]] os::Time due(os::Duration time) const {
    assert(anchor_);
    if (speed_ == 0) return os::Time::min();
    const std::chrono::duration<double, std::nano> wait = (time - anchor_->time) / speed_;
    const bool never = wait >= os::Duration::max() / 2;
    return never ? os::Time::max() : anchor_->clock + std::chrono::ceil<os::Duration>(wait);
  }

  PlayControl& control_;
  double speed_;
  std::stop_token stop_;
  std::optional<Anchor> anchor_;
};

}  // namespace replay

namespace {

using input::Track;

/// An empty `text` says nothing.
void log(const PlayOptions& options, LogLevel level, std::string_view text) noexcept {
  try {
    if (options.on_log && !text.empty()) options.on_log(level, text);
  } catch (...) {
    return;  // A failing log must not end the play.
  }
}

class Player {
 public:
  Player(input::Input& input, input::Playlist& playlist, const PlayOptions& options)
      : input_(input),
        playlist_(playlist),
        options_(options),
        control_(options.control ? options.control : std::make_shared<PlayControl>()),
        pacer_(*control_, options.speed, options.stop),
        sink_(transport::entry_of(options.to).open_sink({options.lcm, options.zenoh, options.ros2})) {
    tell_notices();
    // All at once, so that a topic's first message is not late and a lack of memory shows before anything plays.
    open_routes();
    if (options.speed == 0 && !sink_->has_backpressure()) {
      log(options_, LogLevel::warning,
          "LCM cannot tell how fast its subscribers are, so at speed 0 they may lose messages");
    }
    log(options_, LogLevel::warning, sink_->settle(options.stop));
  }

  PlayReport run() {
    const os::Time start = os::Clock::now();
    while (play_lap() && options_.loop) {
      if (fails_of_damage()) break;
      tell_notices();
      playlist_.rewind();
    }
    report_.stopped = options_.stop.stop_requested() && (options_.loop || !ended_);
    report_.duration = os::Clock::now() - start;
    tell_notices();
    report_.input_damaged = input_.is_damaged();
    log(options_, LogLevel::warning, sink_->finish());
    if (fails_of_damage() && !report_.stopped) {
      throw Error(Errc::damaged, fmt::format("{} is damaged or cut short, so only its whole messages were played; "
                                             "`reel verify` lists the damage, and PlayOptions::accept_damage allows it",
                                             input_.name()));
    }
    if (!any_cue_ && !report_.stopped) throw playlist_.nothing_selected();
    return report_;
  }

 private:
  struct Route {
    std::unique_ptr<transport::Port> port;  ///< Null if the track is not played.
    std::optional<std::size_t> skipped;     ///< Its place in the report.
  };

  [[nodiscard]] bool fails_of_damage() { return !options_.accept_damage && input_.is_damaged(); }

  /// Those that are new, since some damage shows only to a reader.
  void tell_notices() {
    for (const std::string& notice : input_.notices()) {
      // A sentence's advice moves on to the last of its kind.
      if (told_.insert(notice.substr(0, notice.rfind("; "))).second) log(options_, LogLevel::warning, notice);
    }
  }

  /// Whether it sent anything, and was not stopped.
  bool play_lap() {
    std::optional<os::Duration> first;
    os::Duration length{0};
    std::int64_t sent = 0;
    while (const std::optional<input::Cue> cue = playlist_.next()) {
      any_cue_ = true;
      if (cue->track >= routes_.size()) open_routes();
      std::optional<Route>& opened = routes_[cue->track];
      const Route& route = opened ? *opened : opened.emplace(open_route(playlist_.tracks()[cue->track]));
      if (route.skipped) ++report_.skipped[*route.skipped].messages;
      if (!route.port) continue;
      if (!first) first = cue->elapsed;
      length = cue->elapsed - *first;
      const ByteView message = playlist_.read();  // Ahead of its time, since decoding takes some.
      if (!pacer_.wait(lap_start_ + length, cue->elapsed) || !wait_for_room(*route.port)) return false;
      route.port->send(message);
      ++report_.published;
      report_.bytes += message.size();
      ++sent;
    }
    // The next lap follows as another message would have. One that takes no time must not become a flood.
    lap_start_ += length.count() > 0 ? length + length / (sent - 1) : std::chrono::seconds(1);
    ended_ = !options_.stop.stop_requested();
    return sent > 0 && ended_;
  }

  bool wait_for_room(transport::Port& port) const {
    while (options_.speed == 0 && !port.wait_for_room(os::tick)) {
      if (options_.stop.stop_requested()) return false;
    }
    return true;
  }

  void open_routes() {
    const std::size_t known = routes_.size();
    routes_.resize(playlist_.tracks().size());
    // A topic that also comes without a type leaves its plain name to that.
    for (const bool typed : {false, true}) {
      for (std::size_t i = known; i < routes_.size(); ++i) {
        const Track& track = playlist_.tracks()[i];
        // Bags list topics on which nothing came, and those must cost neither memory nor an error.
        if (track.type.name().empty() != typed && input_.streams()[i].rows > 0) routes_[i] = open_route(track);
      }
    }
  }

  Route open_route(const Track& track) {
    if (!track.selected || track.topic == msg::lcm_self_test_channel) return {};
    const auto names_it = [&](const std::string& text) { return store::names_stream(text, track.label()); };
    if (store::looks_like_command(track.label()) && std::ranges::none_of(options_.allow, names_it) &&
        std::ranges::none_of(options_.select.streams, names_it)) {
      report_.held_back.push_back(track.name);
      log(options_, LogLevel::warning,
          fmt::format("{0} is held back, because it looks like commands that could move a live "
                      "robot; to play it, name it: --allow {0}",
                      os::printable(track.name)));
      return {};
    }
    if (!track.unknown_codec.empty()) {
      return skip(track, fmt::format("reel lacks its codec, {}; play it through the library, with that codec",
                                     os::printable(track.unknown_codec)));
    }
    if (track.type.is_foreign()) {
      log(options_, LogLevel::warning,
          fmt::format("{} is {}, which a topic cannot tell its subscribers; if they expect LCM or CDR, leave it out "
                      "with --exclude",
                      os::printable(track.name), os::printable(track.type.encoding())));
    }
    try {
      return {.port = sink_->open(track.channel(), track.message_bytes, track.description)};
    } catch (const transport::UnfitTopic& error) {
      return skip(track, error.what());
    }
  }

  Route skip(const Track& track, const std::string& reason) {
    const std::string channel = transport::channel_of(track.channel());
    log(options_, LogLevel::error, fmt::format("{} is skipped: {}", os::printable(channel), reason));
    report_.skipped.push_back({.topic = channel, .reason = reason});
    return {.skipped = report_.skipped.size() - 1};
  }

  input::Input& input_;
  input::Playlist& playlist_;
  const PlayOptions& options_;
  std::shared_ptr<PlayControl> control_;
  replay::Pacer pacer_;
  std::unique_ptr<transport::Sink> sink_;
  std::vector<std::optional<Route>> routes_;  ///< By track. If it had no rows, its first message opens it.
  os::Duration lap_start_{0};
  bool any_cue_ = false;
  bool ended_ = false;
  std::set<std::string> told_;
  PlayReport report_;
};

/// Refuses an `allow` that names no stream. Says what was asked for without effect, and what the input lacks.
void check_selection(input::Input& input, const input::Playlist& playlist, const PlayOptions& options) {
  const std::vector<store::StreamLabel> labels = input.labels();
  store::SelectionFilter({.streams = options.allow}).require_matches(labels, input.name());
  for (const std::string& name : options.allow) {
    if (std::ranges::any_of(labels, [&](const auto& label) { return store::names_stream(name, label); })) continue;
    throw Error(
        Errc::invalid_argument,
        fmt::format("the glob '{}' allows no commands; name each stream letter for letter", os::printable(name)));
  }
  const store::SelectionFilter filter(options.select);
  for (const std::string& notice : filter.idle_excludes(labels)) log(options, LogLevel::warning, notice);
  for (const std::string& name : options.allow) {
    const auto is_freed = [&](const Track& track) {
      return store::names_stream(name, track.label()) && track.selected && store::looks_like_command(track.label());
    };
    if (std::ranges::any_of(playlist.tracks(), is_freed)) continue;
    log(options, LogLevel::warning,
        fmt::format("--allow {} has no effect, because that stream is not selected or is not held back",
                    os::printable(name)));
  }
  if (const auto notice = input.shortfall_notice(input.ledger())) log(options, LogLevel::warning, *notice);
}

}  // namespace

PlayReport play(const std::filesystem::path& file, const PlayOptions& options) {
  if (!std::isfinite(options.speed) || options.speed < 0) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot play at speed {}; use a factor above 0, or 0 for as fast as subscribers take it",
                            options.speed));
  }
  const auto input = input::open(file, {.types = options.types, .stop = options.stop});
  input::Playlist playlist(
      *input, {.select = options.select,
               .jpeg = options.decode_jpeg ? codec::Decoder::Jpeg::expand : codec::Decoder::Jpeg::for_subscribers,
               .codecs = options.codecs,
               .stop = options.stop,
               .measure = true});
  if (options.stop.stop_requested()) return {.stopped = true};
  check_selection(*input, playlist, options);
  return Player(*input, playlist, options).run();
}

}  // namespace reel

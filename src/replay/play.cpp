#include "reel/play.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "input/playlist.hpp"
#include "msg/lcm/wire.hpp"
#include "os/error.hpp"
#include "record/log.hpp"
#include "replay/pacer.hpp"
#include "store/read/command_streams.hpp"
#include "store/read/joined_report.hpp"
#include "transport/sink.hpp"

namespace reel {
namespace {

using replay::Track;

std::unique_ptr<transport::Sink> make_sink(const PlayOptions& options) {
  if (options.to == Transport::lcm) return transport::make_lcm_sink(options.lcm);
  return options.to == Transport::zenoh ? transport::make_zenoh_sink(options.zenoh) : transport::make_shm_sink();
}

class Player {
 public:
  Player(replay::Playlist& playlist, const PlayOptions& options)
      : playlist_(playlist),
        options_(options),
        log_(options.on_log),
        control_(options.control ? options.control : std::make_shared<PlayControl>()),
        pacer_(*control_, options.speed, options.stop),
        sink_(make_sink(options)) {
    // All at once, so that a topic's first message is not late and a lack of memory shows before anything plays.
    open_routes();
    if (options.speed == 0 && !sink_->has_backpressure()) {
      log_(LogLevel::warning, "LCM cannot tell how fast its subscribers are, so at speed 0 they may lose messages");
    }
    if (const std::string warning = sink_->settle(options.stop); !warning.empty()) log_(LogLevel::warning, warning);
  }

  /// Nothing if the selection holds no message.
  std::optional<PlayReport> run() {
    const os::Time start = os::Clock::now();
    while (play_lap() && options_.loop) playlist_.rewind();
    report_.stopped = options_.stop.stop_requested() && (options_.loop || !ended_);
    report_.duration = os::Clock::now() - start;
    if (const std::string warning = sink_->finish(); !warning.empty()) log_(LogLevel::warning, warning);
    return any_cue_ || report_.stopped ? std::optional(report_) : std::nullopt;
  }

 private:
  struct Route {
    std::unique_ptr<transport::Port> port;  ///< Null if the track is not played.
    std::optional<std::size_t> skipped;     ///< Its place in the report.
  };

  /// Whether it sent anything, and was not stopped.
  bool play_lap() {
    std::optional<os::Duration> first;
    os::Duration length{0};
    std::int64_t sent = 0;
    while (const std::optional<replay::Cue> cue = playlist_.next()) {
      any_cue_ = true;
      if (cue->track >= routes_.size()) open_routes();
      const Route& route = routes_[cue->track];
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
        if (track.type.empty() != typed && track.selected && track.topic != msg::lcm_self_test_channel) {
          routes_[i] = open_route(track);
        }
      }
    }
  }

  Route open_route(const Track& track) {
    const auto names_it = [&](const std::string& text) { return store::names_stream(text, track.label()); };
    if (store::looks_like_command(track.label()) && std::ranges::none_of(options_.allow, names_it) &&
        std::ranges::none_of(options_.select.streams, names_it)) {
      report_.held_back.push_back(track.name);
      log_(LogLevel::warning, fmt::format("{0} is held back, because it looks like commands that could move a live "
                                          "robot; to play it, name it: --allow {0}",
                                          os::printable(track.name)));
      return {};
    }
    if (!track.unknown_codec.empty()) {
      return skip(track, fmt::format("reel lacks its codec, {}; play it through the library, with that codec",
                                     os::printable(track.unknown_codec)));
    }
    try {
      return {.port = sink_->open({track.topic, track.type}, track.message_bytes)};
    } catch (const transport::UnfitTopic& error) {
      return skip(track, error.what());
    }
  }

  Route skip(const Track& track, const std::string& reason) {
    const std::string channel = transport::channel_of({track.topic, track.type});
    log_(LogLevel::error, fmt::format("{} is skipped: {}", os::printable(channel), reason));
    report_.skipped.push_back({.topic = channel, .reason = reason});
    return {.skipped = report_.skipped.size() - 1};
  }

  replay::Playlist& playlist_;
  const PlayOptions& options_;
  record::Log log_;
  std::shared_ptr<PlayControl> control_;
  replay::Pacer pacer_;
  std::unique_ptr<transport::Sink> sink_;
  std::vector<Route> routes_;  ///< One for each track.
  os::Duration lap_start_{0};
  bool any_cue_ = false;
  bool ended_ = false;
  PlayReport report_;
};

/// Says what was asked for without effect, and what the recording lacks.
void warn_of_selection(const std::filesystem::path& file, std::span<const store::StreamLabel> labels,
                       const PlayOptions& options) {
  const record::Log log(options.on_log);
  const store::SelectionFilter filter(options.select);
  for (const std::string& notice : filter.idle_excludes(labels)) log(LogLevel::warning, notice);
  for (const std::string& name : options.allow) {
    const auto is_freed = [&](const store::StreamLabel& label) {
      return store::names_stream(name, label) && filter.takes(label) && store::looks_like_command(label);
    };
    if (std::ranges::any_of(labels, is_freed)) continue;
    log(LogLevel::warning,
        fmt::format("--allow {} has no effect, because that stream is not selected or is not held back",
                    os::printable(name)));
  }
  if (replay::is_lcm_log(file)) return;
  if (const auto notice = replay::shortfall_notice(file, store::ledger_of(file))) log(LogLevel::warning, *notice);
}

}  // namespace

PlayReport play(const std::filesystem::path& file, const PlayOptions& options) {
  if (!std::isfinite(options.speed) || options.speed < 0) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot play at speed {}; use a factor above 0, or 0 for as fast as subscribers take it",
                            options.speed));
  }
  const auto playlist = replay::open_playlist(
      file,
      {.select = options.select, .decode_jpeg = options.decode_jpeg, .codecs = options.codecs, .stop = options.stop});
  if (options.stop.stop_requested()) return {.stopped = true};
  const std::vector<store::StreamLabel> labels = playlist->labels();
  store::SelectionFilter({.streams = options.allow}).require_matches(labels, os::printable(file.native()));
  for (const std::string& name : options.allow) {
    if (std::ranges::any_of(labels, [&](const auto& label) { return store::names_stream(name, label); })) continue;
    throw Error(
        Errc::invalid_argument,
        fmt::format("the glob '{}' allows no commands; name each stream letter for letter", os::printable(name)));
  }

  warn_of_selection(file, labels, options);
  std::optional<PlayReport> report = Player(*playlist, options).run();
  if (!report) throw replay::nothing_selected(file, options.select, playlist->reached());
  return *std::move(report);
}

}  // namespace reel

#include "replay/router.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "msg/lcm/wire.hpp"
#include "os/error.hpp"
#include "replay/choices.hpp"
#include "replay/log.hpp"
#include "transport/ros2/qos.hpp"
#include "transport/table.hpp"

namespace reel::replay {
namespace {

using input::Track;

/// Bounds on what one publisher keeps for its subscribers, whatever the file says.
constexpr std::uint64_t history_messages_max = 1000;
constexpr std::uint64_t history_bytes_max = 256 << 20;
/// What tf2's listener takes of static transforms. More would push the first out before it has read them.
constexpr std::uint64_t static_tf_depth = 100;

/// What the one publisher of a track with so many `rows` offers, as msg::Description has it.
std::string offer_for(const Track& track, std::uint64_t rows) {
  transport::ros2::Qos qos = transport::ros2::to_offer(track.description.qos);
  if (track.is_latched_unsaid()) {
    qos.transient_local = true;
    qos.depth = 1;
  }
  std::uint64_t depth = qos.depth;
  // One writer's last message may lie behind any number of another's, and so may one transform behind the others.
  if (track.is_static_tf()) {
    depth = std::max(depth, std::min(rows, static_tf_depth));
  } else if (qos.transient_local && (qos.keep_all || formats::qos_profiles(track.description.qos).size() > 1)) {
    depth = std::max(depth, rows);
  }
  const std::uint64_t fitting = history_bytes_max / std::max<std::size_t>(track.message_bytes, 1);
  qos.depth = static_cast<std::uint32_t>(std::max<std::uint64_t>(std::min({depth, fitting, history_messages_max}), 1));
  return transport::ros2::to_yaml(std::array{qos});
}

}  // namespace

Router::Router(input::Input& input, input::Playlist& playlist, transport::Sink& sink, const PlayOptions& options,
               PlayReport& report)
    : input_(input),
      playlist_(playlist),
      sink_(sink),
      options_(options),
      report_(report),
      is_ros2_(transport::entry_of(options.to).is_ros2) {
  open_routes();
}

std::optional<Router::Outgoing> Router::route(const input::Cue& cue) {
  if (cue.track >= routes_.size()) open_routes();
  Route& route = routes_[cue.track];
  if (!route.is_open) open_route(cue.track);
  if (!route.ports.empty()) {
    if (is_stale_command(cue)) return std::nullopt;
    const ByteView message = playlist_.read();
    const Form form = route.translator ? route.translator->form_of(message, false) : Form::same;
    if (form == Form::none) {
      skip_message(cue, route.translator->why_not() + "; check their publisher");
      return std::nullopt;
    }
    if (!route.ports.contains(form)) open_port(cue.track, form);
    if (transport::Port* port = route.ports[form].get()) {
      Outgoing out{*port, form};
      replace(cue, out, message);
      return out;
    }
  }
  if (route.skipped) ++report_.skipped[*route.skipped].messages;
  return std::nullopt;
}

void Router::replace(const input::Cue& cue, Outgoing& out, ByteView source) {
  out.source = out.message = source;
  if (out.form == Form::same) return;
  translated_.clear();
  routes_[cue.track].translator->append(out.form, source, translated_);
  out.message = translated_;
}

void Router::require_played(const std::string& stream) const {
  std::vector<std::string_view> played;
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    const Track& track = playlist_.tracks()[i];
    if (routes_[i].ports.empty()) continue;
    if (store::names_stream(stream, track.label())) return;
    played.push_back(track.name);
  }
  throw Error(Errc::not_found, fmt::format("no stream '{}' is being played; step to one of {}", os::printable(stream),
                                           fmt::join(played, ", ")));
}

void Router::skip_message(const input::Cue& cue, const std::string& reason) {
  skip(cue.track, "has messages that are", reason);
  ++report_.skipped[*routes_[cue.track].skipped].messages;
}

/// A latched message is carried into later windows and parts, however old it is and even if its publisher has gone.
bool Router::is_stale_command(const input::Cue& cue) {
  const Track& track = playlist_.tracks()[cue.track];
  if (!cue.repeat || !track.latched || !is_command(track, topic_of(track, options_))) return false;
  if (!std::exchange(routes_[cue.track].told_stale, true)) {
    log(options_, LogLevel::warning,
        fmt::format("what {} had latched before the start is not played, because it may be a stale command; to send "
                    "it, play from where it was published",
                    os::printable(track.name)));
  }
  return true;
}

void Router::open_routes() {
  const std::size_t known = routes_.size();
  routes_.resize(playlist_.tracks().size());
  // A plain name is left to the topic that comes without a type, and in ROS 2 to the one that needs no translation.
  for (const bool first : {true, false}) {
    for (std::size_t i = known; i < routes_.size(); ++i) {
      const msg::MessageType& type = playlist_.tracks()[i].type;
      // Bags list topics on which nothing came, and those must cost neither memory nor an error.
      if ((is_ros2_ ? type.is_ros() : type.name().empty()) == first && input_.streams()[i].rows > 0) open_route(i);
    }
  }
}

void Router::open_route(std::size_t index) {
  const Track& track = playlist_.tracks()[index];
  Route& route = routes_[index];
  route.is_open = true;
  if (!track.selected || track.topic == msg::lcm_self_test_channel) return;
  if (const std::string why = why_held_back(track, options_); !why.empty()) {
    report_.held_back.push_back(track.name);
    return log(options_, LogLevel::warning, why);
  }
  if (is_ros2_ && !track.type.is_ros()) route.translator.emplace(track.type, false);
  if (const std::string why = why_unplayable(track, route); !why.empty()) return skip(index, "is", why);
  if (track.type.is_foreign()) {
    log(options_, LogLevel::warning,
        fmt::format("{} is {}, which a topic cannot tell its subscribers; if they expect LCM or CDR, leave it out "
                    "with --exclude",
                    os::printable(track.name), os::printable(track.type.encoding())));
  }
  const Form form = route.translator ? first_form(index) : Form::same;
  open_port(index, form);
  if (!route.ports[form]) route.ports.clear();
}

std::string Router::why_unplayable(const Track& track, const Route& route) const {
  if (!track.unknown_codec.empty()) {
    return fmt::format("reel lacks its codec, {}; play it through the library, with that codec",
                       os::printable(track.unknown_codec));
  }
  if (!route.translator || (route.translator->has_counterpart() && !track.type.is_foreign())) return {};
  return fmt::format("{}; leave it out with --exclude {}",
                     track.type.is_foreign()
                         ? fmt::format("it is {}, and ROS 2 takes only CDR", os::printable(track.type.encoding()))
                         : route.translator->why_not(),
                     os::printable(track.name));
}

/// Only a message tells whether a camera's frames are JPEGs, and its subscribers must be found before that is due.
Router::Form Router::first_form(std::size_t index) {
  const Track& track = playlist_.tracks()[index];
  if (!track.type.is_image()) return Form::translated;
  try {
    input::Playlist ahead(input_, {.select = {.streams = {track.name}},
                                   .jpeg = playlist_.options().jpeg,
                                   .codecs = options_.codecs,
                                   .stop = options_.stop});
    std::optional<input::Cue> cue = ahead.next();
    while (cue && cue->track != index) cue = ahead.next();
    if (cue && routes_[index].translator->form_of(ahead.read(), false) == Form::jpeg) return Form::jpeg;
  } catch (const Error&) {
    return Form::translated;  // The play meets the damage in its turn, if that lies in its window.
  }
  return Form::translated;
}

void Router::open_port(std::size_t index, Form form) {
  const Track& track = playlist_.tracks()[index];
  std::unique_ptr<transport::Port>& port = routes_[index].ports[form];
  try {
    if (is_ros2_) {
      port = open_ros_port(index, form);
    } else {
      const std::string topic = topic_of(track, options_);
      std::ignore = claim(track, topic, track.type.name(), false);
      port = sink_.open({topic, track.channel().type}, track.message_bytes, track.description);
    }
  } catch (const transport::UnfitTopic& error) {
    skip(index, "is", error.what());
  }
}

std::unique_ptr<transport::Port> Router::open_ros_port(std::size_t index, Form form) {
  const Track& track = playlist_.tracks()[index];
  const msg::Ros2Translator translator(track.type, false);
  const std::string& type = translator.name(form);
  const std::string wanted = topic_of(track, options_);
  const std::string topic =
      msg::free_ros_topic(msg::ros_topic(wanted), translator.suffix(form),
                          [&](const std::string& name) { return claim(track, name, type, form != Form::same); });
  if (topic != wanted && topic != '/' + wanted) {
    log(options_, LogLevel::warning, msg::moved_notice(track.name, type, topic));
  }
  msg::Description description =
      form == Form::same ? track.type.describe(track.description) : translator.target(form).description();
  description.qos = offer_for(track, input_.streams()[index].rows);
  std::unique_ptr<transport::Port> port = sink_.open({topic, type}, track.message_bytes, description);
  topics_.insert(topic);
  return port;
}

/// Whether `track` goes on `topic`. It stays beside another that the file has there, unless it `may_move`.
bool Router::claim(const Track& track, const std::string& topic, const std::string& type, bool may_move) {
  const auto [entry, is_new] = holders_.try_emplace(topic, Holder{&track, type});
  if (is_new) return true;
  const Track& other = *entry->second.track;
  const auto is_remapped = [&](const Track& each) { return topic_of(each, options_) != each.topic; };
  if (other.topic == track.topic || !(is_remapped(track) || is_remapped(other))) return !may_move;
  const std::string both = fmt::format("the remap puts both {} and {} on {}", os::printable(other.name),
                                       os::printable(track.name), os::printable(topic));
  if (entry->second.type != type) {
    throw Error(Errc::invalid_argument,
                both + ", but their types differ; choose another name, or remap or --exclude the other stream");
  }
  log(options_, LogLevel::warning, both + "; if subscribers should get only one, --exclude the other");
  return true;
}

/// Only a track's first reason is said.
void Router::skip(std::size_t index, std::string_view what, const std::string& reason) {
  if (routes_[index].skipped) return;
  const std::string channel = transport::channel_of(playlist_.tracks()[index].channel());
  log(options_, LogLevel::error, fmt::format("{} {} skipped: {}", os::printable(channel), what, reason));
  routes_[index].skipped = report_.skipped.size();
  report_.skipped.push_back({.topic = channel, .reason = reason});
}

}  // namespace reel::replay

#include "replay/choices.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "msg/cdr/translator.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "replay/log.hpp"
#include "store/read/command_streams.hpp"
#include "transport/table.hpp"

namespace reel::replay {
namespace {

using input::Track;

/// As if the track had been recorded on `topic`, so that no word of its old name passes it for a measurement.
store::StreamLabel label_on(const Track& track, const std::string& topic) {
  return {os::without_slash(topic), topic, track.type.name()};
}

bool allows(const std::string& name, const Track& track, const std::string& topic) {
  return store::names_stream(name, track.label()) || store::names_stream(name, label_on(track, topic));
}

/// Throws as for a selection that finds nothing, and with `complaint` for a glob that would find something.
[[noreturn]] void refuse_name(input::Input& input, const std::string& name, std::string_view complaint) {
  store::SelectionFilter({.streams = {name}}).require_matches(input.labels(), input.name());
  throw Error(Errc::invalid_argument,
              fmt::format("the glob '{}' {}; name each stream letter for letter", os::printable(name), complaint));
}

void check_remap(const std::string& from, const std::string& to, bool is_ros2) {
  const auto refuse = [&](std::string_view advice) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot remap '{}' to '{}'; {}", os::printable(from), os::printable(to), advice));
  };
  const std::string_view bare = os::without_slash(to);
  if (from.empty() || bare.empty()) refuse("give a topic on each side, as in --remap /scan=/scan_old");
  if (to.find('#') != std::string::npos) refuse("a remap keeps the type, so leave out the # and what follows");
  if (is_ros2 && os::without_slash(msg::ros_topic(to)) != bare) {
    refuse(fmt::format("ROS 2 takes only plain names, such as {}", msg::ros_topic(to)));
  }
}

}  // namespace

void check_options(const PlayOptions& options) {
  if (!std::isfinite(options.speed) || options.speed < 0) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot play at speed {}; use a factor above 0, or 0 for as fast as subscribers take it",
                            options.speed));
  }
  const bool is_ros2 = transport::entry_of(options.to).is_ros2;
  if (options.clock && !is_ros2) {
    throw Error(Errc::invalid_argument, "--clock is for ROS 2's nodes; add --to ros2 or --to ros2-zenoh");
  }
  if (options.clock && options.restamp) {
    throw Error(
        Errc::invalid_argument,
        "--clock takes the nodes to the recording's time, and --restamp the recording to theirs; give only one");
  }
  if (options.silence_max && options.silence_max->count() < 0) {
    throw Error(Errc::invalid_argument, "a silence cannot be shorter than 0; give a longer limit");
  }
  for (const auto& [from, to] : options.remap) check_remap(from, to, is_ros2);
}

void check_choices(input::Input& input, const input::Playlist& playlist, const PlayOptions& options) {
  const auto any_track = [&](const auto& test) { return std::ranges::any_of(playlist.tracks(), test); };
  const auto warn_idle = [&](std::string_view flag, const std::string& name, std::string_view more) {
    log(options, LogLevel::warning,
        fmt::format("{} {} has no effect, because that stream is not selected{}", flag, os::printable(name), more));
  };
  for (const auto& remap : options.remap) {
    const auto is_named = [&](const Track& track) { return store::names_stream(remap.first, track.label()); };
    if (!any_track(is_named)) refuse_name(input, remap.first, "remaps nothing");
    if (!any_track([&](const Track& track) { return track.selected && is_named(track); })) {
      warn_idle("--remap", remap.first, "");
    }
  }
  for (const std::string& name : options.allow) {
    const auto is_named = [&](const Track& track) { return allows(name, track, topic_of(track, options)); };
    if (!any_track(is_named)) refuse_name(input, name, "allows no commands");
    if (!any_track([&](const Track& track) {
          return track.selected && is_named(track) && is_command(track, topic_of(track, options));
        })) {
      warn_idle("--allow", name, " or is not held back");
    }
  }
  for (const std::string& notice : store::SelectionFilter(options.select).idle_excludes(input.labels())) {
    log(options, LogLevel::warning, notice);
  }
}

std::string topic_of(const Track& track, const PlayOptions& options) {
  std::optional<std::string> topic;
  for (const auto& [from, to] : options.remap) {
    if (!store::names_stream(from, track.label())) continue;
    // Who leaves the slash out of the old name does not mean to drop it from the new.
    const bool lacks_slash = track.topic.starts_with('/') && !from.starts_with('/') && !to.starts_with('/');
    const std::string target = lacks_slash ? '/' + to : to;
    if (topic && *topic != target) {
      throw Error(Errc::invalid_argument,
                  fmt::format("{} is remapped to both {} and {}; keep one", os::printable(track.name),
                              os::printable(*topic), os::printable(target)));
    }
    topic = target;
  }
  return topic.value_or(track.topic);
}

bool is_command(const Track& track, const std::string& topic) {
  // Making a name fit for ROS 2 is a remap too: it drops a doubled slash.
  return store::looks_like_command(track.label()) || store::is_surely_command(label_on(track, msg::ros_topic(topic))) ||
         (topic != track.topic && store::looks_like_command(label_on(track, topic)));
}

std::string why_held_back(const Track& track, const PlayOptions& options) {
  const std::string topic = topic_of(track, options);
  const auto is_allowed = [&](const std::string& name) { return allows(name, track, topic); };
  const auto is_selected = [&](const std::string& name) { return store::names_stream(name, track.label()); };
  // Who selects a harmless name has not asked for commands, whatever a remap makes of it.
  const bool is_by_name = store::looks_like_command(track.label());
  if (!is_command(track, topic) || std::ranges::any_of(options.allow, is_allowed) ||
      (is_by_name && std::ranges::any_of(options.select.streams, is_selected))) {
    return {};
  }
  return fmt::format(
      "{0} is held back, because {1}it looks like commands that could move a live robot; to play it, name it: "
      "--allow {0}",
      os::printable(track.name), is_by_name ? "" : fmt::format("on {} ", os::printable(topic)));
}

}  // namespace reel::replay

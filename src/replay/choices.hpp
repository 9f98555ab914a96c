#pragma once

// What a play's options say of each stream: where it goes, and whether it may.

#include <string>

#include "input/playlist.hpp"
#include "reel/play.hpp"

namespace reel::replay {

/// Throws Error(invalid_argument) for options that no input could make sense of.
void check_options(const PlayOptions& options);

/// Refuses an `allow` or a `remap` that names no stream. Says what was asked for without effect.
void check_choices(input::Input& input, const input::Playlist& playlist, const PlayOptions& options);

/// The track's topic, after any remap. Throws Error(invalid_argument) if two remaps disagree on it.
[[nodiscard]] std::string topic_of(const input::Track& track, const PlayOptions& options);

/// Whether the track looks like commands, as it was recorded or on `topic`.
[[nodiscard]] bool is_command(const input::Track& track, const std::string& topic);

/// For people: why the track is held back, and how to play it. Empty if it is not.
[[nodiscard]] std::string why_held_back(const input::Track& track, const PlayOptions& options);

}  // namespace reel::replay

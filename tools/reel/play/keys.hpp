#pragma once

#include <chrono>
#include <filesystem>
#include <stop_token>
#include <string>

#include "reel/play.hpp"

namespace reel::cli {

struct KeyOptions {
  std::filesystem::path file;
  std::string step_stream;            ///< Empty: that of the last step's message.
  bool paused = false;                ///< Keys are then taken from any input.
  std::chrono::nanoseconds start{0};  ///< Of the window.
};

enum class Keys { unused, quit, ended_while_paused };

/// Steers a play by the keys on stdin, and shows where it stands. Returns at `done`, or when the keys end the play.
[[nodiscard]] Keys obey_keys(PlayControl& control, const KeyOptions& options, const std::stop_token& done);

}  // namespace reel::cli

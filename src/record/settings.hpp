#pragma once

// What the options mean: which apply to a stream and, in Wiring::of(), whether they work and what to subscribe to.

#include <string_view>

#include "reel/recorder_options.hpp"
#include "shm/interest.hpp"

namespace reel::record {

/// Of a mark, and of a note's value.
inline constexpr std::size_t text_bytes_max = 4096;

/// Throws Error for options that can never work. It touches no file.
void check(const RecorderOptions& options);

/// Whether it listens to a ROS 2 transport.
[[nodiscard]] bool hears_ros2(const RecorderOptions& options) noexcept;

/// The tf settings that a run of `options` has if none is set.
[[nodiscard]] TfOptions usual_tf(const RecorderOptions& options);
/// `options`, with their world frame as it is meant. For ROS 2 the default stands for `auto`, and a leading slash is
/// dropped as tf2 drops it, so `/world` names that very frame.
[[nodiscard]] RecorderOptions with_world_frame(RecorderOptions options);

/// Whether even the run's first file is a numbered part.
[[nodiscard]] bool starts_in_parts(const RecorderOptions& options) noexcept;

/// Whether `text` is this topic, letter for letter, with or without its leading slash and its `#type`.
[[nodiscard]] bool names_topic(std::string_view text, shm::TopicName name) noexcept;

}  // namespace reel::record

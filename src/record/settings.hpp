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

/// Whether even the run's first file is a numbered part.
[[nodiscard]] bool starts_in_parts(const RecorderOptions& options) noexcept;

/// Whether `text` is this topic, letter for letter, with or without its leading slash and its `#type`.
[[nodiscard]] bool names_topic(std::string_view text, shm::TopicName name) noexcept;

}  // namespace reel::record

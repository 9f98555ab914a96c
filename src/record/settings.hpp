#pragma once

// What the options mean: whether they can work, what to subscribe to, and which apply to a stream.

#include <string_view>

#include "reel/recorder_options.hpp"
#include "shm/interest.hpp"

namespace reel::record {

/// Of a mark, and of a note's value.
inline constexpr std::size_t text_bytes_max = 4096;

/// Whether even the run's first file is a numbered part.
[[nodiscard]] bool starts_in_parts(const RecorderOptions& options) noexcept;

/// Throws Error for options that can never work. It touches no file.
void check(const RecorderOptions& options);

/// The topics to record, with the queue that each is to have.
[[nodiscard]] shm::Interest interest_with_queues(const RecorderOptions& options);

/// Whether `text` is this topic, letter for letter, with or without its leading slash and its `#type`.
[[nodiscard]] bool names_topic(std::string_view text, shm::TopicName name) noexcept;

}  // namespace reel::record

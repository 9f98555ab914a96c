// Finds out what is published.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/clock.hpp"
#include "reel/recorder_options.hpp"

namespace reel::cli {

/// The most topics that listening keeps count of.
inline constexpr std::size_t heard_topics_max = 16'384;

/// A figure is unset where its transport cannot know it.
struct TopicFigures {
  std::string topic;
  std::string type;
  std::string_view from;
  std::optional<double> rate_hz;
  std::optional<std::uint64_t> publishers;
  std::optional<std::uint64_t> subscribers;
  std::optional<std::uint64_t> drops;
};

struct Census {
  std::vector<TopicFigures> topics;  ///< By topic, type and transport.
  bool complete = true;              ///< If not, the log says what is left out.
};

/// Asks the transports of `options.from` that can list their topics, and then listens to the others. Each of the two
/// measures the rates for `window`. A signal cuts the listening short. Throws Error.
[[nodiscard]] Census take_census(const RecorderOptions& options, os::Duration window);

}  // namespace reel::cli

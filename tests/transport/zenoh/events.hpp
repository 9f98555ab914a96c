#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "support/support.hpp"
#include "transport/source.hpp"

namespace reel::test {

/// "/a#pkg.T 7" for a counted message, and "/a#pkg.T lost 2 cause from 8" for a gap. Empty for nothing.
inline std::string describe(const transport::Event& event) {
  const auto name = [](const auto& e) { return fmt::format("{}{}{}", e.topic, e.type.empty() ? "" : "#", e.type); };
  if (const auto* sample = std::get_if<transport::Sample>(&event)) {
    const std::uint64_t counter = counter_of(sample->payload);
    const bool intact = std::ranges::equal(sample->payload, counted(counter, sample->payload.size()));
    return fmt::format("{} {}{}", name(*sample), counter, intact ? "" : " damaged");
  }
  if (const auto* gap = std::get_if<transport::Gap>(&event)) {
    return fmt::format("{} lost {} {}{}", name(*gap), gap->count, gap->cause,
                       gap->first ? fmt::format(" from {}", gap->first->sequence) : "");
  }
  const auto* notice = std::get_if<transport::Notice>(&event);
  return notice != nullptr ? notice->text : "";
}

/// What `source` has now.
template <typename Pollable>
std::vector<std::string> drain(Pollable& source) {
  std::vector<std::string> events;
  for (std::string event; !(event = describe(source.poll())).empty();) events.push_back(event);
  return events;
}

}  // namespace reel::test

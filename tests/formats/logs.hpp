#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/log.hpp"
#include "support/support.hpp"

namespace reel::test {

/// Of a log of counted() payloads, each of which must be whole.
inline std::vector<std::uint64_t> counters(formats::Log& log) {
  std::vector<std::uint64_t> found;
  const auto walk = log.walk({});
  while (const formats::LogMessage* message = walk->next()) {
    found.push_back(counter_of(walk->load(8)));
    EXPECT_TRUE(text(walk->load()) == text(counted(found.back(), message->size))) << found.back();
  }
  return found;
}

inline std::vector<std::string> damage_of(const formats::Log& log) {
  std::vector<std::string> texts;
  for (const formats::Damage& damage : log.contents().damage) texts.push_back(damage.text);
  return texts;
}

}  // namespace reel::test

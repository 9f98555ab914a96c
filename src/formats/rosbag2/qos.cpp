#include "formats/rosbag2/qos.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>

#include "formats/rosbag2/yaml.hpp"

namespace reel::formats {
namespace {

struct Policy {
  std::string_view key;
  std::array<std::string_view, 6> words;  ///< By rmw's numbers.
};

constexpr std::array<Policy, 4> policies{{
    {"history: ", {"system_default", "keep_last", "keep_all", "unknown"}},
    {"reliability: ", {"system_default", "reliable", "best_effort", "unknown", "best_available"}},
    {"durability: ", {"system_default", "transient_local", "volatile", "unknown", "best_available"}},
    {"liveliness: ", {"system_default", "automatic", "manual_by_node", "manual_by_topic", "unknown", "best_available"}},
}};

}  // namespace

bool is_transient_local(std::string_view qos) {
  bool found = false;
  // What a broken text says before its fault still counts.
  (void)visit_yaml(qos, [&](YamlPath path, std::string_view value) {
    found = found || (path.size() == 2 && path[1] == "durability" && (value == "1" || value == "transient_local"));
  });
  return found;
}

std::string latched_qos() {
  // The durations are rmw's infinity.
  return R"(- history: 1
  depth: 1
  reliability: 1
  durability: 1
  deadline:
    sec: 9223372036
    nsec: 854775807
  lifespan:
    sec: 9223372036
    nsec: 854775807
  liveliness: 1
  liveliness_lease_duration:
    sec: 9223372036
    nsec: 854775807
  avoid_ros_namespace_conventions: false)";
}

std::string qos_in_numbers(std::string_view qos) {
  std::string text(qos);
  for (const auto& [key, words] : policies) {
    std::string changed;
    std::string_view rest = text;
    for (std::size_t found = 0; (found = rest.find(key)) != std::string_view::npos;) {
      changed += rest.substr(0, found + key.size());
      rest.remove_prefix(found + key.size());
      const std::string_view word = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
      if (word.empty()) continue;
      const auto number = std::ranges::find(words, word) - words.begin();
      // rosbag2 takes a profile either all in words or all in numbers.
      if (number == std::ssize(words)) return std::string(qos);
      changed += std::to_string(number);
      rest.remove_prefix(word.size());
    }
    text = changed.append(rest);
  }
  return text;
}

}  // namespace reel::formats

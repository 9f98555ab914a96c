#include "formats/rosbag2/qos.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>

#include <fmt/format.h>

#include "formats/log.hpp"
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

/// Makes the text of a list of profiles from their values.
class ProfileWriter {
 public:
  /// `path` starts within a profile.
  void add(YamlPath path, std::string_view value, std::string& out) {
    constexpr std::size_t key_bytes_max = 64;
    if (path.size() > 2 || path[0].size() > key_bytes_max) return;
    if (out.empty()) first_key_ = path[0];
    if (out.empty() || path.size() == 1 || path[0] != last_key_) {
      // All profiles have the same keys in the same order.
      out += fmt::format("{}{} {}:", out.empty() ? "" : "\n", path[0] == first_key_ ? '-' : ' ', path[0]);
    }
    out += path.size() == 1 ? fmt::format(" {}", value) : fmt::format("\n    {}: {}", path[1], value);
    last_key_ = path[0];
  }

 private:
  std::string first_key_;
  std::string last_key_;
};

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

std::vector<TopicOffer> offers_in(std::string_view yaml) {
  std::vector<TopicOffer> offers;
  ProfileWriter profiles;
  bool is_within = false;
  const std::string problem = visit_yaml(yaml, [&](YamlPath path, std::string_view value) {
    if (!path.empty() && path[0] == "rosbag2_bagfile_information") path = path.subspan(1);
    // Each topic's count of messages parts it from the next.
    const bool was_within = is_within;
    is_within = path.size() >= 4 && path[0] == "topics_with_message_count" && path[2] == "topic_metadata" &&
                (was_within || offers.size() < channels_max);
    if (!is_within) return;
    TopicOffer& offer = was_within ? offers.back() : offers.emplace_back();
    if (path[3] == "name") offer.topic = value;
    if (path[3] == "type") offer.type = value;
    if (path[3] == "type_description_hash") offer.type_hash = value;
    // Up to Iron the profiles are one string, and from Jazzy on a list.
    if (path[3] == "offered_qos_profiles" && path.size() == 4) offer.qos = value;
    if (path[3] == "offered_qos_profiles" && path.size() > 5) profiles.add(path.subspan(5), value, offer.qos);
  });
  if (!problem.empty()) offers.clear();
  return offers;
}

}  // namespace reel::formats

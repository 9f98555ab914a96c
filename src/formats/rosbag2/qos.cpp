#include "formats/rosbag2/qos.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <map>

#include <fmt/format.h>

#include "formats/rosbag2/yaml.hpp"
#include "os/text.hpp"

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

std::string duration_yaml(std::optional<std::chrono::nanoseconds> duration) {
  const std::int64_t count = duration.value_or(std::chrono::nanoseconds::max()).count();  // rmw's infinity.
  return fmt::format("\n    sec: {}\n    nsec: {}", count / std::nano::den, count % std::nano::den);
}

void set_policy(Qos& qos, std::string_view key, std::string_view value) {
  if (key == "history") qos.keep_all = value == "2" || value == "keep_all";
  if (key == "depth") qos.depth = os::parse_integer<std::uint32_t>(value).value_or(0);
  if (key == "reliability") qos.reliable = value != "2" && value != "best_effort";
  if (key == "durability") qos.transient_local = value == "1" || value == "transient_local";
  if (key == "liveliness") qos.manual_liveliness = value == "3" || value == "manual_by_topic";
}

/// A profile while it is read. Its durations come in two parts.
struct Profile {
  static constexpr std::array<std::string_view, 3> keys{"deadline", "lifespan", "liveliness_lease_duration"};

  Qos qos;
  std::array<std::array<std::uint64_t, 2>, keys.size()> durations{};

  void set(YamlPath path, std::string_view value) {
    if (path.size() == 2) return set_policy(qos, path[1], value);
    const auto key = static_cast<std::size_t>(std::ranges::find(keys, path[1]) - keys.begin());
    if (key == keys.size() || (path[2] != "sec" && path[2] != "nsec")) return;
    durations[key][path[2] == "sec" ? 0 : 1] = os::parse_integer<std::uint64_t>(value).value_or(0);
  }

  /// Zero is the default, which is infinite. So is what DDS cannot say in 31 bits of seconds, as Foxy wrote it.
  [[nodiscard]] std::optional<std::chrono::nanoseconds> duration(std::size_t key) const {
    const auto [sec, nsec] = durations[key];
    if ((sec == 0 && nsec == 0) || sec >= INT32_MAX || nsec / std::nano::den + sec >= INT32_MAX) return std::nullopt;
    return std::chrono::nanoseconds(sec * std::nano::den + nsec);
  }

  [[nodiscard]] Qos whole() const {
    Qos result = qos;
    result.deadline = duration(0);
    result.lifespan = duration(1);
    result.lease = duration(2);
    return result;
  }
};

}  // namespace

std::string to_yaml(std::span<const Qos> offered) {
  std::string text;
  for (const Qos& qos : offered) {
    const int history = qos.depth == 0 ? 3 : 1;
    text += fmt::format(
        "{}- history: {}\n  depth: {}\n  reliability: {}\n  durability: {}\n  deadline:{}\n  lifespan:{}\n"
        "  liveliness: {}\n  liveliness_lease_duration:{}\n  avoid_ros_namespace_conventions: false",
        text.empty() ? "" : "\n", qos.keep_all ? 2 : history, qos.depth, qos.reliable ? 1 : 2,
        qos.transient_local ? 1 : 2, duration_yaml(qos.deadline), duration_yaml(qos.lifespan),
        qos.manual_liveliness ? 3 : 1, duration_yaml(qos.lease));
  }
  return text;
}

std::vector<Qos> qos_profiles(std::string_view qos) {
  std::map<std::size_t, Profile> read;
  (void)visit_yaml(qos, [&](YamlPath path, std::string_view value) {
    if (path.size() != 2 && path.size() != 3) return;
    const auto number = os::parse_integer<std::size_t>(path[0]);
    if (number && *number < qos_profiles_max) read[*number].set(path, value);
  });
  std::vector<Qos> profiles;
  profiles.reserve(read.size());
  for (const auto& [number, profile] : read) profiles.push_back(profile.whole());
  return profiles;
}

bool is_transient_local(std::string_view qos) { return std::ranges::any_of(qos_profiles(qos), &Qos::transient_local); }

std::string latched_qos() { return to_yaml(std::array{Qos{.transient_local = true, .depth = 1}}); }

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

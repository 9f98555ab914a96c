// What a topic's publishers offered, as rosbag2 keeps it: a list of profiles in YAML.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reel::formats {

/// By default, ROS 2's own default. An unset duration is infinite.
struct Qos {
  bool reliable = true;
  bool transient_local = false;
  bool keep_all = false;
  std::uint32_t depth = 10;  ///< 0 if discovery does not tell.
  std::optional<std::chrono::nanoseconds> deadline;
  std::optional<std::chrono::nanoseconds> lifespan;
  bool manual_liveliness = false;
  std::optional<std::chrono::nanoseconds> lease;

  bool operator==(const Qos&) const = default;
};

/// Further profiles of one topic are not read.
inline constexpr std::size_t qos_profiles_max = 4096;

/// For msg::Description::qos. It is in numbers, which every release reads.
[[nodiscard]] std::string to_yaml(std::span<const Qos> offered);

/// From numbers (up to Iron) or words (from Jazzy on). What a profile does not say clearly stays the default, and what
/// a broken text says before its fault still counts.
[[nodiscard]] std::vector<Qos> qos_profiles(std::string_view qos);

/// Whether any profile is transient-local.
[[nodiscard]] bool is_transient_local(std::string_view qos);

/// One reliable, transient-local profile, as tf2 offers for `/tf_static`.
[[nodiscard]] std::string latched_qos();

/// With numbers for the policies that are in words, which Humble and Iron fail on. Unchanged if any word has no number.
[[nodiscard]] std::string qos_in_numbers(std::string_view qos);

}  // namespace reel::formats

// What a topic's publishers offered, as rosbag2 keeps it: a list of profiles in YAML.
#pragma once

#include <string>
#include <string_view>

namespace reel::formats {

/// Whether any profile is transient-local, in numbers (up to Iron) or in words (from Jazzy on).
[[nodiscard]] bool is_transient_local(std::string_view qos);

/// One reliable, transient-local profile, as tf2 offers for `/tf_static`. It is in numbers, which every release reads.
[[nodiscard]] std::string latched_qos();

/// With numbers for the policies that are in words, which Humble and Iron fail on. Unchanged if any word has no number.
[[nodiscard]] std::string qos_in_numbers(std::string_view qos);

}  // namespace reel::formats

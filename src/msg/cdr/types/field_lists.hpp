// The built-in ROS 2 types, in a compact form of the `.msg` language: a type is followed by all the fields or constants
// that have it, a `;` ends the statement, and words are parted by any blank. The names and the order of fields make up
// a hash, so neither can be tidied.
#pragma once

#include <string_view>

namespace reel::msg::field_lists {

/// The interfaces at ROS 2's core, as of Jazzy.
extern const std::string_view core;
/// Those of visualisers, detectors and cars. Foxglove's are the versions that dimos has.
extern const std::string_view extra;
/// The types that were different up to Humble, and those that were so before it.
extern const std::string_view humble;
extern const std::string_view foxy;

}  // namespace reel::msg::field_lists

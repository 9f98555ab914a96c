#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reel::formats {

/// What reel takes from a bag's `metadata.yaml`, or from the copy within a file. The files tell all else better.
struct BagMetadata {
  std::vector<std::string> files;  ///< Without their folder, which the first versions put in front.
  std::optional<std::uint64_t> messages;
  std::map<std::string, std::string> notes;  ///< The custom data, and `ros_distro`.
  std::string problem;                       ///< A clause on why the text was not read to its end.
};

[[nodiscard]] BagMetadata parse_bag_metadata(std::string_view yaml);

}  // namespace reel::formats

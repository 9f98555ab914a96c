#include "formats/rosbag2/bag_metadata.hpp"

#include "formats/rosbag2/yaml.hpp"
#include "os/text.hpp"

namespace reel::formats {

BagMetadata parse_bag_metadata(std::string_view yaml) {
  BagMetadata metadata;
  metadata.problem = visit_yaml(yaml, [&](YamlPath path, std::string_view value) {
    // The copy within a file lacks this level.
    if (!path.empty() && path[0] == "rosbag2_bagfile_information") path = path.subspan(1);
    if (path.size() == 1 && path[0] == "message_count") metadata.messages = os::parse_integer<std::uint64_t>(value);
    if (path.size() == 1 && path[0] == "ros_distro" && !value.empty()) metadata.notes["ros_distro"] = value;
    if (path.size() == 2 && path[0] == "custom_data") metadata.notes[path[1]] = value;
    if (path.size() == 2 && path[0] == "relative_file_paths") {
      metadata.files.emplace_back(value.substr(value.find_last_of("/\\") + 1));
    }
  });
  return metadata;
}

}  // namespace reel::formats

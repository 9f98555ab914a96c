#include "formats/rosbag2/qos.hpp"

#include "formats/rosbag2/yaml.hpp"

namespace reel::formats {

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

}  // namespace reel::formats

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/log.hpp"

namespace reel::formats {

/// What reel takes from a bag's `metadata.yaml`, or from the copy within a file. The files tell all else better.
struct BagMetadata {
  struct Topic {
    std::string name;
    std::string type;
    std::string type_hash;
    std::string qos;
  };

  std::vector<std::string> files;  ///< Without their folder, which the first versions put in front.
  std::optional<std::uint64_t> messages;
  std::vector<Topic> topics;                 ///< At most channels_max.
  std::map<std::string, std::string> notes;  ///< The custom data, and `ros_distro`.
  std::string problem;                       ///< A clause on why the text was not read to its end.
};

[[nodiscard]] BagMetadata parse_bag_metadata(std::string_view yaml);

/// Gives channels the QoS and the type hash that they lack: `rosbags` leaves both out of its MCAP files.
void complete_channels(std::deque<Channel>& channels, std::vector<BagMetadata::Topic> topics);

}  // namespace reel::formats

#include "formats/rosbag2/bag_metadata.hpp"

#include <utility>

#include <fmt/format.h>

#include "formats/rosbag2/qos.hpp"
#include "formats/rosbag2/yaml.hpp"
#include "os/text.hpp"

namespace reel::formats {
namespace {

/// With a margin for later kinds than RIHS01.
constexpr std::size_t hash_bytes_max = 256;

/// Up to Iron, the profiles are one text. Later they are a list, which this makes that text again.
void add_qos(std::string& qos, YamlPath path, std::string_view value, std::vector<std::string>& before) {
  if (path.empty() && value.starts_with('-')) qos = value;
  if (path.size() != 2 && path.size() != 3) return;
  const bool is_new_profile = qos.empty() || before.empty() || before[0] != path[0];
  if (is_new_profile || before[1] != path[1]) {
    qos += fmt::format("{}{}{}:", qos.empty() ? "" : "\n", is_new_profile ? "- " : "  ", path[1]);
    before = {path[0], path[1]};
  }
  qos += path.size() == 2 ? fmt::format(" {}", value) : fmt::format("\n    {}: {}", path[2], value);
}

}  // namespace

BagMetadata parse_bag_metadata(std::string_view yaml) {
  BagMetadata metadata;
  std::vector<std::string> qos_path;
  metadata.problem = visit_yaml(yaml, [&](YamlPath path, std::string_view value) {
    // The copy within a file lacks this level.
    if (!path.empty() && path[0] == "rosbag2_bagfile_information") path = path.subspan(1);
    if (path.size() == 1 && path[0] == "message_count") metadata.messages = os::parse_integer<std::uint64_t>(value);
    if (path.size() == 1 && path[0] == "ros_distro" && !value.empty()) metadata.notes["ros_distro"] = value;
    if (path.size() == 2 && path[0] == "custom_data") metadata.notes[path[1]] = value;
    if (path.size() == 2 && path[0] == "relative_file_paths") {
      metadata.files.emplace_back(value.substr(value.find_last_of("/\\") + 1));
    }
    if (path.size() < 4 || path[0] != "topics_with_message_count" || path[2] != "topic_metadata") return;
    const std::size_t place = os::parse_integer<std::size_t>(path[1]).value_or(channels_max);
    if (place >= channels_max) return;
    if (place >= metadata.topics.size()) metadata.topics.resize(place + 1);
    BagMetadata::Topic& topic = metadata.topics[place];
    if (path[3] == "name") topic.name = value;
    if (path[3] == "type") topic.type = value;
    if (path[3] == "type_description_hash" && value.starts_with("RIHS"))
      topic.type_hash = value.substr(0, hash_bytes_max);
    if (path[3] == "offered_qos_profiles") add_qos(topic.qos, path.subspan(4), value, qos_path);
  });
  return metadata;
}

void complete_channels(std::deque<Channel>& channels, std::vector<BagMetadata::Topic> topics) {
  for (BagMetadata::Topic& topic : topics) {
    const bool latched = is_transient_local(topic.qos);
    for (Channel& channel : channels) {
      if (channel.topic != topic.name || channel.type != topic.type) continue;
      if (channel.description.type_hash.empty()) channel.description.type_hash = topic.type_hash;
      if (!channel.description.qos.empty()) continue;
      // The topic's channels are one stream, for which one copy does.
      channel.description.qos = std::exchange(topic.qos, "");
      channel.latched = channel.latched || latched;
    }
  }
}

}  // namespace reel::formats

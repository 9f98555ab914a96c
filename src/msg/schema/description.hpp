#pragma once

#include <map>
#include <string>
#include <vector>

namespace reel::msg {

/// What a file or a transport says of a stream, beyond its topic and the name of its type. Any part may be empty.
struct Description {
  /// Of the messages: `lcm`, `cdr`, or another program's word, such as `protobuf`. Empty: as the type's name is spelt.
  std::string encoding;
  /// The type and all that it refers to, byte for byte as it came.
  std::string schema;
  /// Of `schema`, by MCAP's names, such as `ros2msg`. Empty: the encoding's own.
  std::string schema_language;
  /// What earlier runs or parts had as `schema`, where that differs.
  std::vector<std::string> earlier_schemas;
  /// ROS 2's, with `RIHS01_` in front.
  std::string type_hash;
  /// What its publishers offered, as rosbag2's YAML.
  std::string qos;
  /// The other keys of an MCAP channel.
  std::map<std::string, std::string> metadata;
  /// Its channel has no `#type`: a fingerprint or a setting gave the type.
  bool bare_channel = false;

  bool operator==(const Description&) const = default;
};

}  // namespace reel::msg

// A bag's metadata.yaml, and a topic's QoS profiles.

#include <string>

#include "formats/rosbag2/bag_metadata.hpp"
#include "formats/rosbag2/qos.hpp"
#include "fuzz.hpp"

std::vector<reel::Bytes> reel::fuzz::seeds() {
  return {
      bytes(formats::latched_qos()),
      bytes("rosbag2_bagfile_information:\n  message_count: &n 3\n  relative_file_paths:\n    - a/a_0.db3\n"
            "  custom_data: {robot: \"spot\", n: *n, ? [a]: b}\n  ros_distro: jazzy\n"
            "  topics_with_message_count:\n  - topic_metadata: {name: /a, offered_qos_profiles: [{a: 1, b: {c: 2}}]}")};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  const std::string_view text = fuzz::text(fuzz::view(data, size));
  (void)formats::is_transient_local(text);
  fuzz::require(formats::qos_in_numbers(text).size() <= text.size(), "a number is shorter than its word");
  for (const std::string& file : formats::parse_bag_metadata(text).files) {
    fuzz::require(file.find('/') == std::string::npos, "a listed file lies in the bag's folder");
  }
  return 0;
}

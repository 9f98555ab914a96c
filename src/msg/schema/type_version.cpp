#include "msg/schema/type_version.hpp"

#include <fmt/format.h>

#include "msg/lcm/encoding.hpp"
#include "msg/message_type.hpp"
#include "os/hash.hpp"

namespace reel::msg {

std::string type_version(std::string_view name, const Description& description) {
  if (description.type_hash.empty() && description.schema.empty()) return "";
  // Each LCM message starts with its fingerprint, so one stream can hold several versions.
  if (MessageType(name, description.encoding).encoding() == lcm_encoding().name()) return "";
  if (!description.type_hash.empty()) return description.type_hash;
  return fmt::format("{:016x}", os::name_hash(description.schema));
}

}  // namespace reel::msg

#include "transport/ros2/names.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "os/error.hpp"
#include "transport/sink.hpp"

namespace reel::transport::ros2 {
namespace {

/// rmw's limit, which leaves room for the prefix that DDS's names get.
constexpr std::size_t topic_bytes_max = 247;

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

bool is_identifier(std::string_view text) {
  const auto starts = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  return !text.empty() && starts(text.front()) &&
         std::ranges::all_of(text, [&](char c) { return starts(c) || (c >= '0' && c <= '9'); });
}

[[noreturn]] void refuse(const std::string& problem) {
  throw UnfitTopic(Error(Errc::invalid_argument, os::printable(problem)));
}

/// Whether `pattern` spells out a hidden `part`, or at least the underscore that begins one.
bool names_part(std::string_view pattern, std::string_view part) {
  const std::string_view topic = shm::split_channel(pattern).topic;
  return topic.starts_with('_') || topic.find("/_") != std::string_view::npos ||
         topic.find(part) != std::string_view::npos;
}

}  // namespace

std::optional<std::string> wire_type(std::string_view type) {
  std::vector<std::string_view> parts = split(type, "/");
  if (parts.size() == 2) parts.insert(parts.begin() + 1, "msg");
  if (parts.size() != 3 || !std::ranges::all_of(parts, is_identifier)) return std::nullopt;
  return fmt::format("{}::{}::dds_::{}_", parts[0], parts[1], parts[2]);
}

std::string type_from_wire(std::string_view wire) {
  std::vector<std::string_view> parts = split(wire, "::");
  if (parts.size() != 4 || parts[2] != "dds_" || !parts[3].ends_with('_')) return std::string(wire);
  parts[3].remove_suffix(1);
  if (!std::ranges::all_of(parts, is_identifier)) return std::string(wire);
  return fmt::format("{}/{}/{}", parts[0], parts[1], parts[3]);
}

void check_names(shm::TopicName name) {
  if (name.topic.size() > topic_bytes_max) {
    refuse(fmt::format("ROS 2 takes no topic of over {} bytes; give it a shorter name with --remap", topic_bytes_max));
  }
  if (!name.topic.starts_with('/') || !std::ranges::all_of(split(name.topic.substr(1), "/"), is_identifier)) {
    refuse(
        fmt::format("ROS 2 takes no topic '{}', since each part must follow a slash, have only letters, digits and "
                    "underscores, and not begin with a digit; give it another name with --remap",
                    name.topic));
  }
  if (!wire_type(name.type)) {
    refuse(fmt::format("'{}' is no ROS 2 type, such as pkg/msg/Type; play it on another transport", name.type));
  }
}

bool is_wanted(const shm::Interest& wanted, shm::TopicName name) {
  const std::vector<std::string_view> parts = split(name.topic, "/");
  const auto hidden = std::ranges::find_if(parts, [](std::string_view part) { return part.starts_with('_'); });
  if (hidden != parts.end()) {
    shm::Interest naming{.ignore_leading_slash = wanted.ignore_leading_slash};
    for (const shm::Rule& rule : wanted.rules) {
      if (rule.queue_messages > 0 && !rule.only_sizes && names_part(rule.pattern, *hidden))
        naming.rules.push_back(rule);
    }
    if (naming.match(name) == nullptr) return false;
  }
  return wanted.accepts_type(name.type) && wanted.match(name) != nullptr;
}

}  // namespace reel::transport::ros2

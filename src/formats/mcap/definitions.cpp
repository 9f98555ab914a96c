#include "formats/mcap/definitions.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "formats/rosbag2/bag_metadata.hpp"
#include "formats/rosbag2/qos.hpp"
#include "os/error.hpp"

namespace reel::formats::mcap {
namespace {

/// What an entry of a map costs beyond its text.
constexpr std::uint64_t entry_bytes = 128;
/// Other programs' metadata becomes notes, which `info` prints and each part of a recording repeats.
constexpr std::size_t notes_max = 256;
constexpr std::size_t note_bytes_max = 4 * os::kib;

std::uint64_t memory_of(const Properties& properties) {
  std::uint64_t bytes = entry_bytes;
  for (const auto& [key, value] : properties) bytes += entry_bytes + key.size() + value.size();
  return bytes;
}

std::string take_key(Properties& properties, const char* key) {
  auto entry = properties.extract(key);
  return entry ? std::move(entry.mapped()) : std::string();
}

}  // namespace

bool Definitions::define(Op op, ByteView body) {
  FieldReader in(body);
  const std::uint16_t id = in.u16();
  if (op == Op::schema) {
    Schema schema{std::string(in.string()), std::string(in.string()), std::string(in.string())};
    if (!in.ok()) return false;
    if (const auto known = schemas_.find(id); known != schemas_.end()) return known->second == schema;
    if (id == 0 || published_) return true;  // The format says to ignore the id 0.
    charge(entry_bytes + body.size());
    schemas_.emplace(id, std::move(schema));
    return true;
  }
  ChannelRecord channel{id, in.u16(), std::string(in.string()), std::string(in.string())};
  std::optional<Properties> metadata = read_properties(in);
  if (!metadata) return false;
  channel.metadata = std::move(*metadata);
  const std::optional<std::size_t> place = place_of(id);
  if (place && !channels_[*place].adopted) return channels_[*place] == channel;
  if (published_) return true;
  charge(body.size() + memory_of(channel.metadata));
  const std::size_t taken = place ? *place : adopt(id);
  channels_[taken] = std::move(channel);
  return true;
}

bool Definitions::add_metadata(ByteView body) {
  FieldReader in(body);
  const std::string_view name = in.string();
  std::optional<Properties> properties = read_properties(in);
  if (!properties) return false;
  charge(name.size() + memory_of(*properties));
  metadata_.emplace_back(name, std::move(*properties));
  return true;
}

std::size_t Definitions::adopt(std::uint16_t id) {
  if (channels_.size() == channels_max) {
    throw Error(Errc::limit_exceeded,
                fmt::format("{} has more than {} channels; choose some with `mcap filter`", file_, channels_max));
  }
  channels_.push_back({.id = id, .topic = fmt::format("/unknown_channel_{}", id), .adopted = true});
  places_.resize(std::max<std::size_t>(places_.size(), id + 1U));
  places_[id] = static_cast<std::uint16_t>(channels_.size());
  return channels_.size() - 1;
}

bool Definitions::has_all_schemas() const {
  return std::ranges::all_of(channels_,
                             [&](const auto& one) { return one.schema == 0 || schemas_.contains(one.schema); });
}

void Definitions::publish(Log::Contents& contents) {
  published_ = true;
  contents.channels.resize(channels_.size());
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const ChannelRecord& record = channels_[i];
    describe(record, contents.channels[i]);
    if (!record.adopted && (record.schema == 0 || schemas_.contains(record.schema))) continue;
    contents.notices.push_back(fmt::format("{} lacks the record that describes {}, so its messages have no type", file_,
                                           os::printable(record.topic)));
  }
  take_metadata(contents);
  contents.metadata = std::move(metadata_);
}

std::optional<Properties> Definitions::read_properties(FieldReader& in) const {
  Properties properties;
  FieldReader entries(in.sized());
  while (!entries.empty()) {
    const std::string_view key = entries.string();
    properties[std::string(key)] = entries.string();
    require_room(properties.size() * entry_bytes);
  }
  return in.ok() && entries.ok() ? std::optional(std::move(properties)) : std::nullopt;
}

void Definitions::charge(std::uint64_t bytes) {
  require_room(bytes);
  bytes_ += bytes;
}

void Definitions::require_room(std::uint64_t bytes) const {
  if (bytes_ + bytes <= definition_bytes_max) return;
  throw Error(Errc::limit_exceeded,
              fmt::format("the schemas, channels and metadata of {} take more than {}; choose some topics with "
                          "`mcap filter`",
                          file_, os::format_size(definition_bytes_max)));
}

void Definitions::describe(const ChannelRecord& record, Channel& channel) {
  msg::Description& description = channel.description;
  channel.topic = record.topic;
  description.encoding = record.encoding;
  description.metadata = record.metadata;
  description.qos = take_key(description.metadata, qos_key);
  description.type_hash = take_key(description.metadata, type_hash_key);
  description.bare_channel = take_key(description.metadata, bare_key) == "true";
  const auto latching = description.metadata.find("latching");  // ROS 1's.
  channel.latched = is_transient_local(description.qos) ||
                    (latching != description.metadata.end() && (latching->second == "true" || latching->second == "1"));
  const auto found = schemas_.find(record.schema);
  if (found == schemas_.end()) return;
  const Schema& schema = found->second;
  // An export gives a stream without a type such a schema, since rosbag2 insists on one.
  if (schema == Schema{.name = record.encoding}) return;
  charge(schema.name.size() + schema.encoding.size() + schema.data.size());
  channel.type = schema.name;
  description.schema = schema.data;
  description.schema_language = schema.encoding;
  // Else the spelling of the type's name would be taken for the encoding.
  if (description.encoding.empty()) description.encoding = "raw";
}

void Definitions::take_metadata(Log::Contents& contents) const {
  std::uint64_t left_out = 0;
  const auto add = [&](std::string key, std::string_view value) {
    const bool fits = key.size() + value.size() <= note_bytes_max && contents.notes.size() < notes_max;
    if (fits) contents.notes[std::move(key)] = value;
    left_out += fits ? 0 : 1;
  };
  std::vector<BagMetadata::Topic> topics;  // rosbag2 writes the record anew when it closes the file.
  for (const auto& [name, properties] : metadata_) {
    if (name.substr(0, name.find('.')) == ledger_record) continue;
    for (const auto& [key, value] : properties) {
      if (name != "rosbag2") {
        add(fmt::format("{}.{}", std::string_view(name).substr(0, note_bytes_max), key), value);
      } else if (key == "ROS_DISTRO") {
        add("ros_distro", value);
      } else if (key == "serialized_metadata") {
        BagMetadata bag = parse_bag_metadata(value);
        for (const auto& [note, text] : bag.notes) add(note, text);
        left_out += bag.problem.empty() ? 0 : 1;
        topics = std::move(bag.topics);
      }
    }
  }
  complete_channels(contents.channels, std::move(topics));
  if (left_out == 0) return;
  contents.notices.push_back(
      fmt::format("{} has {} in its metadata that reel leaves out, since it keeps up to {} of {} "
                  "each as notes; `mcap get metadata` shows them",
                  file_, os::format_count(left_out, "value"), notes_max, os::format_size(note_bytes_max)));
}

}  // namespace reel::formats::mcap

#include "transport/ros2/dds/discovery.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "transport/ros2/dds/news.hpp"

namespace reel::transport::dds {
namespace {

/// With a margin for later kinds than RIHS01.
constexpr std::size_t hash_bytes_max = 256;

Guid guid_of(const dds_guid_t& key) {
  Guid guid{};
  std::ranges::copy(key.v, guid.begin());
  return guid;
}

/// USER_DATA is a list of `key=value;`.
std::string type_hash_of(const dds_qos_t* qos) {
  void* data = nullptr;
  std::size_t size = 0;
  if (!dds_qget_userdata(qos, &data, &size) || data == nullptr) return {};
  const std::unique_ptr<void, void (*)(void*)> owner(data, dds_free);
  const std::string list = ';' + std::string(static_cast<const char*>(data), size);
  constexpr std::string_view key = ";typehash=";
  const std::size_t found = list.find(key);
  if (found == std::string::npos) return {};
  std::string hash = list.substr(found + key.size());
  hash.resize(std::min(hash.size(), hash.find_first_of(std::string_view(";\0", 2))));
  const bool sound = hash.starts_with("RIHS") && hash.size() <= hash_bytes_max &&
                     hash.find_first_not_of("RIHS_0123456789abcdef") == std::string::npos;
  return sound ? hash : std::string();
}

std::optional<std::chrono::nanoseconds> finite(dds_duration_t duration) {
  // Each vendor rounds its infinity of 2^31 seconds in its own way.
  if (duration >= DDS_SECS(INT32_MAX)) return std::nullopt;
  return std::chrono::nanoseconds(duration);
}

ros2::Qos qos_of(const dds_qos_t* qos, const Guid& guid) {
  dds_reliability_kind_t reliability = DDS_RELIABILITY_RELIABLE;
  dds_durability_kind_t durability = DDS_DURABILITY_VOLATILE;
  dds_history_kind_t history = DDS_HISTORY_KEEP_LAST;
  dds_liveliness_kind_t liveliness = DDS_LIVELINESS_AUTOMATIC;
  std::int32_t depth = 0;
  dds_duration_t deadline = DDS_INFINITY;
  dds_duration_t lifespan = DDS_INFINITY;
  dds_duration_t lease = DDS_INFINITY;
  dds_qget_reliability(qos, &reliability, nullptr);
  dds_qget_durability(qos, &durability);
  dds_qget_history(qos, &history, &depth);
  dds_qget_liveliness(qos, &liveliness, &lease);
  dds_qget_deadline(qos, &deadline);
  dds_qget_lifespan(qos, &lifespan);
  // A GUID begins with its vendor. Others need not announce their history, for which Cyclone then puts in 1.
  const bool from_cyclone = guid[0] == 0x01 && guid[1] == 0x10;
  const bool keep_all = history == DDS_HISTORY_KEEP_ALL;
  const bool depth_known = !keep_all && (depth > 1 || (depth == 1 && from_cyclone));
  return {.reliable = reliability == DDS_RELIABILITY_RELIABLE,
          .transient_local = durability != DDS_DURABILITY_VOLATILE,
          .keep_all = keep_all,
          .depth = depth_known ? static_cast<std::uint32_t>(depth) : 0,
          .deadline = finite(deadline),
          .lifespan = finite(lifespan),
          .manual_liveliness = liveliness != DDS_LIVELINESS_AUTOMATIC,
          .lease = finite(lease)};
}

bool in_default_partition(const dds_qos_t* qos) {
  std::uint32_t count = 0;
  char** names = nullptr;
  if (!dds_qget_partition(qos, &count, &names)) return true;
  bool found = count == 0;
  for (char* name : std::span(names, count)) {
    found |= std::string_view(name).find_first_not_of('*') == std::string_view::npos;
    dds_free(name);
  }
  dds_free(static_cast<void*>(names));
  return found;
}

/// Our readers ask for the least of every other policy.
std::string obstacle_of(const dds_qos_t* qos) {
  if (!in_default_partition(qos)) return "is in a DDS partition";
  dds_ownership_kind_t ownership = DDS_OWNERSHIP_SHARED;
  dds_qget_ownership(qos, &ownership);
  return ownership == DDS_OWNERSHIP_SHARED ? "" : "asks for exclusive ownership";
}

Endpoint endpoint_of(const dds_builtintopic_endpoint_t& found) {
  const Guid guid = guid_of(found.key);
  constexpr unsigned keyed_writer = 0x02;
  return {.guid = guid,
          .topic = found.topic_name,
          .type = found.type_name,
          .type_hash = type_hash_of(found.qos),
          .qos = qos_of(found.qos, guid),
          .keyed = (guid.back() & 0x3fU) == keyed_writer,
          .obstacle = obstacle_of(found.qos)};
}

/// Cyclone calls it for a new writer before it matches that with any reader.
void on_news(dds_entity_t reader, void* context) noexcept {
  const Watcher& watcher = *static_cast<const Watcher*>(context);
  dds_instance_handle_t self = 0;
  dds_get_instance_handle(dds_get_participant(reader), &self);
  const auto use = [&](const dds_builtintopic_endpoint_t& found, const dds_sample_info_t& info) {
    if (info.valid_data && found.participant_instance_handle != self) watcher.came(endpoint_of(found));
    if (info.instance_state != DDS_IST_ALIVE) watcher.went(guid_of(found.key));
  };
  if (!take_all<dds_builtintopic_endpoint_t>(reader, use)) watcher.missed();
}

}  // namespace

void watch_writers(dds_entity_t participant, Watcher& watcher) {
  follow(participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, on_news, &watcher);
}

void watch_readers(dds_entity_t participant, Watcher& watcher) {
  follow(participant, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, on_news, &watcher);
}

}  // namespace reel::transport::dds

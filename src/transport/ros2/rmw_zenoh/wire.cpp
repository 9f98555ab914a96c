#include "transport/ros2/rmw_zenoh/wire.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <xxhash.h>

#include "os/copy.hpp"
#include "os/text.hpp"

namespace reel::transport::rmw_zenoh {
namespace {

constexpr auto none = std::string_view::npos;
constexpr std::string_view token_space = "@ros2_lv";
constexpr std::uint64_t giga = 1'000'000'000;
/// A token leaves out the seconds and the nanoseconds of a duration, each where it equals this one's.
constexpr std::uint64_t infinite_ns = std::numeric_limits<std::int64_t>::max();

/// The chunks of a token. Later releases add some at the end.
enum Chunk : std::size_t { space_at = 0, role_at = 5, topic_at = 9, type_at, hash_at, qos_at };
/// The numbers of a token's QoS, which the signs in `qos_signs` separate.
enum Policy : std::size_t { reliability, durability, history, depth, deadline, lifespan = 6, liveliness = 8, lease };
constexpr std::string_view qos_signs = "::,:,:,:,,";
using Policies = std::array<std::optional<std::uint64_t>, qos_signs.size() + 1>;
// The values of rmw's enumerations that are not rmw_zenoh's defaults.
constexpr std::uint64_t best_effort = 2;
constexpr std::uint64_t transient_local = 1;
constexpr std::uint64_t keep_all = 2;
constexpr std::uint64_t manual_by_topic = 3;

std::vector<std::string_view> split(std::string_view text, std::string_view signs) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find_first_of(signs)) != none; text.remove_prefix(end + 1))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

std::string replaced(std::string_view text, char from, char to) {
  std::string copy(text);
  std::ranges::replace(copy, from, to);
  return copy;
}

std::optional<std::chrono::nanoseconds> duration_at(const Policies& policies, Policy at) {
  const std::uint64_t seconds = std::min(policies[at].value_or(infinite_ns / giga), infinite_ns / giga);
  const std::uint64_t total = seconds * giga + std::min(policies[at + 1].value_or(infinite_ns % giga), infinite_ns);
  if (total == 0 || seconds == infinite_ns / giga || total >= infinite_ns) return std::nullopt;
  return std::chrono::nanoseconds(static_cast<std::int64_t>(total));
}

std::optional<ros2::Qos> parse_qos(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ":,");
  Policies policies;
  if (parts.size() < policies.size()) return std::nullopt;
  for (std::size_t i = 0; i < policies.size(); ++i) {
    policies[i] = os::parse_integer<std::uint64_t>(parts[i]);
    if (!policies[i] && !parts[i].empty()) return std::nullopt;
  }
  return ros2::Qos{.reliable = policies[reliability] != best_effort,
                   .transient_local = policies[durability] == transient_local,
                   .keep_all = policies[history] == keep_all,
                   .depth = static_cast<std::uint32_t>(std::min<std::uint64_t>(
                       policies[depth].value_or(usual_depth), std::numeric_limits<std::int32_t>::max())),
                   .deadline = duration_at(policies, deadline),
                   .lifespan = duration_at(policies, lifespan),
                   .manual_liveliness = policies[liveliness] == manual_by_topic,
                   .lease = duration_at(policies, lease)};
}

std::string text_of(const ros2::Qos& qos) {
  const auto number = [](bool set, std::uint64_t value) { return set ? fmt::to_string(value) : std::string(); };
  const auto duration = [](std::optional<std::chrono::nanoseconds> time) {
    if (!time) return std::string(",");
    const auto total = static_cast<std::uint64_t>(time->count());
    return fmt::format("{},{}", total / giga, total % giga);
  };
  return fmt::format("{}:{}:{},{}:{}:{}:{},{}", number(!qos.reliable, best_effort),
                     number(qos.transient_local, transient_local), number(qos.keep_all, keep_all),
                     number(qos.depth != usual_depth, qos.depth), duration(qos.deadline), duration(qos.lifespan),
                     number(qos.manual_liveliness, manual_by_topic), duration(qos.lease));
}

std::string owner_prefix(const Owner& owner) {
  return fmt::format("{}/{}/{}/", token_space, owner.domain, owner.session);
}

/// The node is number 0, in the root enclave and the root namespace.
std::string token_head(const Owner& owner, std::uint64_t id, std::string_view role) {
  return fmt::format("{}0/{}/{}/%/%/{}", owner_prefix(owner), id, role, owner.node);
}

std::int64_t little_endian(ByteView bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8U | std::to_integer<std::uint64_t>(bytes[i]);
  return static_cast<std::int64_t>(value);
}

}  // namespace

std::string key_of(std::uint32_t domain, const Name& name) {
  return fmt::format("{}{}/{}/{}", domain, name.topic, name.type, name.hash);
}

std::optional<Name> parse_key(std::string_view key) {
  if (key.size() > key_bytes_max || std::ranges::count(key, '/') < 3) return std::nullopt;
  const std::size_t topic = key.find('/');
  const std::size_t hash = key.rfind('/');
  const std::size_t type = key.rfind('/', hash - 1);
  Name name{std::string(key.substr(topic, type - topic)), std::string(key.substr(type + 1, hash - type - 1)),
            std::string(key.substr(hash + 1))};
  if (name.type.find("::") == none) return std::nullopt;
  return name;
}

std::string all_tokens(std::uint32_t domain) { return fmt::format("{}/{}/**", token_space, domain); }

std::string node_token(const Owner& owner) { return token_head(owner, 0, "NN"); }

std::string token_of(const Owner& owner, std::uint64_t id, const Endpoint& endpoint) {
  const Name& name = endpoint.name;
  return fmt::format("{}/{}/{}/{}/{}", token_head(owner, id, endpoint.role == Role::publisher ? "MP" : "MS"),
                     replaced(name.topic, '/', '%'), name.type, name.hash, text_of(endpoint.qos));
}

bool is_token_of(const Owner& owner, std::string_view token) { return token.starts_with(owner_prefix(owner)); }

std::optional<Endpoint> parse_token(std::string_view token) {
  if (token.size() > key_bytes_max) return std::nullopt;
  const std::vector<std::string_view> chunks = split(token, "/");
  if (chunks.size() <= qos_at || chunks[space_at] != token_space) return std::nullopt;
  const std::optional<ros2::Qos> qos = parse_qos(chunks[qos_at]);
  const Name name{replaced(chunks[topic_at], '%', '/'), std::string(chunks[type_at]), std::string(chunks[hash_at])};
  // We subscribe to this key, so it has to be a valid one, and without wildcards.
  const std::string key = key_of(0, name);
  if (!qos || !name.topic.starts_with('/') || name.hash.empty() || key.find("//") != none ||
      key.find_first_of(std::string_view("*$?#@\0", 6)) != none || parse_key(key) != name)
    return std::nullopt;
  const std::string_view role = chunks[role_at];
  return Endpoint{role == "MP" ? Role::publisher : role == "MS" ? Role::subscriber : Role::service, name, *qos};
}

Gid gid_of(std::string_view token) {
  const XXH128_hash_t hash = XXH3_128bits(token.data(), token.size());
  Gid gid{};
  os::put_little_endian(os::put_little_endian(gid.data(), hash.low64, 8), hash.high64, 8);
  return gid;
}

AttachmentBytes encode(const Attachment& attachment) {
  AttachmentBytes bytes{};
  std::byte* next = os::put_little_endian(bytes.data(), static_cast<std::uint64_t>(attachment.sequence), 8);
  next = os::put_little_endian(next, static_cast<std::uint64_t>(attachment.publish_ns), 8);
  os::copy(attachment.gid, os::put_little_endian(next, attachment.gid.size(), 1));
  return bytes;
}

std::optional<Attachment> parse_attachment(ByteView bytes) {
  // A string or an array has its length in front, in one byte.
  constexpr std::array<std::string_view, 3> labels{"\17sequence_number", "\20source_timestamp", "\12source_gid"};
  constexpr std::array<std::size_t, 3> sizes{8, 8, 1 + sizeof(Gid)};
  const bool labelled = os::text_of(bytes).starts_with(labels[0]);
  std::array<ByteView, 3> fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string_view label = labelled ? labels[i] : "";
    if (bytes.size() < label.size() + sizes[i] || !os::text_of(bytes).starts_with(label)) return std::nullopt;
    fields[i] = bytes.subspan(label.size(), sizes[i]);
    bytes = bytes.subspan(label.size() + sizes[i]);
  }
  if (fields[2][0] != std::byte{sizeof(Gid)}) return std::nullopt;
  Attachment attachment{
      .sequence = little_endian(fields[0]), .publish_ns = little_endian(fields[1]), .labelled = labelled};
  os::copy(fields[2].subspan(1), attachment.gid.data());
  return attachment;
}

}  // namespace reel::transport::rmw_zenoh

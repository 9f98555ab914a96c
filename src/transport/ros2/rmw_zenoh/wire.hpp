// rmw_zenoh's keys, liveliness tokens and attachments. Needs no Zenoh.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "reel/bytes.hpp"
#include "transport/ros2/qos.hpp"

namespace reel::transport::rmw_zenoh {

/// What Humble, which has no type hashes, puts in their place.
inline constexpr std::string_view humble_hash = "TypeHashNotSupported";
/// The depth that a token leaves out, and that a node takes when it is given none.
inline constexpr std::uint32_t usual_depth = 42;
/// A longer key or token is not a node's: ROS 2 keeps each name under 256 bytes.
inline constexpr std::size_t key_bytes_max = 2048;

/// A publisher reaches a subscriber only if all three are equal.
struct Name {
  std::string topic;  ///< With its leading slash.
  std::string type;   ///< `p::msg::dds_::T_`.
  std::string hash;

  [[nodiscard]] bool has_hash() const { return hash.starts_with("RIHS"); }
  bool operator==(const Name&) const = default;
};

[[nodiscard]] std::string key_of(std::uint32_t domain, const Name& name);
/// Nothing if the key is not shaped like a topic's.
[[nodiscard]] std::optional<Name> parse_key(std::string_view key);

enum class Role { publisher, subscriber, service };

/// What a liveliness token announces.
struct Endpoint {
  Role role = Role::publisher;
  Name name;
  ros2::Qos qos;
};

/// Who announces it: a session with one node.
struct Owner {
  std::uint32_t domain = 0;
  std::string session;  ///< Zenoh's id for it.
  std::string node;
};

/// The key expression of all tokens in a domain.
[[nodiscard]] std::string all_tokens(std::uint32_t domain);
[[nodiscard]] std::string node_token(const Owner& owner);
/// For a publisher or a subscriber. `id` counts the owner's endpoints, from 1.
[[nodiscard]] std::string token_of(const Owner& owner, std::uint64_t id, const Endpoint& endpoint);
[[nodiscard]] bool is_token_of(const Owner& owner, std::string_view token);
/// Nothing for a node's own token, or a malformed one.
[[nodiscard]] std::optional<Endpoint> parse_token(std::string_view token);

using Gid = std::array<std::byte, 16>;
/// The id that the publisher with this token puts into its attachments.
[[nodiscard]] Gid gid_of(std::string_view token);

/// What a publisher sends beside each message. A node drops a message without it.
struct Attachment {
  std::int64_t sequence = 0;  ///< From 1.
  std::int64_t publish_ns = 0;
  Gid gid{};
  bool labelled = false;  ///< It came in the layout before rmw_zenoh 0.6, which had a label before each field.
};

using AttachmentBytes = std::array<std::byte, 33>;
[[nodiscard]] AttachmentBytes encode(const Attachment& attachment);
/// Nothing unless it has one of the two layouts.
[[nodiscard]] std::optional<Attachment> parse_attachment(ByteView bytes);

}  // namespace reel::transport::rmw_zenoh

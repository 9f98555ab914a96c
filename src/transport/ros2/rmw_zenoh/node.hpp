#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <string_view>

#include "transport/ros2/rmw_zenoh/wire.hpp"
#include "transport/zenoh/listener.hpp"
#include "transport/zenoh/session.hpp"

namespace reel::transport::rmw_zenoh {

/// What a node's session starts from: rmw_zenoh's defaults, and its environment variables.
[[nodiscard]] ZenohBase node_settings();
/// For a zenoh-c that has no advanced publishers and subscribers.
[[noreturn]] void refuse_stable_zenoh();

/// A view of `key`, which must outlive it. Throws Error if Zenoh does not take it.
[[nodiscard]] z_view_keyexpr_t view_key(const std::string& key);

/// Our place in ROS 2's graph, until it is destroyed. Use from one thread at a time. Failures throw Error.
class Node {
 public:
  /// Its name is `job` and a part of the session's id, since ROS 2 warns of nodes that share a name.
  Node(const ZenohSession& session, std::uint32_t domain, std::string_view job);

  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }
  /// Returns the endpoint's id.
  Gid announce(const Endpoint& endpoint);
  /// Has `listener` call `see` for the others' tokens as they come and go, and waits until those there are have come.
  void watch(ZenohListener& listener, std::function<void(std::string_view token, bool alive)> see) const;
  /// A warning if it has nobody to talk to yet.
  [[nodiscard]] std::string loneliness() const;

 private:
  void declare(const std::string& token);

  const ZenohSession& session_;
  Owner owner_;
  std::list<ZenohOwned<z_owned_liveliness_token_t>> declared_;
};

}  // namespace reel::transport::rmw_zenoh

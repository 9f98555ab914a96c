#pragma once

#include <cstdlib>
#include <string>

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include "transport/lcm/network.hpp"

namespace reel::test {

using transport::lcm::MulticastRoute;

/// Moves the test, and the threads and processes that it starts later, into a new network namespace with only `lo`.
/// Call it before starting any. False if the system forbids it.
[[nodiscard]] inline bool enter_private_network(MulticastRoute multicast = MulticastRoute::loopback) {
  ::unsetenv("LCM_DEFAULT_URL");
  return transport::lcm::enter_private_network(multicast);
}

inline constexpr int cannot_forbid = 77;

/// For a child process: makes it one that may not enter a private network, or exits with `cannot_forbid`.
inline void forbid_private_networks() {
  // The limit belongs to the new user namespace, so the host keeps its own.
  const auto to_itself = [](unsigned id) { return std::to_string(id) + ' ' + std::to_string(id) + " 1"; };
  const std::string users = to_itself(::geteuid());
  const std::string groups = to_itself(::getegid());
  const auto write = transport::lcm::detail::write_text;
  if (::unshare(CLONE_NEWUSER) != 0 || !write("/proc/self/uid_map", users) || !write("/proc/self/setgroups", "deny") ||
      !write("/proc/self/gid_map", groups) || !write("/proc/sys/user/max_net_namespaces", "0")) {
    ::_exit(cannot_forbid);
  }
}

}  // namespace reel::test

/// Enters a private network with multicast on `lo`, or skips the test, visibly.
#define REEL_NEEDS_PRIVATE_NETWORK() \
  if (!reel::test::enter_private_network()) GTEST_SKIP() << "needs a network namespace: root, or user namespaces"

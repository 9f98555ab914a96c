#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

#include "transport/lcm/network.hpp"

namespace reel::test {

using transport::lcm::MulticastRoute;

/// Moves the test, and the threads and processes that it starts later, into a new network namespace with only `lo`.
/// Call it before starting any. False if the system forbids it.
[[nodiscard]] inline bool enter_private_network(MulticastRoute multicast = MulticastRoute::loopback) {
  ::unsetenv("LCM_DEFAULT_URL");
  return transport::lcm::enter_private_network(multicast);
}

}  // namespace reel::test

/// Enters a private network with multicast on `lo`, or skips the test, visibly.
#define REEL_NEEDS_PRIVATE_NETWORK() \
  if (!reel::test::enter_private_network()) GTEST_SKIP() << "needs a network namespace: root, or user namespaces"

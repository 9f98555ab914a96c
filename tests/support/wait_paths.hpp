#pragma once

#include <cstdlib>

#include "os/wait/futex_watch.hpp"
#include "support/support.hpp"

namespace reel::test {

/// A suite whose cases run once on each wait path. Instantiate it with REEL_ON_BOTH_WAIT_PATHS.
class OnWaitPath : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    ::setenv("REEL_IO", GetParam(), 1);
    try {
      std::ignore = os::wait_path();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

}  // namespace reel::test

#define REEL_ON_BOTH_WAIT_PATHS(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("uring", "threads"), [](const auto& path) { return path.param; })

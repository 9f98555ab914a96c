#include "support/support.hpp"
#include "transport/ros2/entry.hpp"

namespace reel::test {
namespace {

TEST(WithoutDds, TheSourceNamesTheDownloadAndThePackage) {
  const auto open = [] { std::ignore = transport::make_dds_source({}, {}); };
  EXPECT_THAT(open, FailsWith(Errc::not_found, "reel-ARCH"));
  EXPECT_THAT(open, FailsWith(Errc::not_found, "cyclonedds-dev"));
}

}  // namespace
}  // namespace reel::test

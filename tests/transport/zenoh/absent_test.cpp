#include "support/support.hpp"
#include "transport/zenoh/entry.hpp"

namespace reel::test {
namespace {

TEST(WithoutZenoh, TheSourceSaysHowToGetIt) {
  EXPECT_THAT([] { std::ignore = transport::make_zenoh_source({}, {}, 1); },
              FailsWith(Errc::not_found, "run tools/setup"));
  EXPECT_THAT([] { std::ignore = transport::make_zenoh_sink({}); }, FailsWith(Errc::not_found, "-full.tar.gz"));
}

}  // namespace
}  // namespace reel::test

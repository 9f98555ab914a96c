// A publisher that was built on release 0.1.0, and never again, is still recorded.
//
// Its file is what that release's `reel pub /old --count 6 --size 16` left for a stopped `reel record --queue-size 64`.

#include <filesystem>

#include "shm/helpers.hpp"
#include "shm/probes.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

/// Puts the file into the domain, addressed to the domain's first subscriber. The offsets are those of that release.
void plant_released_file() {
  constexpr std::uint64_t first_consumer_id = 384;
  constexpr std::uint64_t first_lane_owner = 896;
  const std::filesystem::path name = "pub-bc6e169c6e688e7b-5fd8b2b697710818";
  std::filesystem::copy_file(std::filesystem::path(REEL_SOURCE_DIR) / "tests/shm/release-0.1.0" / name,
                             shm_directory() / "draft");
  std::filesystem::permissions(shm_directory() / "draft", std::filesystem::perms(0600));
  poke(shm_directory() / "draft", first_lane_owner, peek<std::uint64_t>(domain_file(), first_consumer_id));
  std::filesystem::rename(shm_directory() / "draft", shm_directory() / name);
}

TEST(ReleasedPublisher, ItsMessagesAreStoredAndItsOverflowIsCounted) {
  RecordProcess recorder;
  plant_released_file();
  EXPECT_EQ(recorder.interrupt(), 3) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "old"), range(0, 4));
  EXPECT_EQ(number(recorder.out(), "causes.queue_overflow"), 2);
  EXPECT_EQ(field(recorder.out(), "loss_exact"), "true");
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

}  // namespace
}  // namespace reel::test

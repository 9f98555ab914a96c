#include "os/units.hpp"
#include "shm/helpers.hpp"
#include "transport/shm/entry.hpp"

namespace reel::test {
namespace {

std::uint64_t shm_bytes() {
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(shm_directory())) bytes += entry.file_size();
  return bytes;
}

std::unique_ptr<transport::Source> subscribe(const std::string& pattern, std::uint64_t queue_bytes) {
  return transport::make_shm_source(
      {.rules = {{pattern, 1000, queue_bytes}}, .delivery = Delivery::queued, .elastic = true});
}

/// The counters of the samples that are there now. Anything but those and notices fails the test.
Counters samples(transport::Source& source) {
  Counters counters;
  for (transport::Event event; (event = source.poll()).index() != 0;) {
    EXPECT_FALSE(std::holds_alternative<transport::Gap>(event));
    if (const auto* sample = std::get_if<transport::Sample>(&event)) counters.push_back(counter_of(sample->payload));
  }
  return counters;
}

TEST(ShmSource, QueueTakesMemoryOnlyAsItFills) {
  const auto source = subscribe("/a", 8 * os::mib);
  Publisher publisher("/a", {.message_bytes_max = 64 * os::kib});
  for (std::uint64_t i = 0; i < 200; ++i) {
    publish(publisher, {i});
    ASSERT_EQ(samples(*source), Counters{i});
  }
  EXPECT_LT(shm_bytes(), os::mib);
  publish(publisher, range(0, 128));
  EXPECT_EQ(samples(*source), range(0, 128));
}

TEST(ShmSource, ClosingKeepsWhatWasQueuedAndNothingLater) {
  const auto source = subscribe("*", os::mib);
  Publisher publisher("a", small);
  publish(publisher, range(0, 10));
  source->close();
  publish(publisher, range(10, 10));
  Publisher("b", small).publish(counted(20));
  EXPECT_EQ(samples(*source), range(0, 10));
}

}  // namespace
}  // namespace reel::test

#pragma once

#include "replay/scenes.hpp"
#include "tools/program.hpp"

namespace reel::test {

/// A tenth of a second of interleaved streams: typed and plain, compressed, split, and too large for one datagram.
inline std::filesystem::path varied_recording() {
  std::vector<LogEvent> events;
  for (std::uint64_t i = 0; i < 20; ++i) {
    const std::int64_t time = at(i * 5ms);
    const double ts = 100 + static_cast<double>(i);
    events.push_back({tf_channel, tf_message({{"world", "base", ts, {.x = ts}}, {"base", "arm", ts, {}}}), time});
    events.push_back({"/robot/point#geometry_msgs.PointStamped", point_stamped(ts, "arm"), time});
    events.push_back({"/plain", counted(i, 200), time});
    if (i % 10 == 0)
      events.push_back({"/cam#sensor_msgs.Image", image(300, 250, "mono8", 300, counted(i, 75'000)), time});
  }
  return recording_of(events);
}

/// Plays `file` into a recorder, whose rows must then be the same, in the same order. The arguments go to the two.
inline void expect_round_trip(const std::filesystem::path& file, const Arguments& recording, Arguments playing) {
  const auto rows_of = [](const std::filesystem::path& path) {
    std::vector<std::string> rows;
    Recording(path).read([&](const Row& row) {
      rows.push_back(
          fmt::format("{} {} {} {:x}", row.arrival.value(), row.topic, row.type, store::checksum(0, row.payload)));
      return true;
    });
    return rows;
  };
  const std::vector<std::string> expected = rows_of(file);
  RecordProcess recorder(recording);
  playing.insert(playing.begin(), {"play", file});
  expect_success(playing);
  EXPECT_TRUE(rows_reach(expected.size()));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(rows_of(output_file()), expected);
}

}  // namespace reel::test

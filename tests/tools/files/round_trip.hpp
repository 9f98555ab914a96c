#pragma once

#include "replay/scenes.hpp"
#include "support/cdr.hpp"
#include "support/db3.hpp"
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

/// A ROS 2 bag's folder with two files of IMU and tf.
inline std::filesystem::path small_bag() {
  std::filesystem::path folder = scratch() / "bag";
  std::filesystem::create_directory(folder);
  for (const std::int64_t file : {0, 1}) {
    const Db3Writer bag(folder / fmt::format("bag_{}.db3", file));
    bag.topic("/base/imu", "sensor_msgs/msg/Imu");
    bag.topic("/tf", "tf2_msgs/msg/TFMessage");
    for (std::int64_t step = 5 * file; step < 5 * file + 5; ++step) {
      const std::int64_t ns = 1'700'000'000'000'000'000 + step * 10'000'000;
      bag.message(2, ns, cdr_tf({{ns, "world", "base"}, {ns, "base", "imu"}}));
      bag.message(1, ns + 5'000'000, cdr_imu(ns, "imu", static_cast<double>(step)));
    }
  }
  return folder;
}

}  // namespace reel::test

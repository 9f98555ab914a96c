#pragma once

// The traffic that real dimos recorded, and the comparison with what it made of it. See REEL_NEEDS_DIMOS_FILES.

#include <array>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "formats/lcm_log/lcm_log.hpp"
#include "reel/codec.hpp"
#include "reel/recording.hpp"
#include "tools/program.hpp"

namespace reel::test {

/// Calls `send` with each message of the traffic, on its timing.
inline void send_dimos_traffic(const std::function<void(const std::string& channel, ByteView payload)>& send) {
  formats::LcmLogReader log(dimos_file("lcm/traffic.lcm"));
  const auto start = std::chrono::steady_clock::now();
  std::optional<std::int64_t> first_us;
  while (const std::optional<formats::LcmEvent> event = log.next()) {
    if (!first_us) first_us = event->time_us;
    std::this_thread::sleep_until(start + std::chrono::microseconds(event->time_us - *first_us));
    send(event->channel, log.read(*event));
  }
}

/// `more`, and the arguments of `reel record` that choose JPEG where dimos did.
inline Arguments with_dimos_codecs(Arguments more = {}) {
  more.insert(more.end(), {"--codec", "color_image=jpeg", "--codec", "bgr_image=jpeg"});
  return more;
}

/// The SHA-256 of each payload, in hexadecimal.
inline std::vector<std::string> sha256(const std::vector<Bytes>& contents) {
  Arguments command{"sha256sum"};
  for (const Bytes& content : contents) {
    command.push_back(scratch() / fmt::format("payload{}", command.size()));
    write_file(command.back(), content);
  }
  Process process(command);
  EXPECT_EQ(process.wait(), 0);
  std::istringstream lines(process.out());
  std::vector<std::string> hashes;
  for (std::string line; std::getline(lines, line);) hashes.push_back(line.substr(0, 64));
  return hashes;
}

/// `row` is an entry of a stream's `rows` in expected.json.
inline void expect_pose_as_dimos_recorded(const std::optional<Pose>& pose, const std::string& row) {
  ASSERT_EQ(pose.has_value(), row.find(R"("pose":null)") == std::string::npos);
  if (!pose) return;
  const std::array values{pose->x, pose->y, pose->z, pose->qx, pose->qy, pose->qz, pose->qw};
  for (std::size_t i = 0; i < values.size(); ++i) EXPECT_NEAR(values[i], number(row, fmt::format("pose[{}]", i)), 1e-9);
}

/// `expected` is the stream's entry in expected.json.
inline void expect_stream_as_dimos_recorded(const std::string& stream, const std::string& expected) {
  std::vector<double> stamps;
  std::vector<std::optional<Pose>> poses;
  std::vector<Bytes> contents;
  const std::string codec = field(expected, "codec_id");
  // Two LZ4 encoders may differ, so it is the message inside that must be equal.
  const bool compare_decoded = codec == "lz4+lcm";
  const auto collect = [&](const Row& row) {
    EXPECT_EQ(row.codec, codec);
    stamps.push_back(row.ts);
    poses.push_back(row.pose);
    contents.push_back(make_codec(compare_decoded ? codec : "raw")->decode(row.payload));
    return true;
  };
  Recording(output_file()).read(collect, {.select = {.streams = {stream}}});
  ASSERT_EQ(stamps.size(), number(expected, "count"));
  const std::vector<std::string> hashes = sha256(contents);
  for (std::size_t i = 0; i < stamps.size(); ++i) {
    SCOPED_TRACE(fmt::format("row {}", i));
    const std::string row = field(expected, fmt::format("rows[{}]", i));
    EXPECT_EQ(stamps[i], number(row, "ts"));
    EXPECT_EQ(hashes.at(i), field(row, compare_decoded ? "lcm_sha256" : "blob_sha256"));
    expect_pose_as_dimos_recorded(poses[i], row);
  }
}

/// Checks output_file(), recorded from the traffic with_dimos_codecs(): its counts, stamps, poses and payloads.
inline void expect_as_dimos_recorded() {
  expect_success({"verify", output_file()});
  const std::string expected = text(read_file(dimos_file("recordings/expected.json")));
  for (const std::string stream : {"color_image", "bgr_image", "gray", "depth", "depth_float", "imu", "odometry",
                                   "lidar", "camera_info", "goal", "joint_state", "tf"}) {
    SCOPED_TRACE(stream);
    expect_stream_as_dimos_recorded(stream, field(expected, "streams." + stream));
  }
  // The unstamped streams have times of their own, but the same number of rows.
  for (const StreamReport& stream : Recording(output_file()).report().streams) {
    EXPECT_EQ(stream.count, number(expected, "streams." + stream.name + ".count")) << stream.name;
  }
}

}  // namespace reel::test

#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "msg/cdr/ros2.hpp"
#include "os/clock.hpp"
#include "reel/bytes.hpp"
#include "reel/codec.hpp"
#include "reel/recorder_options.hpp"

// The production profile: 750 messages and 64.85 MiB a second from a legged robot's sensors.

namespace reel::bench {

enum class Sensor : std::uint8_t { rgb, grayscale_left, grayscale_right, depth, imu, pointlio, odometry, tf };

struct ProfileStream {
  Sensor sensor;
  std::string_view name;
  std::string_view type;
  std::string_view codec;
  double rate_hz;
};

/// In the order of Sensor.
inline constexpr std::array<ProfileStream, 8> profile{{
    {Sensor::rgb, "rgb", "sensor_msgs.Image", "jpeg", 30},
    {Sensor::grayscale_left, "grayscale_left", "sensor_msgs.Image", "lz4+lcm", 30},
    {Sensor::grayscale_right, "grayscale_right", "sensor_msgs.Image", "lz4+lcm", 30},
    {Sensor::depth, "depth", "sensor_msgs.Image", "lz4+lcm", 30},
    {Sensor::imu, "imu", "sensor_msgs.Imu", "lcm", 400},
    {Sensor::pointlio, "pointlio", "sensor_msgs.PointCloud2", "lcm", 10},
    {Sensor::odometry, "odometry", "nav_msgs.Odometry", "lcm", 200},
    {Sensor::tf, "tf", "tf2_msgs.TFMessage", "lcm", 20},
}};

[[nodiscard]] constexpr std::size_t index_of(Sensor sensor) { return static_cast<std::size_t>(sensor); }

/// Beyond this, a stream's stamps would be less than two microseconds apart.
inline constexpr double scale_max = 1000;
/// The bytes of pixels that end a colour frame.
inline constexpr std::size_t rgb_pixel_bytes = 640 * 480 * 3;

/// All that a message's bytes depend on. Stream and stamp tell it from every other.
struct Sample {
  Sensor sensor = Sensor::rgb;
  std::uint32_t index = 0;  ///< Within its stream.
  /// Since the Unix epoch, or in a schedule since the start. A row's `ts`, a double, keeps microseconds exactly.
  std::chrono::microseconds stamp{0};
  /// 0 for the profile's own stream. Others are further streams of the same sensor.
  std::uint16_t twin = 0;
};

/// Its topic is this with a slash before it.
[[nodiscard]] std::string stream_name(const Sample& sample);

/// How many messages of `sensor` fall due within `duration`, at `scale` times its rate.
[[nodiscard]] std::uint64_t message_count(Sensor sensor, double scale, os::Duration duration);
/// All those messages, in the order they fall due.
[[nodiscard]] std::vector<Sample> schedule(double scale, os::Duration duration);

/// Makes the profile's LCM messages. Pixels and points are windows into data made once, so a message costs one copy.
class Generator {
 public:
  Generator();

  /// The size of every message of `sensor`.
  [[nodiscard]] std::size_t size(Sensor sensor) const { return sizes_[index_of(sensor)]; }
  /// Writes the message into `out`, which has its size.
  void fill(const Sample& sample, std::span<std::byte> out) const;
  [[nodiscard]] Bytes make(const Sample& sample) const;

 private:
  /// A message is its fields, then a window into the data below, then the fields that follow that.
  struct Parts {
    Bytes head;
    ByteView bulk;
    Bytes tail;
  };
  [[nodiscard]] Parts parts(const Sample& sample) const;

  Bytes noise_;
  Bytes scenery_;
  std::vector<float> points_;
  std::array<std::size_t, profile.size()> sizes_{};
};

/// The type of `sensor` in ROS 2.
[[nodiscard]] const msg::Ros2Type& ros2_type(Sensor sensor);
/// A Generator's message of `sensor`, as it travels on `from`.
[[nodiscard]] Bytes as_sent(Bytes message, Sensor sensor, Transport from);
/// The profile's codec for those bytes: on ROS 2, `lz4+cdr` stands for `lz4+lcm`.
[[nodiscard]] std::shared_ptr<const Codec> profile_codec(Sensor sensor, Transport from);

}  // namespace reel::bench

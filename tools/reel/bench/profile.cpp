#include "bench/profile.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <random>
#include <utility>

#include "codec/registry.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/message_type.hpp"
#include "msg/schema/schema.hpp"
#include "os/copy.hpp"
#include "transport/table.hpp"

namespace reel::bench {
namespace {

using msg::WireWriter;

constexpr int width = 640;
constexpr int height = 480;
constexpr std::size_t pixels = std::size_t{width} * height;
constexpr std::size_t rgb_row_bytes = rgb_pixel_bytes / height;
constexpr int cloud_points = 20'000;
constexpr std::array point_fields{"x", "y", "z", "intensity"};
constexpr int point_bytes = point_fields.size() * sizeof(float);
/// How many different windows there are into each kind of data. Prime, so that every step visits them all.
constexpr std::size_t noise_windows = 262'139;
constexpr std::size_t scenery_windows = 127;
constexpr std::size_t cloud_windows = 4093;

Bytes make_noise(std::mt19937_64& random) {
  std::vector<std::uint64_t> words((2 * pixels + noise_windows) / sizeof(std::uint64_t) + 1);
  for (std::uint64_t& word : words) word = random();
  const ByteView bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

/// A picture taller than a frame. Its waves are as short as it takes for a frame to make a JPEG of about 13.5 KB.
Bytes make_scenery() {
  constexpr double wave_pixels = 68;
  constexpr std::size_t rows = height + scenery_windows;
  std::vector<int> across(rgb_row_bytes);
  for (std::size_t i = 0; i < across.size(); ++i) {
    const std::size_t x = i / 3;
    across[i] = static_cast<int>(60 * std::sin(static_cast<double>(x) / wave_pixels + static_cast<double>(i % 3)));
  }
  Bytes scenery(rows * rgb_row_bytes);
  for (std::size_t y = 0; y < rows; ++y) {
    const int down = 128 + static_cast<int>(60 * std::sin(static_cast<double>(y) / wave_pixels));
    for (std::size_t i = 0; i < rgb_row_bytes; ++i) {
      scenery[y * rgb_row_bytes + i] = static_cast<std::byte>(down + across[i]);
    }
  }
  return scenery;
}

std::vector<float> make_points(std::mt19937_64& random) {
  std::vector<float> values((cloud_points + cloud_windows) * point_fields.size());
  std::uniform_real_distribution<float> metres(0, 20);
  for (float& value : values) value = metres(random);
  return values;
}

void write_header(WireWriter& out, const Sample& sample, std::string_view frame_id) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(sample.stamp);
  // The recorder, like dimos, stores every transform with a `seq` of 1.
  const auto seq = static_cast<std::int32_t>(sample.sensor == Sensor::tf ? 1 : sample.index);
  out.header(seq, static_cast<std::int32_t>(seconds.count()),
             static_cast<std::int32_t>(std::chrono::nanoseconds(sample.stamp - seconds).count()), frame_id);
}

void write_image(WireWriter& out, const Sample& sample, std::string_view encoding, std::size_t data_bytes) {
  write_header(out.i32(static_cast<std::int32_t>(data_bytes)), sample, "camera_link");
  out.i32(height).i32(width).string(encoding).u8(0).i32(static_cast<std::int32_t>(data_bytes / height));
}

void write_cloud(WireWriter& out, const Sample& sample) {
  constexpr std::uint8_t float32 = 7;
  write_header(out.i32(point_fields.size()).i32(cloud_points * point_bytes), sample, "world");
  out.i32(1).i32(cloud_points);
  for (std::size_t i = 0; i < point_fields.size(); ++i) {
    out.string(point_fields[i]).i32(static_cast<std::int32_t>(i * sizeof(float))).u8(float32).i32(1);
  }
  out.u8(0).i32(point_bytes).i32(cloud_points * point_bytes);
}

/// The robot walks in a circle, and this is how far round it is.
double heading(const Sample& sample) { return sample.index / profile[index_of(sample.sensor)].rate_hz / 4; }

void write_orientation(WireWriter& out, double yaw) { out.f64(0).f64(0).f64(std::sin(yaw / 2)).f64(std::cos(yaw / 2)); }

void write_pose(WireWriter& out, double yaw) {
  write_orientation(out.f64(2 * std::sin(yaw)).f64(2 - 2 * std::cos(yaw)).f64(0.3), yaw);
}

void write_covariance(WireWriter& out, int side) {
  for (int i = 0; i < side * side; ++i) out.f64(i % (side + 1) == 0 ? 0.01 : 0);
}

void write_imu(WireWriter& out, const Sample& sample) {
  write_header(out, sample, "imu_link");
  write_orientation(out, heading(sample));
  write_covariance(out, 3);
  write_covariance(out.f64(0).f64(0).f64(0.25), 3);
  write_covariance(out.f64(0).f64(0.125).f64(9.81), 3);
}

void write_odometry(WireWriter& out, const Sample& sample) {
  write_header(out, sample, "world");
  write_pose(out.string("base_link"), heading(sample));
  write_covariance(out, 6);
  write_covariance(out.f64(0.5).f64(0).f64(0).f64(0).f64(0).f64(0.25), 6);
}

/// The whole tree each time, since no transform is static. The cloud and the odometry are in `world` itself.
void write_tf(WireWriter& out, const Sample& sample) {
  write_header(out.i32(3), sample, "world");
  write_pose(out.string("base_link"), heading(sample));
  for (const auto& [frame, ahead] : {std::pair("camera_link", 0.3), std::pair("imu_link", 0.05)}) {
    write_header(out, sample, "base_link");
    write_orientation(out.string(frame).f64(ahead).f64(0).f64(0.1), 0);
  }
}

}  // namespace

std::string stream_name(const Sample& sample) {
  const std::string name(profile[index_of(sample.sensor)].name);
  return sample.twin == 0 ? name : name + '_' + std::to_string(sample.twin);
}

std::uint64_t message_count(Sensor sensor, double scale, os::Duration duration) {
  // The margin keeps a rounding error in a whole number from adding a message.
  const double count = std::ceil(profile[index_of(sensor)].rate_hz * scale * os::to_seconds(duration) - 1e-6);
  return static_cast<std::uint64_t>(std::max(count, 1.0));
}

std::vector<Sample> schedule(double scale, os::Duration duration) {
  std::vector<Sample> samples;
  for (const ProfileStream& stream : profile) {
    const std::uint64_t count = message_count(stream.sensor, scale, duration);
    for (std::uint64_t index = 0; index < count; ++index) {
      const std::chrono::microseconds due(std::llround(static_cast<double>(index) * 1e6 / (stream.rate_hz * scale)));
      samples.push_back({.sensor = stream.sensor, .index = static_cast<std::uint32_t>(index), .stamp = due});
    }
  }
  // tf goes first, so that the first rows have poses too.
  std::ranges::stable_sort(samples, {},
                           [](const Sample& one) { return std::pair(one.stamp, one.sensor != Sensor::tf); });
  return samples;
}

Generator::Generator() : scenery_(make_scenery()) {
  std::mt19937_64 random(1);  // Every process must make the same data.
  noise_ = make_noise(random);
  points_ = make_points(random);
  for (const ProfileStream& stream : profile) {
    const Parts example = parts({.sensor = stream.sensor});
    sizes_[index_of(stream.sensor)] = example.head.size() + example.bulk.size() + example.tail.size();
  }
}

Generator::Parts Generator::parts(const Sample& sample) const {
  WireWriter head(1024);
  head.u64(msg::Schemas::builtin().find(profile[index_of(sample.sensor)].type)->fingerprint);
  Parts message;
  const ByteView noise =
      ByteView(noise_).subspan((sample.index * profile.size() + index_of(sample.sensor)) * 4099 % noise_windows);
  switch (sample.sensor) {
    case Sensor::rgb:
      message.bulk = ByteView(scenery_).subspan(sample.index % scenery_windows * rgb_row_bytes, rgb_pixel_bytes);
      write_image(head, sample, "rgb8", message.bulk.size());
      break;
    case Sensor::grayscale_left:
    case Sensor::grayscale_right:
      message.bulk = noise.first(pixels);
      write_image(head, sample, "mono8", message.bulk.size());
      break;
    case Sensor::depth:
      message.bulk = noise.first(2 * pixels);
      write_image(head, sample, "16UC1", message.bulk.size());
      break;
    case Sensor::pointlio:
      message.bulk = std::as_bytes(std::span(points_))
                         .subspan(sample.index % cloud_windows * point_bytes, std::size_t{cloud_points} * point_bytes);
      write_cloud(head, sample);
      message.tail = {std::byte{1}};  // is_dense
      break;
    case Sensor::imu:
      write_imu(head, sample);
      break;
    case Sensor::odometry:
      write_odometry(head, sample);
      break;
    case Sensor::tf:
      write_tf(head, sample);
      break;
  }
  message.head = head.take();
  return message;
}

void Generator::fill(const Sample& sample, std::span<std::byte> out) const {
  assert(out.size() >= size(sample.sensor));
  const Parts message = parts(sample);
  os::copy(message.tail, os::copy(message.bulk, os::copy(message.head, out.data())));
}

Bytes Generator::make(const Sample& sample) const {
  Bytes message(size(sample.sensor));
  fill(sample, message);
  return message;
}

const msg::Ros2Type& ros2_type(Sensor sensor) {
  static const auto types = [] {
    std::array<std::unique_ptr<msg::Ros2Type>, profile.size()> all;
    for (const ProfileStream& stream : profile) all[index_of(stream.sensor)] = msg::Ros2Type::of(stream.type);
    return all;
  }();
  return *types[index_of(sensor)];
}

Bytes as_sent(Bytes message, Sensor sensor, Transport from) {
  if (!transport::entry_of(from).is_ros2) return message;
  Bytes cdr;
  cdr.reserve(message.size());
  ros2_type(sensor).append_cdr(message, cdr);
  cdr.resize((cdr.size() + 3) / 4 * 4);  // DDS would pad it, and so change its hash.
  return cdr;
}

std::shared_ptr<const Codec> profile_codec(Sensor sensor, Transport from) {
  std::shared_ptr<const Codec> codec = make_codec(profile[index_of(sensor)].codec);
  if (!transport::entry_of(from).is_ros2) return codec;
  return codec::suited(std::move(codec), msg::MessageType(ros2_type(sensor).name()));
}

}  // namespace reel::bench

#include "sensors/frames.hpp"

#include <algorithm>

#include "config/text_file.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/message_type.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::bench {
namespace {

constexpr std::size_t frame_bytes_max = 64 * os::mib;

Sensor camera_of(ByteView message, const std::filesystem::path& file) {
  const std::optional<msg::Image> image = msg::MessageType("sensor_msgs.Image").picture(message);
  if (!image) throw Error(Errc::invalid_argument, file.string() + " is no sensor_msgs.Image in LCM; remove it");
  const std::string_view encoding = image->encoding;
  if (encoding == "mono8" || encoding == "8UC1") return Sensor::grayscale_left;
  return encoding == "16UC1" || encoding == "mono16" || encoding == "32FC1" ? Sensor::depth : Sensor::rgb;
}

/// With the header that the profile gives `sample`, so that the row gets a pose.
Bytes restamped(ByteView message, const Sample& sample) {
  const bool is_cloud = sample.sensor == Sensor::pointlio;
  const std::size_t header = is_cloud ? 16 : 12;  // After the fingerprint and the lengths of the arrays.
  const std::size_t name = header + 12;
  std::size_t name_bytes = 0;
  for (const std::byte part : message.subspan(name, 4)) name_bytes = name_bytes << 8U | std::to_integer<unsigned>(part);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(sample.stamp);
  msg::WireWriter out(message.size() + 16);
  out.header(static_cast<std::int32_t>(sample.index), static_cast<std::int32_t>(seconds.count()),
             static_cast<std::int32_t>(std::chrono::nanoseconds(sample.stamp - seconds).count()),
             is_cloud ? "world" : "camera_link");
  Bytes result = out.take();
  result.insert(result.begin(), message.begin(), message.begin() + static_cast<std::ptrdiff_t>(header));
  const ByteView rest = message.subspan(name + 4 + name_bytes);
  result.insert(result.end(), rest.begin(), rest.end());
  return result;
}

}  // namespace

std::vector<Frame> read_frames(const std::filesystem::path& folder) {
  std::vector<Frame> frames;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    const bool is_cloud = name.ends_with(".PointCloud2.lcm");
    if (!is_cloud && !name.ends_with(".Image.lcm")) continue;
    const std::string content = config::read_file(entry.path(), frame_bytes_max);
    const ByteView message = os::bytes_of(content);
    if (is_cloud && !msg::MessageType("sensor_msgs.PointCloud2").cloud(message))
      throw Error(Errc::invalid_argument, entry.path().string() + " is no sensor_msgs.PointCloud2 in LCM; remove it");
    frames.push_back({entry.path().stem().stem().string(),
                      is_cloud ? Sensor::pointlio : camera_of(message, entry.path()),
                      {message.begin(), message.end()}});
  }
  std::ranges::sort(frames, {}, &Frame::name);
  return frames;
}

SensorGenerator::SensorGenerator(const std::vector<Frame>& frames) {
  for (const Frame& frame : frames) frames_[index_of(frame.sensor)].push_back(frame.message);
  std::vector<Bytes>& right = frames_[index_of(Sensor::grayscale_right)] = frames_[index_of(Sensor::grayscale_left)];
  const auto lacks = [&](Sensor sensor) { return frames_[index_of(sensor)].empty(); };
  if (right.size() < 2 || lacks(Sensor::rgb) || lacks(Sensor::depth) || lacks(Sensor::pointlio)) {
    throw Error(Errc::invalid_argument,
                "the profile needs a colour frame, two grey frames, a depth frame and a cloud; add what the folder "
                "lacks, as NAME.Image.lcm or NAME.PointCloud2.lcm");
  }
  // Two real cameras never send the same picture, which a compressor of chunks would store once.
  std::ranges::rotate(right, right.begin() + 1);
}

Bytes SensorGenerator::make(const Sample& sample) const {
  const std::vector<Bytes>& frames = frames_[index_of(sample.sensor)];
  return frames.empty() ? small_.make(sample) : restamped(frames[sample.index % frames.size()], sample);
}

std::size_t SensorGenerator::size_max(Sensor sensor) const {
  std::size_t size = make({sensor}).size();
  for (const Bytes& frame : frames_[index_of(sensor)]) size = std::max(size, restamped(frame, {sensor}).size());
  return size;
}

}  // namespace reel::bench

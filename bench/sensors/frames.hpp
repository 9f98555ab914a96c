#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "bench/profile.hpp"

namespace reel::bench {

/// A real sensor's message.
struct Frame {
  std::string name;
  Sensor sensor;  ///< `grayscale_left` for any grey frame.
  Bytes message;
};

/// The files `NAME.Image.lcm` and `NAME.PointCloud2.lcm` of `folder`, by name. Throws Error.
[[nodiscard]] std::vector<Frame> read_frames(const std::filesystem::path& folder);

/// Makes the production profile's messages, with real frames and clouds in turn.
class SensorGenerator {
 public:
  /// Throws Error unless there are two grey frames and one of each other kind.
  explicit SensorGenerator(const std::vector<Frame>& frames);

  [[nodiscard]] Bytes make(const Sample& sample) const;
  [[nodiscard]] std::size_t size_max(Sensor sensor) const;

 private:
  Generator small_;
  std::array<std::vector<Bytes>, profile.size()> frames_;
};

}  // namespace reel::bench

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "msg/schema/value.hpp"

namespace reel::msg {

/// The points of a PointCloud2. It borrows the message.
class Cloud {
 public:
  struct Channel {
    std::string name;  ///< Unique, and printable without a space.
    char kind = 'f';   ///< `f`, `i` or `u`, as NumPy and PCD have them.
    std::size_t size = 0;
    std::size_t count = 1;
    std::size_t offset = 0;  ///< In the message's points.
  };

  /// Of what MessageType::cloud() gives. Throws Error(invalid_argument), with a clause about the cloud.
  explicit Cloud(const Value& cloud);

  /// 1 unless it is organised like an image.
  [[nodiscard]] std::size_t height() const { return height_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const std::vector<Channel>& channels() const { return channels_; }
  /// All points, with their channels in that order and without padding, in this machine's byte order.
  [[nodiscard]] Bytes packed() const;

 private:
  void add_channel(const Value& field);

  ByteView data_;
  std::size_t height_;
  std::size_t width_;
  std::size_t point_step_;
  std::size_t row_step_;
  std::endian order_;
  std::vector<Channel> channels_;
  std::size_t point_bytes_ = 0;
};

}  // namespace reel::msg

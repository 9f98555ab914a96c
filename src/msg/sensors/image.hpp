#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel::msg {

inline constexpr std::string_view image_type = "sensor_msgs.Image";
inline constexpr std::string_view jpeg_encoding = "jpeg";

/// A sensor_msgs.Image. It borrows its bytes.
struct Image {
  ByteView header;
  int height = 0;
  int width = 0;
  std::string_view encoding;
  int step = 0;
  ByteView data;
  bool big_endian = false;

  [[nodiscard]] std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
};

/// Nothing unless `message` is a whole sensor_msgs.Image.
[[nodiscard]] std::optional<Image> read_image(ByteView message);
[[nodiscard]] Bytes write_image(const Image& image);

/// Whether `message` is a sensor_msgs.Image that holds 8-bit colour, or a JPEG.
[[nodiscard]] bool is_color_image(ByteView message);

/// Whether messages of `type` hold one picture.
[[nodiscard]] bool is_picture_type(std::string_view type) noexcept;
/// The picture in a message of such a type. A compressed one has no size, and `jpeg`, `png` or its own word for its
/// format as its encoding.
[[nodiscard]] std::optional<Image> read_picture(std::string_view type, ByteView message);

/// The uncompressed pixels of an image, whatever their layout. It borrows the image's data.
class Pixels {
 public:
  enum class Sample { unsigned_integer, signed_integer, real };

  /// Nothing for an unknown encoding, or if the data does not hold the image.
  [[nodiscard]] static std::optional<Pixels> of(const Image& image);

  [[nodiscard]] int width() const { return image_.width; }
  [[nodiscard]] int height() const { return image_.height; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] Sample sample() const { return sample_; }
  [[nodiscard]] int sample_bytes() const { return sample_bytes_; }
  /// Colours come as red, green, blue and alpha.
  [[nodiscard]] double at(int x, int y, int channel) const;
  /// All samples in that order, row by row without padding, in this machine's byte order.
  [[nodiscard]] Bytes packed() const;

 private:
  Pixels() = default;
  void load(int x, int y, int channel, std::byte* to) const;

  Image image_;
  int channels_ = 1;
  Sample sample_ = Sample::unsigned_integer;
  int sample_bytes_ = 1;
  bool blue_first_ = false;
  std::size_t step_ = 0;
};

}  // namespace reel::msg

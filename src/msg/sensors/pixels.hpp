// The layouts of sensor_msgs/image_encodings. What cannot be read throws Error(invalid_argument), whose text is a
// clause about the image, for the caller to put into a sentence: `it has data too short for ...`.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// The most that a compressed picture is expanded to. 8K with four 16-bit channels fits.
inline constexpr std::size_t picture_bytes_max = std::size_t{256} << 20;

[[noreturn]] void refuse_picture(const std::string& clause);
/// A message's word for an encoding or a format, shortened and safe to print.
[[nodiscard]] std::string printable_encoding(std::string_view word);
/// The same word in lower case, to look it up. It is cut where no known name is as long.
[[nodiscard]] std::string folded_encoding(std::string_view word);
/// Refuses a compressed picture whose size, at so many bytes for each pixel, exceeds picture_bytes_max.
void require_expandable(const Image& image, std::size_t pixel_bytes);
/// Refuses an image without pixels, or one whose data has fewer than `rows` rows of `row_bytes`, `step` apart.
void require_rows(const Image& image, std::size_t rows, std::size_t row_bytes, std::size_t step);

/// The samples of an image that has the same channels for every pixel. A Bayer mosaic has one. It borrows the data.
class Pixels {
 public:
  enum class Sample { unsigned_integer, signed_integer, real };

  struct Shape {
    std::size_t channels = 0;
    std::size_t sample_bytes = 0;
    char kind = 'u';  ///< As kind() gives it.
  };
  /// Nothing for an encoding that it cannot read.
  [[nodiscard]] static std::optional<Shape> shape_of(std::string_view encoding);
  explicit Pixels(const Image& image);

  [[nodiscard]] int width() const { return image_.width; }
  [[nodiscard]] int height() const { return image_.height; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] Sample sample() const { return format_->sample; }
  /// The same as NumPy spells it.
  [[nodiscard]] char kind() const {
    return sample() == Sample::real ? 'f' : sample() == Sample::signed_integer ? 'i' : 'u';
  }
  [[nodiscard]] int sample_bytes() const { return format_->bytes; }
  /// Colours come as red, green, blue and alpha.
  [[nodiscard]] double at(int x, int y, int channel) const;
  /// All samples in that order, row by row without padding, in this machine's byte order.
  [[nodiscard]] Bytes packed() const;
  /// The same without a copy, if the data lies so already and is aligned. Else empty.
  [[nodiscard]] ByteView packed_in_place() const;

 private:
  struct Format {
    std::string_view prefix;
    Sample sample;
    int bytes;
    double (*to_double)(const std::byte*);
  };

  Pixels() = default;
  /// Sets the format and the channels. False for an unknown encoding.
  bool parse(std::string_view encoding);
  void load(int x, int y, int channel, std::byte* to) const;

  Image image_;
  int channels_ = 1;
  const Format* format_ = nullptr;
  bool blue_first_ = false;
  bool swapped_ = false;
  std::size_t step_ = 0;
};

}  // namespace reel::msg

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "msg/sensors/image.hpp"

namespace reel::msg {

/// The uncompressed pixels of an image, whatever their layout. It borrows the image's data.
class Pixels {
 public:
  enum class Sample { unsigned_integer, signed_integer, real };

  /// Nothing for an unknown encoding, or if the data does not hold the image.
  [[nodiscard]] static std::optional<Pixels> of(const Image& image);

  [[nodiscard]] int width() const { return image_.width; }
  [[nodiscard]] int height() const { return image_.height; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] Sample sample() const { return format_.sample; }
  [[nodiscard]] int sample_bytes() const { return format_.bytes; }
  /// Colours come as red, green, blue and alpha.
  [[nodiscard]] double at(int x, int y, int channel) const;
  /// All samples in that order, row by row without padding, in this machine's byte order.
  [[nodiscard]] Bytes packed() const;

 private:
  struct Format {
    std::string_view prefix;
    Sample sample;
    int bytes;
    double (*to_double)(const std::byte*);
  };

  Pixels() = default;
  void load(int x, int y, int channel, std::byte* to) const;

  Image image_;
  int channels_ = 1;
  Format format_{};
  bool blue_first_ = false;
  std::size_t step_ = 0;
};

}  // namespace reel::msg

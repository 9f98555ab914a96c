#pragma once

#include <cstddef>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel::msg {

inline constexpr std::string_view jpeg_encoding = "jpeg";

/// The picture in a message. It borrows its bytes.
struct Image {
  ByteView header;  ///< As it is encoded.
  int height = 0;
  int width = 0;
  std::string_view encoding;
  int step = 0;
  ByteView data;
  bool big_endian = false;
  std::string_view format;  ///< A compressed picture's own words, such as `16UC1; compressedDepth rvl`.
  ByteView message;         ///< The one that `header` lies in, whose first bytes may say how that is encoded.

  [[nodiscard]] std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  /// The same picture, header and size, with other data.
  [[nodiscard]] Image with(std::string_view new_encoding, int new_step, ByteView new_data) const {
    return {header, height, width, new_encoding, new_step, new_data, false, {}, message};
  }
  /// Whether it has 8-bit colour, or is a JPEG.
  [[nodiscard]] bool is_color() const;
};

/// The name of the standard image type among messages of that encoding. Empty if it has none.
[[nodiscard]] std::string_view standard_image_type(std::string_view message_encoding);

}  // namespace reel::msg

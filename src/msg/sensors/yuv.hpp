// Where the samples of a YUV image lie. Errors are as in pixels.hpp.
#pragma once

#include <cstddef>
#include <string_view>

#include "msg/sensors/image.hpp"

namespace reel::msg {

struct YuvLayout {
  std::string_view name;
  bool planar;       ///< A plane of Y, and then one of U and V in turn. Otherwise two pixels make four bytes.
  unsigned x_shift;  ///< 1 where two columns, or two rows, share U and V.
  unsigned y_shift;
  std::size_t y_at;  ///< Offsets in a group of bytes.
  std::size_t u_at;
  std::size_t v_at;

  /// How many pairs of U and V a row has, and how many rows of them there are.
  [[nodiscard]] std::size_t groups(std::size_t width) const { return (width + x_shift) >> x_shift; }
  [[nodiscard]] std::size_t chroma_rows(std::size_t height) const { return (height + y_shift) >> y_shift; }
};

/// Null for any other encoding.
[[nodiscard]] const YuvLayout* find_yuv(std::string_view encoding);

struct YuvPlanes {
  std::size_t luma_step = 0;
  std::size_t chroma_at = 0;
  std::size_t chroma_step = 0;
};

/// Refuses an image whose data does not hold them.
[[nodiscard]] YuvPlanes find_planes(const Image& image, const YuvLayout& layout);

}  // namespace reel::msg

#include "msg/sensors/yuv.hpp"

#include <algorithm>
#include <array>

#include "msg/sensors/pixels.hpp"

namespace reel::msg {

const YuvLayout* find_yuv(std::string_view encoding) {
  static constexpr std::array<YuvLayout, 8> layouts{{{"uyvy", false, 1, 0, 1, 0, 2},
                                                     {"yuv422", false, 1, 0, 1, 0, 2},
                                                     {"yuyv", false, 1, 0, 0, 1, 3},
                                                     {"yuv422_yuy2", false, 1, 0, 0, 1, 3},
                                                     {"nv12", true, 1, 1, 0, 0, 1},
                                                     {"nv21", true, 1, 1, 0, 1, 0},
                                                     {"nv16", true, 1, 0, 0, 0, 1},
                                                     {"nv24", true, 0, 0, 0, 0, 1}}};
  const auto* found = std::ranges::find(layouts, folded_encoding(encoding), &YuvLayout::name);
  return found != layouts.end() ? found : nullptr;
}

YuvPlanes find_planes(const Image& image, const YuvLayout& layout) {
  require_rows(image, 1, 1, 1);
  const auto width = static_cast<std::size_t>(image.width);
  const auto height = static_cast<std::size_t>(image.height);
  const std::size_t groups = layout.groups(width);
  auto step = static_cast<std::size_t>(std::max(image.step, 0));
  if (!layout.planar) {
    step = std::max(step, groups * 4);
    require_rows(image, height, groups * 4, step);
    return {step, 0, step};
  }
  const std::size_t chroma_rows = layout.chroma_rows(height);
  // Drivers disagree on whether the step covers both planes. Data without room for padding settles that.
  if (step < width || image.data.size() == width * height + groups * 2 * chroma_rows) step = width;
  const std::size_t chroma_step = std::max(step << (1 - layout.x_shift), groups * 2);
  require_rows(image, chroma_rows, step * height + groups * 2, chroma_step);
  return {step, step * height, chroma_step};
}

}  // namespace reel::msg

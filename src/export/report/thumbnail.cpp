#include "export/report/thumbnail.hpp"

#include <fmt/format.h>

#include "codec/jpeg.hpp"
#include "codec/picture.hpp"
#include "codec/preview.hpp"
#include "reel/error.hpp"

namespace reel::exports {
namespace {

constexpr int side_max = 240;
constexpr int quality = 80;

}  // namespace

Thumbnail make_thumbnail(const std::optional<msg::Image>& image) {
  if (!image) return {.caption = "no preview, because the message is not a whole image"};
  try {
    const codec::Picture picture(*image, codec::Picture::Bayer::develop);
    const msg::Pixels& pixels = picture.pixels();
    const codec::Preview preview(pixels, side_max);
    std::string caption = fmt::format("{}×{} {}", pixels.width(), pixels.height(), picture.label());
    if (pixels.channels() == 2 || pixels.channels() > 4) caption += ", first channel";
    const auto range = preview.range();
    if (preview.is_depth())
      caption += range ? fmt::format(", {:.5g} to {:.5g}", range->first, range->second) : ", no reading";
    const Bytes rgb = preview.rgb(range.value_or(codec::Preview::Range()));
    const msg::Image small{.height = preview.height(), .width = preview.width(), .encoding = "rgb8", .data = rgb};
    return {.jpeg = codec::to_jpeg(small, quality), .caption = caption};
  } catch (const Error& error) {
    return {.caption = fmt::format("no preview, because {}", error.what())};
  }
}

}  // namespace reel::exports

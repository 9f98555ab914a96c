#include "msg/sensors/grids.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "msg/sensors/colour.hpp"
#include "msg/sensors/pixels.hpp"
#include "msg/sensors/yuv.hpp"
#include "reel/error.hpp"

namespace reel::msg {
namespace {

/// For each pixel or point. Each is a pass over the data, and no sensor has so many.
constexpr std::size_t parts_max = 64;

/// A number that recurs along a row.
struct Part {
  std::size_t offset = 0;
  std::size_t size = 1;
  std::size_t stride = 1;
};

std::vector<Part> interleaved(std::size_t channels, std::size_t size) {
  std::vector<Part> parts(channels);
  for (std::size_t i = 0; i < channels; ++i) parts[i] = {i * size, size, channels * size};
  return parts;
}

/// Covers a message from its data's start to its end.
class Cover {
 public:
  struct Rows {
    std::size_t count = 0;
    std::size_t bytes = 0;   ///< Of each, without padding. A multiple of every part's stride.
    std::size_t step = 0;    ///< It may be too small, since some senders leave it out.
    std::size_t phases = 1;  ///< So many rows in turn have meanings of their own.
  };

  Cover(ByteView message, ByteView data, bool big_endian)
      : size_(message.size()), start_(data.data() - message.data()), end_(start_ + data.size()), swapped_(big_endian) {}

  /// Takes as many of the next rows as the data holds whole.
  void add(Rows rows, std::span<const Part> parts) {
    if (rows.bytes == 0) return;
    const std::size_t step = std::max(rows.step, rows.bytes);
    const std::size_t lines = std::min(rows.count, (end_ - at_) / step) / rows.phases;
    if (lines == 0) return;
    for (std::size_t phase = 0; phase < rows.phases; ++phase) {
      for (const Part& part : parts) {
        grids_.push_back({at_ + phase * step + part.offset, part.size, part.stride, rows.bytes / part.stride,
                          step * rows.phases, lines, swapped_ && part.size > 1});
      }
    }
    add_bytes(at_ + rows.bytes, step - rows.bytes, step, lines * rows.phases);
    at_ += lines * rows.phases * step;
  }

  std::vector<Grid> finish() && {
    if (grids_.empty()) return {};
    add_bytes(0, start_);
    add_bytes(at_, size_ - at_);
    return std::move(grids_);
  }

 private:
  void add_bytes(std::size_t offset, std::size_t count, std::size_t step = 0, std::size_t lines = 1) {
    if (count > 0) grids_.push_back({.offset = offset, .count = count, .step = step, .lines = lines});
  }

  std::size_t size_;
  std::size_t start_;
  std::size_t end_;
  std::size_t at_ = start_;
  bool swapped_;
  std::vector<Grid> grids_;
};

void add_yuv(const Image& image, const YuvLayout& yuv, Cover& cover) {
  const auto width = static_cast<std::size_t>(image.width);
  const auto height = static_cast<std::size_t>(image.height);
  const YuvPlanes planes = find_planes(image, yuv);
  if (!yuv.planar) {
    return cover.add({height, yuv.groups(width) * 4, planes.luma_step},
                     std::array<Part, 3>{{{yuv.y_at, 1, 2}, {yuv.u_at, 1, 4}, {yuv.v_at, 1, 4}}});
  }
  cover.add({height, width, planes.luma_step}, interleaved(1, 1));
  cover.add({yuv.chroma_rows(height), yuv.groups(width) * 2, planes.chroma_step}, interleaved(2, 1));
}

std::vector<Grid> grids_of(const Image& image) {
  if (image.width < 1 || image.height < 1 || image.data.empty()) return {};
  Cover cover(image.message, image.data, image.big_endian);
  if (const YuvLayout* yuv = find_yuv(image.encoding)) {
    add_yuv(image, *yuv, cover);
    return std::move(cover).finish();
  }
  const auto width = static_cast<std::size_t>(image.width);
  const auto step = static_cast<std::size_t>(std::max(image.step, 0));
  // An encoding of a driver's own still has pixels of some size. A JPEG has no step, and so gets none.
  const auto [channels, size, kind] = Pixels::shape_of(image.encoding).value_or(Pixels::Shape{step / width, 1});
  if (channels == 0 || channels > parts_max) return {};
  const std::size_t phases = is_bayer(image.encoding) ? 2 : 1;
  const std::size_t pixel = channels * size;
  cover.add(
      {static_cast<std::size_t>(image.height), width / phases * phases * pixel, std::max(step, width * pixel), phases},
      interleaved(channels * phases, size));
  return std::move(cover).finish();
}

/// Nothing if there are too many. A field that overlaps an earlier one, or leaves the point, counts as padding.
std::optional<std::vector<Part>> parts_of_point(Value fields, std::size_t point) {
  constexpr std::array<std::size_t, 12> datatype_sizes{0, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 1};
  if (fields.size() > parts_max || point > parts_max * sizeof(double)) return std::nullopt;
  std::vector<Part> declared;
  while (const Value field = fields.pop_front()) {
    const std::size_t datatype = size_in(field["datatype"]);
    std::size_t size = datatype < datatype_sizes.size() ? datatype_sizes[datatype] : 0;
    std::size_t count = std::clamp<std::size_t>(size_in(field["count"]), 1, parts_max);
    // PCL packs the colours into one number.
    if (field["name"].string().value_or("").starts_with("rgb")) count *= std::exchange(size, 1);
    const std::size_t offset = size_in(field["offset"]);
    for (std::size_t i = 0; i < count && size > 0; ++i) declared.push_back({offset + i * size, size, point});
  }
  std::ranges::stable_sort(declared, {}, &Part::offset);

  std::vector<Part> parts;
  std::size_t at = 0;
  const auto pad_to = [&](std::size_t end) {
    for (; at < end; at += parts.back().size) {
      parts.push_back({at, std::bit_floor(std::min(end - at, sizeof(double))), point});
    }
  };
  for (const Part& part : declared) {
    if (part.offset < at || part.offset + part.size > point) continue;
    pad_to(part.offset);
    at += parts.emplace_back(part).size;
  }
  pad_to(point);
  return parts.size() <= parts_max ? std::optional(std::move(parts)) : std::nullopt;
}

std::vector<Grid> grids_of(const Value& cloud, ByteView message) {
  const ByteView data = cloud["data"].bytes().value_or(ByteView());
  const std::size_t point = size_in(cloud["point_step"]);
  const std::optional<std::vector<Part>> parts = parts_of_point(cloud["fields"], point);
  if (data.empty() || point == 0 || !parts) return {};
  Cover::Rows rows{size_in(cloud["height"]), size_in(cloud["width"]) * point, size_in(cloud["row_step"])};
  // Filters often leave these sizes as they were, and drivers leave them out.
  if (rows.count < 2 || rows.bytes == 0 || data.size() / rows.count < std::max(rows.bytes, rows.step))
    rows = {1, data.size() / point * point};
  Cover cover(message, data, size_in(cloud["is_bigendian"]) != 0);
  cover.add(rows, *parts);
  return std::move(cover).finish();
}

}  // namespace

Value MessageType::cloud(ByteView message) const noexcept {
  const Value whole = is_cloud() ? open(standard_, message) : Value();
  return whole.bytes() ? whole : Value();
}

std::vector<Grid> grids_of(const MessageType& type, ByteView message) {
  if (const Value cloud = type.cloud(message)) return grids_of(cloud, message);
  const std::optional<Image> image = type.picture(message);
  try {
    return image ? grids_of(*image) : std::vector<Grid>();
  } catch (const Error&) {
    return {};  // Its data is too short for its planes.
  }
}

std::vector<MessageType> gridded_types(std::string_view message_encoding) {
  return {MessageType(standard_image_type(message_encoding)),
          MessageType(message_encoding == "cdr" ? "sensor_msgs/msg/PointCloud2" : "sensor_msgs.PointCloud2")};
}

}  // namespace reel::msg

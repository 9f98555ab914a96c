#include "msg/sensors/cloud.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <fmt/format.h>

#include "msg/values/numbers.hpp"
#include "os/copy.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

constexpr std::size_t channels_max = 1024;
/// Channels may overlap, as a colour does with its parts. Beyond this, a small message would stand for a huge one.
constexpr std::size_t overlap_max = 4;

[[noreturn]] void refuse(const std::string& clause) { throw Error(Errc::invalid_argument, clause); }

}  // namespace

Cloud::Cloud(const Value& cloud)
    : data_(cloud["data"].bytes().value_or(ByteView())),
      height_(size_in(cloud["height"])),
      width_(size_in(cloud["width"])),
      point_step_(size_in(cloud["point_step"])),
      row_step_(size_in(cloud["row_step"])),
      order_(size_in(cloud["is_bigendian"]) != 0 ? std::endian::big : std::endian::little) {
  if (!cloud) refuse("its message is not a whole point cloud");
  if (cloud["fields"].size() > channels_max) refuse(fmt::format("it has more than {} fields", channels_max));
  for (Value fields = cloud["fields"]; fields.size() > 0;) add_channel(fields.pop_front());
  // Drivers leave these sizes out.
  if (height_ == 0 || width_ == 0) {
    height_ = 1;
    width_ = point_step_ > 0 ? data_.size() / point_step_ : 0;
  }
  if (width_ == 0) return;
  if (channels_.empty()) refuse("its points have no fields");
  if (point_bytes_ > overlap_max * point_step_) refuse("its fields overlap");
  const std::size_t row = width_ * point_step_;
  row_step_ = std::max(row_step_, row);
  if (row <= data_.size() && (data_.size() - row) / row_step_ >= height_ - 1) return;
  refuse(fmt::format("it has data too short for {} by {} points of {} bytes ({} bytes)", width_, height_, point_step_,
                     data_.size()));
}

void Cloud::add_channel(const Value& field) {
  // By PointField's datatypes, which count from 1.
  constexpr std::string_view kinds = "iuiuiuffiuu";
  constexpr std::string_view sizes = "11224448881";
  std::string name = os::printable(field["name"].string().value_or(""));
  if (name.empty() || name == "_") return;  // PCL's padding.
  std::ranges::replace(name, ' ', '_');
  if (std::ranges::count(channels_, name, &Channel::name) > 0) refuse(fmt::format("it has the field `{}` twice", name));
  const std::size_t datatype = size_in(field["datatype"]);
  if (datatype - 1 >= kinds.size()) refuse(fmt::format("its field `{}` has the unknown datatype {}", name, datatype));
  const Channel channel{name, kinds[datatype - 1], static_cast<std::size_t>(sizes[datatype - 1] - '0'),
                        std::max<std::size_t>(size_in(field["count"]), 1), size_in(field["offset"])};
  if (channel.offset + channel.size * channel.count > point_step_ && !data_.empty()) {
    refuse(fmt::format("its field `{}` lies outside its points of {} bytes", name, point_step_));
  }
  point_bytes_ += channel.size * channel.count;
  channels_.push_back(channel);
}

Bytes Cloud::packed() const {
  Bytes out(height_ * width_ * point_bytes_);
  std::byte* to = out.data();
  for (std::size_t y = 0; y < height_; ++y) {
    for (std::size_t x = 0; x < width_; ++x) {
      for (const Channel& channel : channels_) {
        const ByteView numbers =
            data_.subspan(y * row_step_ + x * point_step_ + channel.offset, channel.size * channel.count);
        to = os::copy(numbers, to);
        reorder({to - numbers.size(), to}, channel.size, order_);
      }
    }
  }
  return out;
}

}  // namespace reel::msg

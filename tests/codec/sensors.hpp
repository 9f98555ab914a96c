// Images and clouds that look like a sensor's to a compressor: smooth, with some noise and a few holes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "msg/lcm/wire.hpp"
#include "msg/schema/schema.hpp"
#include "support/cdr.hpp"

namespace reel::test {

/// A number of a pixel or a point.
struct Channel {
  std::size_t offset = 0;
  std::size_t size = 1;
  bool is_float = false;
};

struct Raster {
  std::size_t width = 64;
  std::size_t height = 48;
  std::size_t pixel_bytes = 1;
  std::vector<Channel> channels{{}};
  std::size_t padding = 0;
  bool big_endian = false;
  unsigned seed = 1;

  [[nodiscard]] static Raster of(std::size_t count, std::size_t size, bool is_float = false) {
    Raster raster{.pixel_bytes = count * size, .channels = {}};
    for (std::size_t i = 0; i < count; ++i) raster.channels.push_back({i * size, size, is_float});
    return raster;
  }
  [[nodiscard]] std::size_t step() const { return width * pixel_bytes + padding; }

  [[nodiscard]] Bytes data() const {
    std::minstd_rand random(seed);
    Bytes out(step() * height);
    for (std::size_t i = 0; i < width * height; ++i) {
      const std::size_t x = i % width;
      const std::size_t y = i / width;
      for (const Channel& channel : channels) {
        const std::size_t smooth = 20 + x / 2 + y + channel.offset;
        const std::size_t level = random() % 256 == 0 ? 0 : smooth + random() % 8 / 7;
        const double metres = level == 0 ? std::nan("") : static_cast<double>(level) / 1000;
        const std::uint64_t bits = !channel.is_float   ? level * (channel.size > 1 ? 9 : 1)
                                   : channel.size == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(metres))
                                                       : std::bit_cast<std::uint64_t>(metres);
        for (std::size_t byte = 0; byte < channel.size; ++byte) {
          const std::size_t at =
              y * step() + x * pixel_bytes + channel.offset + (big_endian ? channel.size - 1 - byte : byte);
          if (at < out.size()) out[at] = static_cast<std::byte>(bits >> 8 * byte);
        }
      }
    }
    return out;
  }
};

inline std::int32_t i32(std::size_t size) { return static_cast<std::int32_t>(size); }

inline msg::WireWriter lcm_start(std::string_view type) {
  msg::WireWriter out;
  out.u64(msg::Schemas::builtin().find(type)->fingerprint);
  return out;
}

/// `wire` is `lcm` or `cdr`.
inline Bytes sensor_image(std::string_view wire, std::string_view encoding, const Raster& raster, ByteView data) {
  const std::uint8_t big_endian = raster.big_endian ? 1 : 0;
  if (wire == "cdr") {
    CdrWriter out;
    out.header(raster.seed, "camera").u32(raster.height).u32(raster.width).string(encoding).u8(big_endian);
    return out.u32(raster.step()).u32(data.size()).raw(data).take();
  }
  msg::WireWriter out = lcm_start("sensor_msgs.Image");
  out.i32(i32(data.size())).header(0, 100, i32(raster.seed), "camera").i32(i32(raster.height)).i32(i32(raster.width));
  return out.string(encoding).u8(big_endian).i32(i32(raster.step())).raw(data).take();
}

inline Bytes sensor_image(std::string_view wire, std::string_view encoding, const Raster& raster) {
  return sensor_image(wire, encoding, raster, raster.data());
}

inline Bytes sensor_cloud(std::string_view wire, const Raster& raster) {
  const Bytes data = raster.data();
  const std::uint8_t big_endian = raster.big_endian ? 1 : 0;
  const auto datatype = [](const Channel& field) {
    if (field.size == 8) return std::uint8_t{8};
    return static_cast<std::uint8_t>(field.is_float ? 7 : 2 * std::bit_width(field.size));
  };
  if (wire == "cdr") {
    CdrWriter out;
    out.header(raster.seed, "lidar").u32(raster.height).u32(raster.width).u32(raster.channels.size());
    for (const Channel& field : raster.channels) out.string("f").u32(field.offset).u8(datatype(field)).u32(1);
    return out.u8(big_endian).u32(raster.pixel_bytes).u32(raster.step()).u32(data.size()).raw(data).u8(0).take();
  }
  msg::WireWriter out = lcm_start("sensor_msgs.PointCloud2");
  out.i32(i32(raster.channels.size())).i32(i32(data.size())).header(0, 100, i32(raster.seed), "lidar");
  out.i32(i32(raster.height)).i32(i32(raster.width));
  for (const Channel& field : raster.channels) out.string("f").i32(i32(field.offset)).u8(datatype(field)).i32(1);
  return out.u8(big_endian).i32(i32(raster.pixel_bytes)).i32(i32(raster.step())).raw(data).u8(0).take();
}

/// x, y, z, padding, an intensity, a ring and an unaligned time.
inline Raster lidar() {
  return {.pixel_bytes = 27, .channels = {{0, 4, true}, {4, 4, true}, {8, 4, true}, {16, 1}, {17, 2}, {19, 8, true}}};
}

}  // namespace reel::test

// ROS 2 messages for tests, written without the product's help: XCDR1, little-endian.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reel/bytes.hpp"

namespace reel::test {

class CdrWriter {
 public:
  template <typename T>
  CdrWriter& number(T value) {
    while ((out_.size() - 4) % sizeof(T) != 0) out_.push_back(std::byte{0});
    for (const std::byte byte : std::bit_cast<std::array<std::byte, sizeof(T)>>(value)) out_.push_back(byte);
    return *this;
  }
  CdrWriter& u8(std::uint8_t value) { return number(value); }
  CdrWriter& u32(std::size_t value) { return number(static_cast<std::uint32_t>(value)); }
  CdrWriter& f64(double value) { return number(value); }
  CdrWriter& raw(ByteView bytes) {
    for (const std::byte byte : bytes) out_.push_back(byte);
    return *this;
  }
  CdrWriter& string(std::string_view text) { return u32(text.size() + 1).raw(std::as_bytes(std::span(text))).u8(0); }
  /// A std_msgs/msg/Header.
  CdrWriter& header(std::int64_t ns, std::string_view frame) {
    return number(static_cast<std::int32_t>(ns / 1'000'000'000)).u32(ns % 1'000'000'000).string(frame);
  }
  [[nodiscard]] Bytes take() { return std::move(out_); }

 private:
  Bytes out_{std::byte{0}, std::byte{1}, std::byte{0}, std::byte{0}};
};

/// A sensor_msgs/msg/Imu whose numbers all are `value`.
inline Bytes cdr_imu(std::int64_t ns, std::string_view frame, double value = 0) {
  CdrWriter out;
  out.header(ns, frame);
  for (int i = 0; i < 37; ++i) out.f64(value);
  return out.take();
}

struct CdrTransform {
  std::int64_t ns = 0;
  std::string parent;
  std::string child;
  std::array<double, 7> pose{0, 0, 0, 0, 0, 0, 1};
};

/// A tf2_msgs/msg/TFMessage.
inline Bytes cdr_tf(const std::vector<CdrTransform>& transforms) {
  CdrWriter out;
  out.u32(transforms.size());
  for (const CdrTransform& transform : transforms) {
    out.header(transform.ns, transform.parent).string(transform.child);
    for (const double number : transform.pose) out.f64(number);
  }
  return out.take();
}

/// A sensor_msgs/msg/Image.
inline Bytes cdr_image(std::int64_t ns, std::string_view frame, std::size_t width, std::size_t height,
                       std::string_view encoding, std::size_t step, ByteView data) {
  CdrWriter out;
  out.header(ns, frame).u32(height).u32(width).string(encoding).u8(0).u32(step).u32(data.size()).raw(data);
  return out.take();
}

}  // namespace reel::test

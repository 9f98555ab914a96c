#pragma once

#include <string>
#include <string_view>

#include "msg/sensors/image.hpp"
#include "msg/sensors/pixels.hpp"
#include "reel/bytes.hpp"

namespace reel::codec {

/// If the picture's data is a file that image viewers open, its extension, such as `.jpg`. Else empty.
[[nodiscard]] std::string_view file_extension(const msg::Image& image);

/// The pixels of a picture in any encoding and transport. It borrows the message.
class Picture {
 public:
  enum class Bayer { keep, develop };

  /// Errors are as in msg/sensors/pixels.hpp.
  Picture(const msg::Image& image, Bayer bayer) : pixels_(unpack(image, bayer)) {}
  Picture(const Picture&) = delete;
  Picture& operator=(const Picture&) = delete;

  [[nodiscard]] const msg::Pixels& pixels() const { return pixels_; }
  /// How the message held it, for people: `nv12`, or `16UC1; compressedDepth rvl`.
  [[nodiscard]] const std::string& label() const { return label_; }
  /// What the pixels lie in, unless that is the message. They stay valid for as long as it does.
  [[nodiscard]] Bytes take_storage() { return std::move(storage_); }

 private:
  [[nodiscard]] msg::Image unpack(msg::Image image, Bayer bayer);

  std::string label_;
  Bytes storage_;
  msg::Pixels pixels_;
};

}  // namespace reel::codec

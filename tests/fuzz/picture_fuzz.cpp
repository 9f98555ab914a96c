// The pixels of an image in any encoding or transport. The input is a ROS 2 Image or CompressedImage.

#include <algorithm>

#include <libdeflate.h>

#include "codec/picture.hpp"
#include "codec/pictures.hpp"
#include "fuzz.hpp"
#include "msg/message_type.hpp"
#include "reel/error.hpp"

namespace reel::fuzz {
namespace {

/// Gives each chunk of a PNG file in `message` its right CRC, without which no change would get past the first check.
void mend_crcs(Bytes& message) {
  std::size_t at = std::min(text(message).find("\x89PNG"), message.size()) + 8;
  while (at + 12 <= message.size()) {
    std::size_t size = 0;
    for (std::size_t i = 0; i < 4; ++i) size = size * 256 + std::to_integer<std::size_t>(message[at + i]);
    if (size > message.size() - at - 12) return;
    const std::uint32_t crc = libdeflate_crc32(0, &message[at + 4], size + 4);
    for (std::size_t i = 0; i < 4; ++i) message[at + 8 + size + i] = static_cast<std::byte>(crc >> (24 - 8 * i));
    at += size + 12;
  }
}

void look_at(const msg::Image& image) {
  try {
    const codec::Picture picture(image, codec::Picture::Bayer::develop);
    const msg::Pixels& pixels = picture.pixels();
    require(pixels.width() > 0 && pixels.height() > 0, "a picture has pixels");
    static_cast<void>(pixels.at(pixels.width() - 1, pixels.height() - 1, pixels.channels() - 1));
  } catch (const Error& error) {
    require(error.code() == Errc::invalid_argument, "what cannot be shown is refused");
  }
}

}  // namespace

std::vector<Bytes> seeds() {
  using namespace test;
  const Bytes data(48, std::byte{1});
  const Bytes stored_zlib = bytes({"\x78\x01\x01\x01\x00\xfe\xff\x07\x00\x08\x00\x08", 12});
  std::vector<Bytes> all{
      cdr_compressed_image("bayer_rggb8; png compressed ", png_file(8, 6, data, {.bits = 8, .interlaced = true})),
      cdr_compressed_image("png", png_file(8, 6, data, {PNG_COLOR_TYPE_PALETTE, 1, false, PNG_FILTER_PAETH, {{}, {}}})),
      cdr_compressed_image("32FC1; compressedDepth png", depth_data(png_file(4, 6, data), 100, -3)),
      cdr_compressed_image("16UC1; compressedDepth rvl", depth_data(rvl_data(2, {1, 0, 900, 2}))),
      cdr_compressed_image("zstd", zstd_data(1, 1, "mono8", 1, stored_zlib))};
  for (const char* encoding : {"bgr8", "32FC2", "bayer_gbrg16", "yuyv", "nv12", "nv24"}) {
    all.push_back(cdr_image(1, "", 3, 2, encoding, 0, data));
  }
  return all;
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel::fuzz;
  const reel::ByteView input = view(data, size);
  reel::Bytes message(input.begin(), input.end());
  mend_crcs(message);
  for (const char* name : {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}) {
    if (const auto image = reel::msg::MessageType(name).picture(message)) look_at(*image);
  }
  return 0;
}

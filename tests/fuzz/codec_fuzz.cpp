// Each codec, taking the input as a message to encode and as a stored payload to decode.

#include <algorithm>

#include "codec/registry.hpp"
#include "fuzz.hpp"
#include "msg/lcm/encoding.hpp"
#include "msg/lcm/wire.hpp"
#include "reel/error.hpp"

namespace reel::fuzz {
namespace {

const msg::Type& image() { return *msg::Schemas::builtin().find(msg::image_type); }

void encode(const Codec& codec, ByteView message) {
  Bytes stored;
  try {
    stored = codec.encode(message, {});
  } catch (const Error& error) {
    require(error.code() == Errc::codec_failed && codec.id() == "jpeg", "only jpeg rejects a message");
    return;
  }
  if (codec.id() != "jpeg") {
    require(std::ranges::equal(codec.decode(stored), message), "a lossless codec gives the message back");
    return;
  }
  const msg::Value before = msg::Value::of(image(), message);
  if (before["encoding"].string() == "jpeg") return;  // It is kept as it came, sound or not.
  const Bytes decoded = codec.decode(stored);
  for (const char* side : {"width", "height"}) {
    require(msg::Value::of(image(), decoded)[side].integer() == before[side].integer(), "an image keeps its size");
  }
}

void decode(const Codec& codec, ByteView stored) {
  try {
    static_cast<void>(codec.decode(stored));
  } catch (const Error& error) {
    require(error.code() == Errc::damaged, "what does not decode is damaged");
  }
}

Bytes small_image(std::string_view encoding, int pixel_bytes) {
  const int side = 2;
  msg::WireWriter out;
  out.u64(image().fingerprint).i32(side * side * pixel_bytes).header(7, 100, 5, "camera").i32(side).i32(side);
  return out.string(encoding).u8(0).i32(side * pixel_bytes).raw(Bytes(side * side * pixel_bytes, std::byte{90})).take();
}

}  // namespace

std::vector<Bytes> seeds() {
  const Bytes rgb = small_image("rgb8", 3);
  return {rgb, small_image("mono8", 1), make_codec("jpeg")->encode(rgb, {}), make_codec("lz4+lcm")->encode(rgb, {}),
          bytes("\x80\x04K\x01.")};
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel::fuzz;
  const reel::ByteView input = view(data, size);
  for (const auto& codec :
       {reel::make_codec("jpeg"), reel::make_codec("lz4+lcm"), reel::codec::default_codec({}, input)}) {
    encode(*codec, input);
    decode(*codec, input);
  }
  return 0;
}

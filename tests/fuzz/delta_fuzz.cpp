// The codec `delta`, taking the input as a row to decode and as a message to encode.

#include <algorithm>

#include "codec/registry.hpp"
#include "codec/sensors.hpp"
#include "fuzz.hpp"
#include "reel/error.hpp"

namespace reel::fuzz {

std::vector<Bytes> seeds() {
  test::Raster points = test::lidar();
  points.height = 2;
  std::vector<Bytes> all;
  for (const std::string wire : {"lcm", "cdr"}) {
    const auto delta = codec::make_built_in("delta+" + wire);
    for (const Bytes& message : {test::sensor_image(wire, "bayer_rggb8", {}), test::sensor_cloud(wire, points),
                                 test::sensor_image(wire, "16UC1", test::Raster::of(1, 2))}) {
      all.insert(all.end(), {message, delta->encode(message, {}), delta->encode({}, message, codec::Effort::quick)});
    }
  }
  return all;
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel::fuzz;
  const reel::ByteView input = view(data, size);
  for (const char* id : {"delta+lcm", "delta+cdr", "zstd+raw"}) {
    const auto codec = reel::codec::make_built_in(id);
    require(std::ranges::equal(codec->decode(codec->encode(input, {})), input), "it gives the message back");
    try {
      require(codec->decode(input).size() == codec->decoded_size(input), "a row states its message's size");
    } catch (const reel::Error& error) {
      require(error.code() == reel::Errc::damaged, "what does not decode is damaged");
    }
  }
  return 0;
}

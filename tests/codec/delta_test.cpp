// The codecs `delta` and `zstd`. tests/python/test_delta.py checks the format against a second decoder.

#include <zstd.h>

#include "codec/registry.hpp"
#include "codec/sensors.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using codec::Effort;

constexpr std::byte planes{3};

Bytes round_trip(const std::string& id, ByteView message, Effort effort = Effort::usual) {
  const auto codec = codec::make_built_in(id);
  Bytes row = codec->encode({}, message, effort);
  EXPECT_TRUE(std::ranges::equal(codec->decode(row), message));
  EXPECT_EQ(codec->decoded_size(row), message.size());
  return row;
}

class Delta : public testing::TestWithParam<std::string> {
 protected:
  static Bytes row_of(ByteView message, Effort effort = Effort::usual) {
    Bytes row = round_trip("delta+" + GetParam(), message, effort);
    EXPECT_LE(row.size(), message.size() + 1);
    return row;
  }
  static void expect_understood(ByteView message) {
    const Bytes row = row_of(message);
    EXPECT_EQ(row.front(), planes);
    EXPECT_LT(row.size(), round_trip("zstd+raw", message).size());
  }
};
INSTANTIATE_TEST_SUITE_P(Codecs, Delta, testing::Values("lcm", "cdr"), [](const auto& test) { return test.param; });

const std::vector<std::pair<const char*, Raster>>& encodings() {
  static const std::vector<std::pair<const char*, Raster>> all{
      {"mono8", Raster::of(1, 1)},        {"rgb8", Raster::of(3, 1)},        {"bgra8", Raster::of(4, 1)},
      {"16UC1", Raster::of(1, 2)},        {"rgb16", Raster::of(3, 2)},       {"32SC2", Raster::of(2, 4)},
      {"32FC1", Raster::of(1, 4, true)},  {"64FC1", Raster::of(1, 8, true)}, {"bayer_rggb8", Raster::of(1, 1)},
      {"bayer_gbrg16", Raster::of(1, 2)}, {"yuv422_yuy2", Raster::of(2, 1)}, {"uyvy", Raster::of(2, 1)},
      {"my_own", Raster::of(5, 1)}};
  return all;
}

TEST_P(Delta, UnderstandsEveryKindOfImageAndCloud) {
  for (const std::size_t padding : {0, 5}) {
    for (const bool big_endian : {false, true}) {
      const auto shaped = [&](Raster raster) {
        raster.width = 160;
        raster.height = 120;
        raster.padding = padding;
        raster.big_endian = big_endian;
        return raster;
      };
      SCOPED_TRACE(testing::Message() << "padding " << padding << ", big-endian " << big_endian);
      for (const auto& [encoding, raster] : encodings()) {
        SCOPED_TRACE(encoding);
        expect_understood(sensor_image(GetParam(), encoding, shaped(raster)));
      }
      const Raster luma = shaped({});
      Raster with_chroma = luma;
      with_chroma.height += luma.height / 2;
      expect_understood(sensor_image(GetParam(), "nv12", luma, with_chroma.data()));
      expect_understood(sensor_cloud(GetParam(), shaped(lidar())));
    }
  }
}

TEST_P(Delta, GivesBackAnyShapeAndAnyDamagedMessage) {
  std::minstd_rand random(7);
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    auto [encoding, raster] = encodings()[random() % encodings().size()];
    const bool is_cloud = round % 3 == 0;
    if (is_cloud) {
      raster = {.pixel_bytes = 1 + random() % 40, .channels = {}};
      // They may overlap, and leave the point.
      for (auto left = random() % 7; left > 0; --left) {
        const std::size_t size = std::size_t{1} << random() % 4;
        raster.channels.push_back({random() % raster.pixel_bytes, size, size >= 4 && random() % 2 == 0});
      }
    }
    raster.height = 1 + random() % (round % 4 == 0 ? 2 : 70);
    raster.width = 1 + random() % (6000 / raster.height);
    raster.padding = random() % 2 * (random() % 9);
    raster.big_endian = random() % 2 == 0;
    raster.seed = round;
    Bytes message = is_cloud ? sensor_cloud(GetParam(), raster) : sensor_image(GetParam(), encoding, raster);
    row_of(message);
    message[random() % std::min<std::size_t>(message.size(), 120)] = static_cast<std::byte>(random());
    row_of(message);
    message.resize(random() % (message.size() + 9));
    row_of(message);
  }
}

TEST_P(Delta, TakesLinesLongerThanAPredictionsRow) {
  expect_understood(sensor_image(GetParam(), "mono8", {.width = 70'000, .height = 2}));
}

TEST_P(Delta, EachEffortHasItsMethod) {
  const Bytes message = sensor_image(GetParam(), "16UC1", Raster::of(1, 2));
  EXPECT_EQ(row_of(message, Effort::none).front(), std::byte{0});
  EXPECT_EQ(row_of(message, Effort::quick).front(), std::byte{1});
  EXPECT_EQ(row_of(Bytes(5000)).front(), std::byte{2}) << "no image";
  EXPECT_EQ(row_of({}), Bytes(1));
}

TEST_P(Delta, NoiseGrowsByOneByte) {
  std::minstd_rand random(1);
  const Raster raster;
  Bytes data(raster.step() * raster.height);
  std::ranges::generate(data, [&] { return static_cast<std::byte>(random() >> 8); });
  EXPECT_EQ(row_of(sensor_image(GetParam(), "mono8", raster, data)).front(), std::byte{0});
}

TEST_P(Delta, ADamagedRowIsRefusedOrDecodedButNeverTrusted) {
  const auto delta = make_codec("delta+" + GetParam());
  Raster small = lidar();
  small.height = 4;
  for (const Bytes& message : {sensor_cloud(GetParam(), small), sensor_image(GetParam(), "rgb8", Raster::of(3, 1))}) {
    const Bytes row = row_of(message);
    ASSERT_EQ(row.front(), planes);
    for (std::size_t at = 0; at < row.size(); at += sweep_stride()) {
      EXPECT_THAT([&] { return delta->decode(ByteView(row).first(at)); }, FailsWith(Errc::damaged)) << at;
      Bytes changed = row;
      changed[at] ^= static_cast<std::byte>(1U << at % 8);
      try {
        EXPECT_EQ(delta->decode(changed).size(), at == 0 ? 0 : message.size()) << at;
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), Errc::damaged) << at;
      }
    }
  }
  EXPECT_THAT([&] { return delta->decode(bytes("\x04")); }, FailsWith(Errc::damaged, "later release"));
}

TEST(DeltaRow, DoesNotBelieveTheClaimedSize) {
  Bytes row{planes};
  const std::vector<std::pair<std::size_t, int>> fields{{1 << 30, 4}, {0, 4}, {8, 1}, {8, 4},   {1 << 27, 4},
                                                        {0, 4},       {1, 4}, {0, 1}, {0, 2},   {9, 2},
                                                        {1, 1},       {0, 1}, {2, 1}, {1024, 4}};
  for (const auto& [value, size] : fields) {
    for (int byte = 0; byte < size; ++byte) row.push_back(static_cast<std::byte>(value >> 8 * byte));
  }
  row.resize(row.size() + 1024 + 8 * 4);
  EXPECT_THAT([&] { return make_codec("delta+lcm")->decode(row); }, FailsWith(Errc::damaged, "does not fit its size"));
}

TEST(Zstd, EveryEffortMakesAFrameThatTheLibraryReads) {
  for (const std::size_t size : {8, 131'072, 131'073, 400'000}) {
    const Bytes message = counted(3, size);
    for (const Effort effort : {Effort::none, Effort::quick, Effort::usual}) {
      const Bytes frame = round_trip("zstd+lcm", message, effort);
      Bytes read(size);
      EXPECT_EQ(ZSTD_decompress(read.data(), size, frame.data(), frame.size()), size);
      EXPECT_TRUE(read == message);
      EXPECT_EQ(frame.size() < size, effort != Effort::none && size > 8) << size;
    }
  }
  round_trip("zstd+lcm", {}, Effort::none);
}

TEST(Zstd, RefusesAnythingButOneWholeFrame) {
  const auto zstd = make_codec("zstd+cdr");
  Bytes frame = zstd->encode(counted(1, 1000), {});
  EXPECT_THAT([&] { return zstd->decode(ByteView(frame).first(frame.size() - 1)); }, FailsWith(Errc::damaged));
  frame.emplace_back();
  EXPECT_THAT([&] { return zstd->decode(frame); }, FailsWith(Errc::damaged));
  EXPECT_THAT([&] { return zstd->decode({}); }, FailsWith(Errc::damaged));
}

}  // namespace
}  // namespace reel::test

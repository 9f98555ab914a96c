// Every encoding and transport of an image, down to its pixels.

#include "codec/picture.hpp"

#include <cmath>
#include <random>

#include <libdeflate.h>
#include <zstd.h>

#include "codec/decoder.hpp"
#include "codec/jpeg.hpp"
#include "codec/pictures.hpp"
#include "codec/registry.hpp"
#include "msg/sensors/unread_pictures.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using namespace std::string_view_literals;
using codec::Picture;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Samples = std::vector<double>;

const std::string image_type = "sensor_msgs/msg/Image";

Bytes of(std::initializer_list<int> values) {
  Bytes out;
  for (const int value : values) out.push_back(static_cast<std::byte>(value));
  return out;
}

Samples samples(const msg::Image& image) {
  const Picture picture(image, Picture::Bayer::develop);
  const msg::Pixels& pixels = picture.pixels();
  Samples all;
  for (int i = 0; i < pixels.width() * pixels.height() * pixels.channels(); ++i) {
    const int pixel = i / pixels.channels();
    all.push_back(pixels.at(pixel % pixels.width(), pixel / pixels.width(), i % pixels.channels()));
  }
  return all;
}

Samples raw(std::string_view encoding, int width, int height, int step, ByteView data, bool big_endian = false) {
  return samples({{}, height, width, encoding, step, data, big_endian});
}

Samples compressed(std::string_view format, ByteView data) {
  const Bytes message = cdr_compressed_image(format, data);
  return samples(*msg::MessageType("sensor_msgs/msg/CompressedImage").picture(message));
}

Bytes deflated(ByteView data, decltype(&libdeflate_gzip_compress) compress) {
  Bytes out(data.size() + 100);
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
  out.resize(compress(compressor, data.data(), data.size(), out.data(), out.size()));
  libdeflate_free_compressor(compressor);
  return out;
}

TEST(Picture, ReadsSamplesInAnyOrderWithAnyPadding) {
  EXPECT_THAT(raw("bgra8", 1, 2, 5, of({1, 2, 3, 4, 99, 5, 6, 7, 8})), ElementsAre(3, 2, 1, 4, 7, 6, 5, 8));
  EXPECT_THAT(raw("bgr16", 1, 1, 0, of({1, 0, 2, 0, 3, 1}), true), ElementsAre(769, 512, 256));
  EXPECT_THAT(raw("mono16", 1, 2, 3, of({1, 1, 99, 2, 0, 99})), ElementsAre(257, 2));
  EXPECT_THAT(raw("32FC1", 1, 1, 4, of({0x3f, 0xc0, 0, 0}), true), ElementsAre(1.5));
  EXPECT_THAT(raw("16SC", 1, 1, 2, of({0xfe, 0xff})), ElementsAre(-2));
  EXPECT_THAT(raw("8UC5", 1, 1, 5, of({0xff, 0xd8, 3, 4, 5})), ElementsAre(255, 216, 3, 4, 5));
  EXPECT_THAT(raw("RGB8", 1, 1, 3, of({1, 2, 3})), ElementsAre(1, 2, 3));
}

TEST(Picture, TurnsEachYuvIntoRgb) {
  // BT.601's red is 81, 90, 240, and its blue 41, 240, 110. Each picture has two rows, of two red and two blue pixels.
  const Samples row{255, 0, 0, 255, 0, 0, 0, 0, 255, 0, 0, 255};
  Samples both = row;
  both.insert(both.end(), row.begin(), row.end());
  const auto check = [&](std::string_view encoding, int step, std::initializer_list<std::string_view> rows) {
    Bytes data;
    for (const std::string_view one : rows) append(data, bytes(one));
    EXPECT_THAT(raw(encoding, 4, 2, step, data), Pointwise(DoubleNear(1), both)) << encoding << ' ' << step;
    data.pop_back();
    EXPECT_THAT([&] { return raw(encoding, 4, 2, step, data); }, FailsWith(Errc::invalid_argument, "too short"));
  };
  for (const char* name : {"yuyv", "yuv422_yuy2"}) check(name, 9, {"QZQ\xf0)\xf0)n.", "QZQ\xf0)\xf0)n"});
  for (const char* name : {"uyvy", "yuv422"}) check(name, 0, {"ZQ\xf0Q\xf0)n)", "ZQ\xf0Q\xf0)n)"});
  for (const int step : {0, 4, 6, 8}) check("nv12", step, {"QQ))", "QQ))", "Z\xf0\xf0n"});
  check("nv21", 6, {"QQ))..", "QQ))..", "\xf0Zn\xf0"});
  check("nv16", 4, {"QQ))", "QQ))", "Z\xf0\xf0n", "Z\xf0\xf0n"});
  check("nv24", 5, {"QQ)).", "QQ)).", "Z\xf0Z\xf0\xf0n\xf0n..", "Z\xf0Z\xf0\xf0n\xf0n"});
  EXPECT_THAT(raw("nv12", 1, 3, 1, of({16, 126, 235, 128, 128, 128, 128})),
              ElementsAre(0, 0, 0, 128, 128, 128, 255, 255, 255));
}

TEST(Picture, DevelopsEachBayerPatternToItsEdges) {
  for (const std::string pattern : {"rggb", "bggr", "gbrg", "grbg"}) {
    Bytes shallow;
    Bytes deep;
    Samples colours;
    for (int i = 0; i < 15; ++i) {
      const char colour = pattern[i / 5 % 2 * 2 + i % 5 % 2];
      append(shallow, of({colour}));
      append(deep, of({0, colour}));
      colours.insert(colours.end(), {'r', 'g', 'b'});
    }
    EXPECT_EQ(raw("bayer_" + pattern + "8", 5, 3, 5, shallow), colours);
    EXPECT_EQ(raw("bayer_" + pattern + "16", 5, 3, 10, deep, true), colours);
    EXPECT_EQ(compressed("bayer_" + pattern + "8; png compressed ", png_file(5, 3, shallow, {.bits = 8})), colours);
  }
  EXPECT_THAT(raw("bayer_rggb8", 3, 1, 3, of({10, 7, 20})), ElementsAre(10, 7, 0, 15, 7, 0, 20, 7, 0));
}

TEST(Picture, ReadsEveryKindOfPngThatLibpngWrites) {
  std::minstd_rand random(1);
  const std::vector<std::array<int, 3>> kinds{{0, 1, 1},  {0, 1, 2},  {0, 1, 4}, {0, 1, 8}, {0, 1, 16},
                                              {2, 3, 8},  {2, 3, 16}, {3, 1, 2}, {3, 1, 8}, {4, 2, 8},
                                              {4, 2, 16}, {6, 4, 8},  {6, 4, 16}};
  for (const auto [type, channels, bits] : kinds) {
    for (int round = 0; round < 10; ++round) {
      PngLayout layout{type, bits, round % 2 == 1, PNG_FILTER_NONE << round / 2};
      for (int i = 0; type == PNG_COLOR_TYPE_PALETTE && i < 1 << bits; ++i) {
        layout.palette.push_back({static_cast<png_byte>(i), 7, static_cast<png_byte>(255 - i)});
      }
      const std::size_t width = 1 + random() % 19;
      const std::size_t height = 1 + random() % 19;
      Bytes rows;
      Samples expected;
      for (std::size_t i = 0; i < width * height * channels; ++i) {
        const int value = static_cast<int>(random() % (1U << bits));
        append(rows, bits == 16 ? of({value % 256, value / 256}) : of({value}));
        const int grey = bits < 8 ? value * 255 / ((1 << bits) - 1) : value;
        expected.push_back(layout.palette.empty() ? grey : value);
        if (!layout.palette.empty()) expected.insert(expected.end(), {7, 255.0 - value});
      }
      EXPECT_EQ(compressed("png", png_file(width, height, rows, layout)), expected) << type << ' ' << bits;
    }
  }
}

TEST(Picture, FollowsTheFormatOfTheCompressedTransport) {
  const Bytes png = png_file(1, 1, of({1, 2, 3}), {PNG_COLOR_TYPE_RGB, 8});
  for (const char* format : {"", "jpeg", "rgb8; png compressed bgr8", "16UC1; compressedDepth"}) {
    EXPECT_THAT(compressed(format, png), ElementsAre(1, 2, 3)) << format;
  }
  EXPECT_THAT(compressed("bgr8; png compressed rgb8", png), ElementsAre(3, 2, 1));
  const Bytes jpeg = codec::to_jpeg({{}, 1, 1, "rgb8", 3, of({200, 90, 10})}, 100);
  EXPECT_THAT(compressed("yuyv; jpeg compressed bgr8", jpeg), Pointwise(DoubleNear(2), Samples{200, 90, 10}));
  // The plugin makes a mosaic grey, unless `jpeg_compress_bayer` is set.
  const Bytes grey = codec::to_jpeg({{}, 2, 2, "mono8", 2, of({200, 90, 90, 10})}, 100);
  EXPECT_THAT(compressed("bayer_rggb8; jpeg compressed bayer_rggb8", grey),
              Pointwise(DoubleNear(2), Samples{200, 90, 10, 200, 90, 10, 200, 90, 10, 200, 90, 10}));
  EXPECT_THAT(compressed("bayer_rggb8; jpeg compressed mono8", grey),
              Pointwise(DoubleNear(2), Samples{200, 200, 200, 90, 90, 90, 90, 90, 90, 10, 10, 10}));
}

TEST(Picture, ExpandsDepthFromPngAndRvl) {
  std::minstd_rand random(2);
  std::vector<std::uint16_t> depths(40 * 30);
  for (std::size_t i = 100; i < 1000; ++i) depths[i] = random() % 4 == 0 ? 0 : static_cast<std::uint16_t>(random());
  const ByteView rows = std::as_bytes(std::span(depths));
  const Bytes png = png_file(40, 30, {rows.begin(), rows.end()});
  const Bytes rvl = rvl_data(40, depths);
  const Samples expected(depths.begin(), depths.end());
  for (const char* format : {"16UC1; compressedDepth png", "16UC1; compressedDepth", "16UC1", ""}) {
    EXPECT_EQ(compressed(format, depth_data(png, NAN, 5)), expected) << format;
  }
  EXPECT_EQ(compressed("16UC1; compressedDepth rvl", depth_data(rvl)), expected);
  // One zero, and two readings, which differ from the last by 5 and -1: the nibbles 1, 2, a, 1 and 1.
  EXPECT_THAT(compressed("16UC1; compressedDepth rvl", depth_data(of({3, 0, 0, 0, 1, 0, 0, 0, 0, 0x10, 0xa1, 0x12}))),
              ElementsAre(0, 5, 4));

  for (const auto& [format, data] :
       {std::pair("32FC1; compressedDepth png", png), {"32FC1; compressedDepth rvl", rvl}}) {
    const Samples metres = compressed(format, depth_data(data, 10'100, -1009));
    ASSERT_EQ(metres.size(), depths.size());
    for (std::size_t i = 0; i < depths.size(); ++i) {
      EXPECT_THAT(metres[i],
                  testing::NanSensitiveDoubleNear(depths[i] == 0 ? NAN : 10'100 / (depths[i] + 1009.0), 1e-5));
    }
  }
}

TEST(Picture, ExpandsTheZstdTransport) {
  const Bytes pixels = of({1, 2, 99, 3, 4, 99});
  Bytes zstd(100);
  zstd.resize(ZSTD_compress(zstd.data(), zstd.size(), pixels.data(), pixels.size(), 1));
  for (const Bytes& data :
       {deflated(pixels, libdeflate_gzip_compress), deflated(pixels, libdeflate_zlib_compress), zstd}) {
    EXPECT_THAT(compressed("zstd", zstd_data(1, 2, "16UC1", 3, data, true)), ElementsAre(258, 772));
  }
  const Bytes grey = deflated(Bytes(200 * 150, std::byte{128}), libdeflate_gzip_compress);
  EXPECT_EQ(compressed("zstd", zstd_data(200, 100, "nv12", 200, grey)), Samples(200 * 100 * 3, 130));
  EXPECT_THAT([&] { return compressed("zstd", zstd_data(2, 2, "mono8", 2, grey)); },
              FailsWith(Errc::invalid_argument, "expands beyond"));
}

TEST(Picture, SaysWhatIsWrongAndBelievesNoSize) {
  const auto refused = [](const std::string& why) { return FailsWith(Errc::invalid_argument, why); };
  EXPECT_THAT([] { return raw("p010\x1b", 1, 1, 1, of({1})); }, refused("encoding `p010\\x1b`"));
  EXPECT_THAT([] { return raw("8UC0", 1, 1, 1, of({1})); }, refused("encoding `8UC0`"));
  for (const char* encoding : {"rgb8", "64FC512", "yuyv", "nv12", "nv24", "bayer_rggb16"}) {
    EXPECT_THAT([&] { return raw(encoding, -1, 1, 1, of({1})); }, refused("-1 by 1 pixels"));
    EXPECT_THAT([&] { return raw(encoding, INT32_MAX, INT32_MAX, INT32_MAX, Bytes(64)); }, refused("too short"));
  }
  EXPECT_THAT([] { return compressed("h264", of({0, 0, 0, 1})); }, refused("format `h264`"));
  EXPECT_THAT([] { return compressed("jpeg", {}); }, refused("no data"));
  EXPECT_THAT([] { return compressed("mono8; tiff compressed", bytes("II*\0"sv)); }, refused(".tiff"));
  EXPECT_THAT([] { return compressed("16UC1; compressedDepth qoi", Bytes(20)); }, refused("neither PNG nor RVL"));
  EXPECT_THAT([] { return compressed("16UC1; compressedDepth rvl", Bytes(40, std::byte{0xff})); }, refused("exceeds"));

  Bytes png = png_file(2, 2, Bytes(8, std::byte{1}));
  const std::vector<std::pair<std::string, Bytes>> whole{
      {"png", png},
      {"32FC1; compressedDepth rvl", depth_data(rvl_data(2, {1, 0, 900, 2}))},
      {"zstd", zstd_data(1, 1, "mono8", 1, deflated(of({1}), libdeflate_gzip_compress))}};
  for (const auto& [format, data] : whole) {
    for (std::size_t size = 1; size < data.size(); ++size) {
      EXPECT_THROW(compressed(format, ByteView(data).first(size)), Error) << format << ' ' << size;
    }
  }
  const auto claim = [&](std::size_t at) {  // More in a byte of the header, with the right CRC.
    png[at] = std::byte{0x7f};
    const std::uint32_t crc = libdeflate_crc32(0, &png[12], 17);
    for (std::size_t i = 0; i < 4; ++i) png[29 + i] = static_cast<std::byte>(crc >> (24 - 8 * i));
    return compressed("png", png);
  };
  EXPECT_THAT([&] { return claim(19); }, refused("PNG is damaged"));
  EXPECT_THAT([&] { return claim(22); }, refused("too little data"));
  EXPECT_THAT([&] { return claim(16); }, refused("exceeds 256"));

  Bytes jpeg = codec::to_jpeg({{}, 1, 1, "mono8", 1, of({1})}, 50);
  const std::size_t frame = text(jpeg).find("\xff\xc0");
  jpeg[frame + 5] = jpeg[frame + 7] = std::byte{0x40};  // The high bytes of its height and width.
  jpeg.resize(1 << 20);
  EXPECT_THAT([&] { return compressed("jpeg", jpeg); }, refused("16385 by 16385 pixels exceeds 256"));
}

TEST(Picture, TypesWhosePicturesAreNotReadAreNamed) {
  const auto why = [](std::string_view name, std::string_view encoding) {
    return msg::why_pictures_are_unread(msg::MessageType(name, encoding));
  };
  EXPECT_THAT(why("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "cdr"), HasSubstr("is video"));
  EXPECT_THAT(why("foxglove.CompressedImage", "protobuf"), HasSubstr("`protobuf`"));
  EXPECT_THAT(why("sensor_msgs/Image", "ros1"), HasSubstr("`ros1`"));
  EXPECT_EQ(why(image_type, "cdr") + why("foxglove_msgs.RawImage", "") + why("my/msg/Packet", "cdr"), "");
}

TEST(CdrCodecs, NoIdGivesAStreamTheWrongEncoding) {
  const msg::MessageType cdr(image_type);
  const msg::MessageType lcm("sensor_msgs.Image");
  const msg::MessageType foreign("foxglove.RawImage", "protobuf");
  const auto ids = [&](const char* asked) {
    std::string all;
    for (const msg::MessageType& type : {lcm, cdr, foreign, msg::MessageType()}) {
      all += (*asked != '\0' ? codec::suited(make_codec(asked), type) : codec::default_codec(type, {}))->id() + ' ';
    }
    return all;
  };
  EXPECT_EQ(ids(""), "lz4+lcm delta+cdr raw raw ");
  EXPECT_EQ(ids("lcm"), "lcm cdr raw lcm ");
  EXPECT_EQ(ids("lz4+cdr"), "lz4+lcm lz4+cdr lz4+raw lz4+cdr ");
  EXPECT_EQ(ids("jpeg"), "jpeg jpeg+cdr jpeg jpeg ");
  EXPECT_EQ(ids("raw"), "raw raw raw raw ");
  EXPECT_EQ(codec::default_codec(msg::MessageType("sensor_msgs/msg/Imu"), {})->id(), "cdr");
  for (const char* id : {"cdr", "lz4+cdr", "jpeg+cdr", "lz4+raw", "lcm"}) {
    EXPECT_EQ(codec::python_class(cdr, id), "") << id;
  }
}

TEST(CdrCodecs, JpegKeepsItsQualityAndTheHeaderAndGoesOutAsPixels) {
  const msg::MessageType type(image_type);
  const auto jpeg = codec::suited(make_jpeg_codec(93), type);
  const Bytes stored = jpeg->encode(cdr_image(5'000'000'007, "eye", 2, 1, "yuyv", 4, of({81, 90, 81, 240})), {});
  EXPECT_EQ(codec::jpeg_quality_of(stored), 93);
  EXPECT_EQ(stored, cdr_image(5'000'000'007, "eye", 2, 1, "jpeg", 0, type.picture(stored)->data));

  codec::Decoder decoder({}, codec::Decoder::Jpeg::for_subscribers);
  const ByteView sent = decoder.decode("", "jpeg+cdr", stored);
  EXPECT_EQ(text(sent), text(cdr_image(5'000'000'007, "eye", 2, 1, "rgb8", 6, type.picture(sent)->data)));
  EXPECT_THAT(samples(*type.picture(sent)), Pointwise(DoubleNear(4), Samples{255, 0, 0, 255, 0, 0}));
  EXPECT_EQ(text(decoder.decode("", "jpeg", bytes("for dimos"))), "for dimos");
  EXPECT_THAT([&] { return jpeg->encode(cdr_image(1, "", 1, 1, "16UC1", 2, Bytes(2)), {}); },
              FailsWith(Errc::codec_failed, "`16UC1`; record this stream with the codec delta+cdr"));
}

}  // namespace
}  // namespace reel::test

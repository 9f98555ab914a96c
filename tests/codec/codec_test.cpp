#include <random>

#include "codec/decoder.hpp"
#include "codec/registry.hpp"
#include "msg/samples.hpp"

namespace reel::test {
namespace {

using namespace std::string_view_literals;

Bytes encode(std::string_view id, ByteView message) { return make_codec(id)->encode(message, {}); }
Bytes decode(std::string_view id, ByteView stored) { return make_codec(id)->decode(stored); }

auto built_in(std::string_view id) { return std::dynamic_pointer_cast<const codec::BuiltIn>(make_codec(id)); }

Bytes noise(std::size_t size) {
  std::minstd_rand random(1);
  Bytes data(size);
  for (std::byte& byte : data) byte = static_cast<std::byte>(random() >> 8);
  return data;
}

/// A 16 by 8 picture that gets brighter downwards. `layout` spells a pixel: r, g and b, or x for a byte to ignore.
Bytes picture(std::string_view encoding, std::string_view layout, int padding = 0) {
  Bytes data;
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 16; ++column) {
      for (const char c : layout)
        data.push_back(static_cast<std::byte>(row * 4 + (c == 'r' ? 200 : c == 'g' ? 90 : 9)));
    }
    data.resize(data.size() + padding, std::byte{0xff});
  }
  return image(16, 8, encoding, static_cast<int>(data.size() / 8), data);
}

Bytes data_of(ByteView message) {
  const ByteView data = *msg::Value::of(builtin(msg::image_type), message)["data"].bytes();
  return {data.begin(), data.end()};
}

constexpr auto framed_pickle = "\x80\x04\x95\x06\0\0\0\0\0\0\0\x8c\x02hi\x94."sv;

TEST(Codecs, AreFoundByName) {
  for (const std::string_view id : {"lcm", "raw", "pickle", "lz4+lcm", "jpeg"}) {
    EXPECT_EQ(make_codec(id)->id(), id);
    EXPECT_EQ(codec::find(id)->form == codec::Form::verbatim, id == "lcm" || id == "raw");
  }
  EXPECT_THAT([] { return make_codec("lz4"); }, FailsWith(Errc::invalid_argument, "lz4+lcm"));
  EXPECT_THAT([] { return make_jpeg_codec(0); }, FailsWith(Errc::invalid_argument, "1 to 100"));
  EXPECT_THAT([] { return make_jpeg_codec(101); }, FailsWith(Errc::invalid_argument, "1 to 100"));
}

TEST(Codecs, DefaultsAreBitExact) {
  EXPECT_EQ(codec::default_codec(msg::MessageType("sensor_msgs.Image"), {})->id(), "lz4+lcm");
  EXPECT_EQ(codec::default_codec(msg::MessageType("my.Type"), bytes(framed_pickle))->id(), "lcm");
  EXPECT_EQ(codec::default_codec(msg::MessageType(""), bytes(framed_pickle))->id(), "pickle");
  EXPECT_EQ(codec::default_codec(msg::MessageType(""), counted(0))->id(), "raw");
}

TEST(Codecs, APlainLz4FrameIsWhatTheLibraryMakesOfNoise) {
  for (const std::size_t size : {1, 65'536, 65'537, 262'145, 1'048'576, 1'048'577, 4'194'304, 4'200'000}) {
    const Bytes message = noise(size);
    const Bytes frame = built_in("lz4+lcm")->encode({}, message, codec::Effort::none);
    EXPECT_TRUE(frame == encode("lz4+lcm", message)) << size;
  }
}

TEST(Codecs, Lz4CompressesOnlyWithEffort) {
  const Bytes zeros(10'000);
  const Bytes plain = built_in("lz4+lcm")->encode({}, zeros, codec::Effort::none);
  EXPECT_GT(plain.size(), zeros.size());
  EXPECT_EQ(decode("lz4+lcm", plain), zeros);
  EXPECT_LT(built_in("lz4+lcm")->encode({}, zeros, codec::Effort::usual).size(), 100);
}

TEST(Codecs, DecoderTakesOneLayerOfLz4AroundAnyOther) {
  codec::Decoder decoder({}, codec::Decoder::Jpeg::expand);
  for (const char* id : {"lz4+lcm", "lz4+raw", "lz4+pickle", "lz4+jpeg"}) EXPECT_TRUE(decoder.knows(id)) << id;
  for (const char* id : {"", "lz4+", "lz4+mine", "lz4+lz4+lcm"}) EXPECT_FALSE(decoder.knows(id)) << id;
  const Bytes jpeg = encode("jpeg", picture("rgb8", "rgb"));
  EXPECT_EQ(text(decoder.decode("", "lz4+jpeg", encode("lz4+lcm", jpeg))), text(decode("jpeg", jpeg)));
}

TEST(Codecs, LosslessOnesGiveAnythingBack) {
  for (const Bytes& message : {Bytes(), noise(1), noise(70'000), Bytes(9 << 20, std::byte{3})}) {
    for (const char* id : {"lcm", "raw", "lz4+lcm"}) {
      EXPECT_TRUE(decode(id, encode(id, message)) == message) << id << ' ' << message.size();
    }
  }
}

TEST(Codecs, ResultsHoldNoSpareMemory) {
  for (const char* id : {"lz4+lcm", "jpeg"}) {
    const Bytes stored = encode(id, image(320, 240, "mono8", 320, Bytes(320 * 240)));
    EXPECT_LT(stored.size(), 4000) << id;
    EXPECT_EQ(stored.capacity(), stored.size()) << id;
  }
}

TEST(Pickle, IsKnownByItsFraming) {
  for (const auto good : {framed_pickle, "\x80\x04K\x64."sv, "\x80\x02N."sv}) {
    EXPECT_EQ(text(decode("pickle", encode("pickle", bytes(good)))), good);
  }
  for (const auto bad : {""sv, "\x80\x04."sv, "Hello."sv, "\x80\x06N."sv, "\x80\x04K\x64"sv, "\x80\x04\x95."sv,
                         "\x80\x04\x95\x06\x01\0\0\0\0\0\0\x8c\x02hi\x94."sv}) {
    EXPECT_THAT([&] { return encode("pickle", bytes(bad)); }, FailsWith(Errc::codec_failed, "raw"));
    EXPECT_THAT([&] { return decode("pickle", bytes(bad)); }, FailsWith(Errc::damaged));
  }
}

TEST(Lz4, RefusesAnythingButOneWholeFrame) {
  const Bytes message = counted(1, 300);
  const Bytes stored = encode("lz4+lcm", message);
  for (std::size_t size = 0; size < stored.size(); ++size) {
    EXPECT_THAT([&] { return decode("lz4+lcm", ByteView(stored).first(size)); }, FailsWith(Errc::damaged, "cut short"));
  }
  const Bytes longer = msg::WireWriter().raw(stored).u8(0).take();
  EXPECT_THAT([&] { return decode("lz4+lcm", longer); }, FailsWith(Errc::damaged, "follow"));
  EXPECT_THAT([&] { return decode("lz4+lcm", message); }, FailsWith(Errc::damaged));
  EXPECT_EQ(decode("lz4+lcm", stored), message);
}

TEST(Lz4, DoesNotBelieveTheClaimedSize) {
  constexpr std::size_t top_byte_of_size = 13;
  constexpr std::size_t header_checksum = 14;
  Bytes stored = encode("lz4+lcm", counted(1, 300));
  stored[top_byte_of_size] = std::byte{0x10};
  std::string errors;
  for (int checksum = 0; checksum < 256; ++checksum) {  // One of them makes the header valid.
    stored[header_checksum] = static_cast<std::byte>(checksum);
    try {
      ADD_FAILURE() << decode("lz4+lcm", stored).size();
    } catch (const Error& error) {
      errors += error.what();
    }
  }
  EXPECT_THAT(errors, testing::HasSubstr("frameSize_wrong"));
}

TEST(Lz4, AFailureDoesNotAffectTheNextFrame) {
  const Bytes stored = encode("lz4+lcm", counted(1, 300));
  EXPECT_THROW((void)decode("lz4+lcm", ByteView(stored).first(stored.size() - 6)), Error);
  EXPECT_THAT(decode("lz4+lcm", encode("lz4+lcm", {})), testing::IsEmpty());  // This frame states no size.
}

TEST(Jpeg, DecodesToNearlyTheSameRgbImage) {
  const Bytes source = picture("rgb8", "rgb");
  const Bytes decoded = decode("jpeg", make_jpeg_codec(95)->encode(source, {}));
  const Bytes before = data_of(source);
  const Bytes after = data_of(decoded);
  ASSERT_EQ(after.size(), before.size());
  EXPECT_EQ(decoded, image(16, 8, "rgb8", 48, after));
  for (std::size_t i = 0; i < before.size(); ++i) {
    EXPECT_NEAR(std::to_integer<int>(after[i]), std::to_integer<int>(before[i]), 3) << i;
  }
}

TEST(Jpeg, TheSamePictureGivesTheSameBytesInAnyLayout) {
  const Bytes rgb = encode("jpeg", picture("rgb8", "rgb"));
  EXPECT_EQ(encode("jpeg", picture("bgr8", "bgr")), rgb);
  EXPECT_EQ(encode("jpeg", picture("rgba8", "rgbx")), rgb);
  EXPECT_EQ(encode("jpeg", picture("bgra8", "bgrx")), rgb);
  EXPECT_EQ(encode("jpeg", picture("rgb8", "rgb", 5)), rgb);
  EXPECT_EQ(encode("jpeg", image(16, 8, "rgb8", 0, data_of(picture("rgb8", "rgb")))), rgb);
  EXPECT_EQ(encode("jpeg", picture("mono8", "g", 3)), encode("jpeg", picture("rgb8", "ggg")));
  EXPECT_NE(encode("jpeg", picture("bgr8", "rgb")), rgb);
}

TEST(Jpeg, AnEnvelopePassesThrough) {
  const Bytes stored = make_jpeg_codec(90)->encode(picture("rgb8", "rgb"), {});
  EXPECT_EQ(encode("jpeg", stored), stored);
}

TEST(Jpeg, RejectsWhatItWouldSpoil) {
  Bytes cut = picture("rgb8", "rgb");
  cut.pop_back();
  const std::vector<std::pair<Bytes, std::string>> wrong{
      {image(4, 4, "mono16", 8, Bytes(32)), "8-bit"},
      {image(4, 4, "32FC1", 16, Bytes(64)), "8-bit"},
      {image(4, 4, "mono8", 4, Bytes(15)), "cannot have 15 bytes"},
      {image(4, 4, "mono8", 4, Bytes(32)), "cannot have 32 bytes"},
      {image(4, 4, "rgb8", 4, Bytes(16)), "step of 4"},
      {image(4, 4, "mono8", -4, Bytes(16)), "step of -4"},
      {image(4, 4, "mono8", 0x7fff'ffff, Bytes(16)), "cannot have"},
      {image(0, 0, "rgb8", 0, {}), "0 by 0"},
      {image(-4, -4, "mono8", 4, Bytes(16)), "-4 by -4"},
      {image(0x7fff'ffff, 1, "rgba8", 0, Bytes(16)), "cannot hold"},
      {image(4, 4, "jpeg", 0, noise(700)), "its data is none"},
      {image(4, 4, "jpeg", 0, {}), "its data is none"},
      {cut, "whole"},
      {counted(1, 100), "sensor_msgs.Image"},
  };
  for (const auto& test : wrong) {
    EXPECT_THAT([&] { return encode("jpeg", test.first); }, FailsWith(Errc::codec_failed, test.second));
  }
}

TEST(Jpeg, AWarningIsToleratedAndHidesNoError) {
  const Bytes sound = encode("jpeg", picture("rgb8", "rgb"));
  const auto envelope = [](const std::string& jpeg) { return image(16, 8, "jpeg", 0, bytes(jpeg)); };
  std::string stray = text(data_of(sound));
  stray.insert(stray.find("\xff\xdb"), "stray");
  EXPECT_EQ(data_of(decode("jpeg", envelope(stray))), data_of(decode("jpeg", sound)));

  const std::size_t component = stray.find("\xff\xc0") + 10;  // Its id, its sampling factors and its table.
  std::string no_table = stray;
  no_table[component + 2] = 3;
  EXPECT_THAT([&] { return decode("jpeg", envelope(no_table)); }, FailsWith(Errc::damaged, "table 0x03"));
  std::string odd_sampling = stray;
  odd_sampling[component + 1] = 0x33;
  EXPECT_THAT([&] { return encode("jpeg", envelope(odd_sampling)); },
              FailsWith(Errc::codec_failed, "its data is none"));
}

TEST(Jpeg, DecodingDoesNotBelieveTheClaimedSize) {
  std::string jpeg = text(data_of(encode("jpeg", picture("rgb8", "rgb"))));
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\x40\x01\x40\x01");  // The frame header's height and width.
  EXPECT_THAT([&] { return decode("jpeg", image(16, 8, "jpeg", 0, bytes(jpeg))); }, FailsWith(Errc::damaged, "header"));
  EXPECT_THAT([] { return decode("jpeg", picture("rgb8", "rgb")); }, FailsWith(Errc::damaged, "envelope"));
}

TEST(PythonClass, IsOneThatCanDecodeTheStream) {
  EXPECT_EQ(codec::python_class(msg::MessageType("sensor_msgs.Image"), "jpeg"), "dimos.msgs.sensor_msgs.Image.Image");
  EXPECT_EQ(codec::python_class(msg::MessageType("sensor_msgs.Imu"), "lz4+lcm"), "dimos.msgs.sensor_msgs.Imu.Imu");
  EXPECT_EQ(codec::python_class(msg::MessageType("geometry_msgs.PoseArray"), "lcm"),
            "dimos_lcm.geometry_msgs.PoseArray.PoseArray");
  EXPECT_EQ(codec::python_class(msg::MessageType(""), "pickle"), "builtins.object");
}

TEST(PythonClass, IsEmptyWhereDimosWouldFail) {
  EXPECT_EQ(codec::python_class(msg::MessageType("my.Type"), "lcm"), "");
  EXPECT_EQ(codec::python_class(msg::MessageType(""), "lcm"), "");
  EXPECT_EQ(codec::python_class(msg::MessageType("sensor_msgs.Imu"), "raw"), "");
  EXPECT_EQ(codec::python_class(msg::MessageType("sensor_msgs.Imu"), "jpeg"), "");
  EXPECT_EQ(codec::python_class(msg::MessageType("sensor_msgs.Image"), "mine"), "");
}

}  // namespace
}  // namespace reel::test

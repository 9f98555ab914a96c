// Agreement with the files that real dimos wrote.

#include <sstream>

#include <nlohmann/json.hpp>

#include "codec/registry.hpp"
#include "formats/lcm_log/lcm_log.hpp"
#include "msg/samples.hpp"
#include "support/process.hpp"

namespace reel::test {
namespace {

using nlohmann::json;

json read_json(std::string_view relative) { return json::parse(text(read_file(dimos_file(relative)))); }

std::vector<std::string> sha256(const std::vector<Bytes>& payloads) {
  std::vector<std::string> command{"sha256sum"};
  for (const Bytes& payload : payloads) {
    command.push_back(scratch() / std::to_string(command.size()));
    write_file(command.back(), payload);
  }
  Process process(command);
  EXPECT_EQ(process.wait(), 0);
  std::vector<std::string> sums;
  std::istringstream lines(process.out());
  for (std::string line; std::getline(lines, line);) sums.push_back(line.substr(0, 64));
  return sums;
}

/// The payloads that were sent on `channel` while recording.db was recorded.
std::vector<Bytes> traffic(std::string_view channel) {
  std::vector<Bytes> payloads;
  formats::LcmLogReader log(dimos_file("lcm/traffic.lcm"));
  while (const auto event = log.next()) {
    if (event->channel == channel) payloads.push_back(log.read(*event));
  }
  return payloads;
}

/// One column of a stream of recording.db.
template <typename T = std::string>
std::vector<T> recorded(const std::string& stream, const std::string& column) {
  static const json expected = read_json("recordings/expected.json");
  std::vector<T> values;
  for (const json& row : expected.at("streams").at(stream).at("rows")) values.push_back(row.at(column).get<T>());
  EXPECT_FALSE(values.empty());
  return values;
}

TEST(DimosFiles, EveryTypeHasItsFingerprint) {
  REEL_NEEDS_DIMOS_FILES();
  const json types = read_json("messages/types.json").at("types");
  EXPECT_EQ(types.size(), 173);
  for (const auto& [name, expected] : types.items()) {
    const msg::Type* type = msg::Schemas::builtin().find(name);
    ASSERT_NE(type, nullptr) << name;
    EXPECT_EQ(type->fingerprint, std::stoull(expected.at("fingerprint").get<std::string>(), nullptr, 16)) << name;
  }
}

TEST(DimosFiles, EverySampleHasTheStampThatDimosRecords) {
  REEL_NEEDS_DIMOS_FILES();
  const json samples = read_json("messages/index.json").at("messages");
  ASSERT_FALSE(samples.empty());
  for (const json& sample : samples) {
    const std::string file = sample.at("file");
    SCOPED_TRACE(file);
    const Bytes message = read_file(dimos_file("messages/" + file));
    const msg::MessageType type(sample.at("lcm_type").get<std::string>());
    const msg::Stamp stamp = type.stamp(message);

    json decoded = sample.at("decoded");
    if (sample.value("recorder_ts_source", "") != "message") decoded["ts"] = nullptr;
    // dimos stamps a tf row with its transform's time. A type that it fails to decode has an ordinary header.
    if (decoded.contains("error") || (sample.at("lcm_type") == msg::tf_type && !sample.at("stamp").is_null())) {
      decoded = {{"ts", 1700000000.123456}, {"frame_id", "test_frame"}};
    }
    EXPECT_EQ(stamp.ts ? json(*stamp.ts) : json(), decoded.at("ts"));
    EXPECT_EQ(stamp.frame_id, decoded.at("frame_id").is_null() ? "" : decoded.at("frame_id").get<std::string>());
    if (!sample.at("wire_type").is_null()) {
      EXPECT_EQ(type.fields(message).bytes().value().size(), message.size() - 8);
    }
  }
}

TEST(DimosFiles, EverySampleHasAClassThatDecodesIt) {
  REEL_NEEDS_DIMOS_FILES();
  const json samples = read_json("messages/index.json").at("messages");
  for (const json& sample : samples) {
    const std::string type = sample.at("lcm_type");
    std::string expected = sample.at("payload_module");
    if (sample.at("decoded").contains("error")) expected.replace(0, std::strlen("dimos.msgs"), "dimos_lcm");
    if (type == msg::tf_type) expected = "dimos.msgs.tf2_msgs.TFMessage.TFMessage";  // Transform travels as one.
    EXPECT_EQ(codec::python_class(msg::MessageType(type), "lcm"), expected);
  }
}

TEST(DimosFiles, TfIsSplitIntoTheSameRows) {
  REEL_NEEDS_DIMOS_FILES();
  std::vector<Bytes> rows;
  std::vector<double> stamps;
  for (const Bytes& message : traffic("/tf#tf2_msgs.TFMessage")) {
    for (const Bytes& row : msg::MessageType(msg::tf_type).split_tf(message)) {
      rows.push_back(row);
      stamps.push_back(msg::MessageType(msg::tf_type).stamp(row).ts.value());
    }
  }
  EXPECT_EQ(sha256(rows), recorded("tf", "blob_sha256"));
  EXPECT_EQ(stamps, recorded<double>("tf", "ts"));
}

TEST(DimosFiles, JpegGivesTheSameBytesBothWays) {
  REEL_NEEDS_DIMOS_FILES();
  const auto jpeg = make_codec("jpeg");
  for (const std::string stream : {"color_image", "bgr_image"}) {
    std::vector<Bytes> stored;
    std::vector<Bytes> pixels;
    for (const Bytes& message : traffic("/" + stream + "#sensor_msgs.Image")) {
      stored.push_back(jpeg->encode(message, {}));
      const Bytes decoded = jpeg->decode(stored.back());
      const ByteView data = msg::Value::of(builtin(msg::image_type), decoded)["data"].bytes().value();
      pixels.emplace_back(data.begin(), data.end());
    }
    EXPECT_EQ(sha256(stored), recorded(stream, "blob_sha256"));
    EXPECT_EQ(sha256(pixels), recorded(stream, "decoded_rgb_sha256"));
  }
}

TEST(DimosFiles, PicklesAreRecognised) {
  REEL_NEEDS_DIMOS_FILES();
  for (const char* channel : {"/status", "/battery"}) {
    EXPECT_THAT(traffic(channel), testing::AllOf(testing::SizeIs(4), testing::Each(testing::Truly(codec::is_pickle))));
  }
}

}  // namespace
}  // namespace reel::test

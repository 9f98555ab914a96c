// `reel cat`.

#include <csignal>
#include <sstream>

#include <png.h>

#include "codec/pictures.hpp"
#include "replay/scenes.hpp"
#include "support/cdr.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::vector<std::string> cat(const fs::path& file, Arguments more = {}) {
  more.insert(more.begin(), {"cat", file});
  std::istringstream out(expect_success(more));
  std::vector<std::string> lines;
  for (std::string line; std::getline(out, line);) lines.push_back(line.substr(0, line.find('\r')));
  return lines;
}

const std::string image_channel = "/cam#sensor_msgs.Image";

TEST(Cat, DecodesThroughSchemasAndShowsTheRestAsItCame) {
  const auto lines =
      cat(recording_of({{"/p#geometry_msgs.PoseStamped", pose_stamped(50.5, "world", {.x = NAN, .y = 0.1}), at(0s)},
                        {"/s#std_msgs.String", string_message("a \"b\"\n\x1b\\ é"), at(1s)},
                        {"/text", bytes("hello"), at(2s)},
                        {"/binary", counted(255), at(3s)}}));
  ASSERT_EQ(lines.size(), 4);
  for (const auto& [path, value] : std::map<std::string, std::string>{{"stream", "p"},
                                                                      {"topic", "/p"},
                                                                      {"arrival", "0"},
                                                                      {"ts", "50.5"},
                                                                      {"reception_ts", "1800000000"},
                                                                      {"message.header.frame_id", "world"},
                                                                      {"message.pose.position.x", "NaN"},
                                                                      {"message.pose.position.y", "0.1"}}) {
    EXPECT_EQ(field(lines[0], path), value) << path;
  }
  EXPECT_EQ(field(lines[1], "message.data"), "a \"b\"\n\\x1b\\ é");
  EXPECT_EQ(field(lines[2], "text"), "hello");
  EXPECT_EQ(field(lines[3], "hex"), "ff00000000000000");
}

TEST(Cat, ShortensLongArraysUnlessAsked) {
  const fs::path file = recording_of({{image_channel, image(10, 10, "mono8", 10, Bytes(100, std::byte{7}))}});
  EXPECT_EQ(field(cat(file).at(0), "message.data"), R"({"length":100,"first":[7,7,7,7,7,7,7,7]})");
  EXPECT_EQ(number(cat(file, {"--full"}).at(0), "message.data[99]"), 7);
}

TEST(Cat, ChoosesAndOrders) {
  std::vector<LogEvent> events;
  for (int i = 0; i < 5; ++i) {
    events.push_back({"/p#geometry_msgs.PointStamped", point_stamped(100 - i, "world"), at(i * 1s)});
    events.push_back({"/other", bytes("x"), at(i * 1s)});
  }
  const fs::path file = recording_of(events);
  const auto stamps = [&](const Arguments& more) {
    std::vector<double> result;
    for (const std::string& line : cat(file, more)) result.push_back(number(line, "ts"));
    return result;
  };
  EXPECT_THAT(stamps({"p", "--start", "1", "--end", "3"}), ElementsAre(99, 98));
  EXPECT_THAT(stamps({"--order", "time", "-n", "2"}), ElementsAre(96, 97));
  EXPECT_THAT(run_reel({"cat", file, "q"}).err, HasSubstr("no stream 'q'; it has p, other"));
}

TEST(Cat, UsesTheSchemaThatTheFileKeeps) {
  fs::create_directory(scratch() / "types");
  const std::string source = "package my; struct Grid { int8_t n; int16_t cells[n][2]; boolean ok; }";
  write_file(scratch() / "types/grid.lcm", bytes(source));
  msg::Schemas schemas;
  schemas.add({.origin = "test", .text = source});
  const Bytes grid = start(*schemas.find("my.Grid")).u8(2).i16(1).i16(2).i16(3).i16(-4).u8(1).take();
  expect_success({"convert", log_file(lcm_log({{"/g#my.Grid", grid}})), output(), "--types", scratch() / "types"});
  EXPECT_EQ(field(cat(output()).at(0), "message"), R"({"cells":[[1,2],[3,-4]],"ok":true})");
}

TEST(Cat, ShowsEveryKindOfRos2AndNamesWhatItCannot) {
  fs::create_directories(scratch() / "types/my/msg");
  write_file(scratch() / "types/my/msg/All.msg",
             bytes("uint64 large\nuint32 word\nuint16[2] pair\nwstring wide\nstd_msgs/Empty none\nchar[<=9] few\n"));
  CdrWriter out;
  out.number(UINT64_MAX).u32(UINT32_MAX).number<std::uint16_t>(1).number<std::uint16_t>(65535);
  const Bytes all = out.u32(1).u32(0xe9).u8(0).u32(2).u8(3).u8(200).take();
  Bytes delimited = all;
  delimited[1] = std::byte{9};
  const fs::path log = log_file(lcm_log({{"/a#my/msg/All", all, at(0s)}, {"/a#my/msg/All", delimited, at(1s)}}));
  expect_success({"convert", log, output(), "--types", scratch() / "types"});
  const auto lines = cat(output());
  EXPECT_THAT(lines.at(0), EndsWith(R"("message":{"large":18446744073709551615,"word":4294967295,"pair":[1,65535],)"
                                    R"("wide":"é","none":{},"few":[3,200]}})"));
  EXPECT_THAT(lines.at(1), HasSubstr(R"("hex":"0009)"));
  const Finished table = run_reel({"cat", output(), "--csv"});
  EXPECT_THAT(table.out, HasSubstr(",large,word,pair.0,pair.1,wide\r\n"));
  EXPECT_THAT(table.out, HasSubstr(",18446744073709551615,4294967295,1,65535,é\r\n"));
  EXPECT_THAT(table.err, HasSubstr("no columns for few"));
  EXPECT_THAT(table.err, HasSubstr("delimited XCDR2"));
}

TEST(Cat, CsvHasTheFlatFieldsAndNoFormula) {
  std::vector<LogEvent> events{
      {"/p#geometry_msgs.Point", start(builtin("geometry_msgs.Point")).f64(-1.5).f64(0).f64(-HUGE_VAL).take()}};
  for (const char* content : {"=1+1", " @x", "a,\"b\"", "a;-2", "\t=1", "two\nlines"}) {
    events.push_back({"/s#std_msgs.String", string_message(content)});
  }
  EXPECT_THAT(
      cat(recording_of(events), {"--csv"}),
      ElementsAre("stream,ts,reception_ts,note,pose_x,pose_y,pose_z,pose_qx,pose_qy,pose_qz,pose_qw,x,y,z,data",
                  EndsWith(",-1.5,0,'-inf,"), EndsWith(",,,,'=1+1"), EndsWith(",' @x"), EndsWith(R"(,"a,""b""")"),
                  EndsWith(R"(,"a;'-2")"), EndsWith(R"(,\x09=1)"), EndsWith(R"(,two\x0alines)")));
  const Finished picture =
      run_reel({"cat", recording_of({{image_channel, image(1, 1, "mono8", 1, bytes("x"))}}), "--csv"});
  EXPECT_THAT(picture.err, HasSubstr("no columns for data"));
}

TEST(Cat, CsvSaysWhatItCannotShow) {
  const fs::path file = recording_of({{"/a", Bytes(65)}, {"/s#std_msgs.String", bytes("no string")}});
  const std::string zeros(128, '0');
  EXPECT_THAT(cat(file, {"--csv"}),
              ElementsAre(EndsWith(",value,data"), EndsWith(zeros + "...,"), HasSubstr(",not decoded,")));
  EXPECT_THAT(cat(file, {"--csv", "--full"}).at(1), EndsWith(zeros + "00,"));
}

TEST(Cat, SaysSoOfARowThatFailsItsChecksum) {
  const fs::path file = recording_of({{"/a", bytes("one")}});
  Foreign(file).execute("UPDATE a_blob SET data = x'74776F'");
  const Finished finished = run_reel({"cat", file});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(field(finished.out, "error"), HasSubstr("checksum"));
}

Bytes read_png(const fs::path& file, png_uint_32 format) {
  png_image png{.version = PNG_IMAGE_VERSION};
  EXPECT_NE(png_image_begin_read_from_file(&png, file.c_str()), 0);
  EXPECT_EQ(png.format, format);
  Bytes pixels(PNG_IMAGE_SIZE(png));
  EXPECT_NE(png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr), 0);
  return pixels;
}

TEST(Cat, WritesImagesWithTheirExactPixels) {
  const fs::path file = recording_of({{image_channel, image(1, 2, "bgr8", 4, bytes("bgr.BGR."))},
                                      {image_channel, image(2, 1, "16UC1", 4, bytes("\x01\x02\xfe\xff"))},
                                      {image_channel, image(1, 1, "32FC1", 4, bytes("real"))},
                                      {image_channel, image(9, 9, "jpeg", 0, bytes("as stored"))},
                                      {image_channel, image(9, 9, "mono8", 9, bytes("short"))},
                                      {"/other", bytes("x")}});
  const fs::path folder = scratch() / "frames";
  const Finished finished = run_reel({"cat", file, "--images", folder});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("data too short"));
  EXPECT_THAT(files_in(folder), ElementsAre("cam_000000.png", "cam_000001.png", "cam_000002.npy", "cam_000003.jpg"));
  EXPECT_EQ(text(read_png(folder / "cam_000000.png", PNG_FORMAT_RGB)), "rgbRGB");
  EXPECT_EQ(text(read_png(folder / "cam_000001.png", PNG_FORMAT_LINEAR_Y)), "\x01\x02\xfe\xff");
  EXPECT_THAT(text(read_file(folder / "cam_000002.npy")),
              testing::AllOf(HasSubstr("'<f4'"), HasSubstr("(1, 1)"), EndsWith("\nreal"), testing::SizeIs(132)));
  EXPECT_EQ(text(read_file(folder / "cam_000003.jpg")), "as stored");
  EXPECT_THAT(run_reel({"cat", file, "--images", folder}).err, HasSubstr("--force"));
}

TEST(Cat, WritesTheImagesOfRos2AndNamesTheOthers) {
  const std::string raw = "/cam#sensor_msgs/msg/Image";
  const std::string packed = "#sensor_msgs/msg/CompressedImage";
  const Bytes rvl = depth_data(rvl_data(2, {0x0201, 4}), 8, 0);
  const fs::path log =
      log_file(lcm_log({{raw, cdr_image(1, "", 2, 1, "yuyv", 4, bytes("\x10\x80\xeb\x80"))},
                        {raw, cdr_image(1, "", 2, 1, "bayer_rggb8", 2, bytes("rg"))},
                        {raw, cdr_image(1, "", 1, 1, "8UC5", 5, bytes("five!"))},
                        {"/depth" + packed, cdr_compressed_image("16UC1; compressedDepth rvl", rvl)},
                        {"/depth" + packed, cdr_compressed_image("32FC1; compressedDepth rvl", rvl)},
                        {"/scan" + packed, cdr_compressed_image("mono8; tiff compressed", bytes({"II*\0", 4}))},
                        {"/hw" + packed, cdr_compressed_image("h264", Bytes(9))},
                        {"/hw" + packed, cdr_compressed_image("h264", Bytes(9))},
                        {"/film#theora_image_transport/msg/Packet", Bytes(9)}}));
  const fs::path folder = scratch() / "frames";
  const Finished finished = run_reel({"cat", log, "--images", folder});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, testing::AllOf(HasSubstr("hw: an image is not written"), HasSubstr("format `h264`"),
                                           HasSubstr("film: its images are not written"), HasSubstr("is video")));
  EXPECT_EQ(finished.err.find("h264"), finished.err.rfind("h264"));
  EXPECT_THAT(files_in(folder), ElementsAre("cam_000000.png", "cam_000001.png", "cam_000002.npy", "depth_000000.png",
                                            "depth_000001.npy", "scan_000000.tiff"));
  EXPECT_EQ(read_png(folder / "cam_000000.png", PNG_FORMAT_RGB), bytes({"\0\0\0\xff\xff\xff", 6}));
  EXPECT_EQ(text(read_png(folder / "cam_000001.png", PNG_FORMAT_GRAY)), "rg");
  EXPECT_THAT(text(read_file(folder / "cam_000002.npy")), testing::AllOf(HasSubstr("(1, 1, 5)"), EndsWith("five!")));
  EXPECT_EQ(read_png(folder / "depth_000000.png", PNG_FORMAT_LINEAR_Y), bytes({"\x01\x02\x04\0", 4}));
  EXPECT_THAT(text(read_file(folder / "depth_000001.npy")), EndsWith(std::string("\0\0\0\x40", 4)));  // 8 / 4.
  EXPECT_EQ(run_reel({"cat", log, "film", "--images", folder}).status, 1);
}

TEST(Cat, LeavesOutNoCameraForAnotherStreamsName) {
  const fs::path log = log_file(lcm_log(
      {{"/cam#sensor_msgs/msg/Image", cdr_image(1, "", 1, 1, "mono8", 1, bytes("x"))}, {"/c*#s*", bytes("any")}}));
  expect_success({"cat", log, "--images", scratch() / "frames"});
  EXPECT_THAT(files_in(scratch() / "frames"), ElementsAre("cam_000000.png"));
}

TEST(Cat, SaysOnceThatAMessageDoesNotFit) {
  const Finished finished = run_reel({"cat", log_file(lcm_log({{"/a#std_msgs/msg/Int32", CdrWriter().u8(1).take()}}))});
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, HasSubstr("does not fit"));
  EXPECT_EQ(finished.err.find("does not fit"), finished.err.rfind("does not fit"));
}

TEST(Cat, FollowsARecorderToItsClose) {
  RecordProcess recorder;
  Process follower(reel_command({"cat", output_file(), "--follow"}));
  Process table(reel_command({"cat", output_file(), "a", "--follow", "--csv"}));
  expect_success({"pub", "/a", "--count", "2", "--size", "1"});
  ASSERT_TRUE(follower.prints(R"("arrival":1,)"));
  expect_success({"pub", "/b", "--count", "1"});
  ASSERT_EQ(recorder.interrupt(), 0);
  EXPECT_EQ(table.wait(), 0) << table.err();
  EXPECT_THAT(table.out(), testing::AllOf(HasSubstr(",value\r\n"), EndsWith(",01\r\n")));
  EXPECT_EQ(follower.wait(), 0);
  EXPECT_EQ(std::ranges::count(follower.out(), '\n'), 3);
}

TEST(Cat, ShowsEveryRowThatDimosWrote) {
  REEL_NEEDS_DIMOS_FILES();
  const fs::path file = dimos_file("recordings/recording.db");
  const auto lines = cat(file);
  EXPECT_EQ(lines.size(), 462);
  for (const std::string& line : lines)
    EXPECT_NO_THROW(std::ignore = field(line, field(line, "stream") == "status" ? "hex" : "message"));
  EXPECT_EQ(cat(file, {"--csv", "imu"}).size(), 101);
}

}  // namespace
}  // namespace reel::test

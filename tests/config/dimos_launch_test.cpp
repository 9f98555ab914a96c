// What dimos's words mean in ours.

#include "config/dimos_launch.hpp"

#include "support/support.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;

RecorderOptions options_of(const std::string& config) {
  const std::string topics = R"({"eye": "/cam#sensor_msgs.Image", "odom": "/o#nav_msgs.Odometry", "status": "/s",
                                 "tf": "/tf#tf2_msgs.TFMessage"})";
  return config::read_launch(R"({"topics": )" + topics + R"(, "config": )" + config + "}", Transport::lcm).options();
}

TEST(DimosLaunch, HasDimosDefaults) {
  const RecorderOptions options = options_of("null");
  EXPECT_EQ(options.output, "recording.db");
  EXPECT_EQ(options.on_existing, OnExisting::backup);
  EXPECT_EQ(options.keep_backups, 10U);
  EXPECT_EQ(options.drain_timeout, 1s);
  EXPECT_THAT(options.from, ElementsAre(Transport::lcm));
  EXPECT_TRUE(options.streams.at("tf").store);
  EXPECT_EQ(options.streams.at("status").codec->id(), "pickle");
}

TEST(DimosLaunch, EachFieldGoesByPortOrByStreamAsInDimos) {
  const RecorderOptions options = options_of(R"({"on_existing": "append", "root_frame": "map",
      "default_frame_id": "body", "tf_tolerance": 0.25, "record_tf": false, "poseless_streams": ["eye", "unwired"],
      "stream_remapping": {"eye": "color", "odom": "base", "tf": "other"},
      "stream_codecs": {"color": "lz4+lcm", "odom": "jpeg"}, "poses": {"eye": "latest:odom:1s"},
      "python_classes": {"status": "robot.Status"}, "transports": {"status": "shm"},
      "settings": {"drain_timeout": 5, "streams": {"base": {"pose": "self"}}}})");
  EXPECT_EQ(options.on_existing, OnExisting::replace_streams);
  EXPECT_EQ(options.tf.world_frame + " " + options.tf.default_frame, "map body");
  EXPECT_EQ(options.tf.tolerance, 250ms);
  EXPECT_EQ(options.drain_timeout, 5s);
  EXPECT_THAT(options.from, ElementsAre(Transport::lcm, Transport::shm));
  EXPECT_FALSE(options.streams.at("tf").store);
  EXPECT_EQ(options.streams.at("status").python_class, "robot.Status");
  EXPECT_EQ(options.streams.at("base").codec, nullptr);
  EXPECT_TRUE(std::holds_alternative<pose::Self>(options.streams.at("base").pose));
  const StreamOptions& color = options.streams.at("color");
  EXPECT_EQ(color.codec->id(), "lz4+lcm");
  EXPECT_TRUE(color.pose_optional);
  EXPECT_EQ(std::get<pose::Latest>(color.pose).stream, "base");
  EXPECT_EQ(std::get<pose::Latest>(color.pose).max_age, 1s);
  EXPECT_EQ(options_of(R"({"backup_keep_last": 0})").on_existing, OnExisting::overwrite);
}

TEST(DimosLaunch, TakesZenohKeysAndTheSession) {
  const std::string launch = R"({"topics": {"imu": "dimos/arm/imu/sensor_msgs.Imu", "status": "dimos/status"},
      "session": {"mode": "client", "connect": ["tcp/192.0.2.1:7447"], "listen": [], "multicast": false,
                  "gossip": true, "interface": "auto", "connect_timeout_ms": 1500}})";
  const RecorderOptions options = config::read_launch(launch, Transport::zenoh).options();
  EXPECT_THAT(options.include, ElementsAre("/arm/imu#sensor_msgs.Imu", "/status#"));
  EXPECT_EQ(options.zenoh.mode + " " + options.zenoh.interface, "client auto");
  EXPECT_THAT(options.zenoh.connect, ElementsAre("tcp/192.0.2.1:7447"));
  EXPECT_EQ(options.zenoh.multicast, false);
  EXPECT_EQ(options.zenoh.gossip, true);
  EXPECT_EQ(options.zenoh.connect_timeout, 1500ms);
}

TEST(DimosLaunch, TakesTheScoutingAddressAndOnlyWarnsOfTheKeysOfANewerDimos) {
  for (const std::string address : {"", "224.0.0.225:7500"}) {
    std::vector<std::string> warnings;
    const std::string launch = R"({"topics": {"imu": "dimos/imu"}, "later": {}, "session": {"gossip": false,
        "next_year": [1], "scout_addr": ")" +
                               address + R"("}})";
    const RecorderOptions options = config::read_launch(launch, Transport::zenoh, [&](std::string_view text) {
                                      warnings.emplace_back(text);
                                    }).options();
    EXPECT_EQ(options.zenoh.scout_addr, address);
    EXPECT_EQ(options.zenoh.gossip, false);
    EXPECT_THAT(warnings, ElementsAre(testing::HasSubstr("'later' of dimos's launch"),
                                      testing::HasSubstr("'next_year' of dimos's session")));
  }
}

TEST(DimosLaunch, NamesWhatHasNoEffectButNotDimosDefaults) {
  using testing::HasSubstr;
  std::vector<std::string> warnings;
  const std::string launch = R"({"topics": {"eye": "/cam#sensor_msgs.Image"}, "config": {"on_existing": "overwrite",
      "stream_remapping": {"eye": "color", "ear": "sound"}, "stream_codecs": {"color": "lcm", "eye": "jpeg"},
      "poseless_streams": ["eye", "nose"]}})";
  const RecorderOptions options = config::read_launch(launch, Transport::lcm, [&](std::string_view text) {
                                    warnings.emplace_back(text);
                                  }).options();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'ear' in stream_remapping"), HasSubstr("'eye' in stream_codecs"),
                                    HasSubstr("'nose' in poseless_streams")));
  EXPECT_FALSE(options.keep_backups);
}

TEST(DimosLaunch, RefusesWhatItCannotHonour) {
  for (const auto& refusal : std::vector<std::pair<std::string, std::string>>{
           {R"({"dbpath": "x"})", "did you mean 'db_path'"},
           {R"({"db_path": []})", "db_path: expected text"},
           {R"({"backup_keep_last": -1})", "whole number"},
           {R"({"on_existing": "replace-streams"})", "append"},
           {R"({"stream_codecs": {"odom": "pickle"}})", "use lcm or lz4+lcm"},
           {R"({"stream_codecs": {"odom": "jpeg"}})", "cannot store nav_msgs.Odometry"},
           {R"({"stream_codecs": {"status": "lz4+pickle"}})", "use pickle"},
           {R"({"stream_remapping": {"eye": "odom"}})", "both be stored as 'odom'"},
           {R"({"poses": {"odon": "self"}})", "did you mean 'odom'"},
           {R"({"transports": {"eye": "ros"}})", "transports: eye:"},
           {R"({"poses": "self"})", "expected a dict"},
           {R"({"settings": {"memroy": 1}})", "settings: unknown key 'memroy'; did you mean 'memory'"},
           {std::string(100, '['), "nested too deeply"}}) {
    EXPECT_THAT([&] { options_of(refusal.first); }, FailsWith(Errc::invalid_argument, refusal.second));
  }
}

TEST(DimosLaunch, ArgumentsAreReadAsPythonPrintedThem) {
  const std::vector<std::string> arguments{"--poses",
                                           "/poses",
                                           "--odd",
                                           "odd",
                                           "--db_path",
                                           "dimos/p/std_msgs.Int8",
                                           "--root_frame",
                                           "/map",
                                           "--poseless_streams",
                                           "",
                                           "--settings",
                                           R"({'meta': ('a=None "b" \'c\' \\ \xa0\U000e0001',), 'json': True})"};
  EXPECT_EQ(
      config::launch_of_arguments(arguments),
      R"({"config":{"poseless_streams":[],"root_frame":"/map","settings":{"json":true,"meta":["a=None \"b\" 'c' \\ )"
      "\u00a0\U000e0001"
      R"("]}},"topics":{"db_path":"dimos/p/std_msgs.Int8","odd":"odd","poses":"/poses"}})");
}

TEST(JsonSettings, AreLaidOverTheOthers) {
  config::RecordSettings settings{.recorder = {.output = "kept.db", .exclude = {"/old"}}};
  config::apply_settings(settings, R"({"output": null, "from": [], "exclude": "/new", "memory": 4096, "duration": 0.5,
      "jpeg_color": true, "lcm": {"url": "udpm://239.1.2.3:7000"}, "types": ["msgs"],
      "streams": {"rgb": {"codec": "jpeg", "quality": 80, "declared": true}, "gone": null}})");
  EXPECT_EQ(settings.recorder.output, "kept.db");
  EXPECT_THAT(settings.recorder.from, testing::IsEmpty());
  EXPECT_THAT(settings.recorder.exclude, ElementsAre("/new"));
  EXPECT_THAT(settings.recorder.types, ElementsAre("msgs"));
  EXPECT_EQ(settings.recorder.memory_bytes, 4096U);
  EXPECT_EQ(settings.recorder.duration, 500ms);
  EXPECT_TRUE(settings.recorder.jpeg_color);
  EXPECT_EQ(settings.recorder.lcm.url, "udpm://239.1.2.3:7000");
  EXPECT_EQ(settings.streams.size(), 1U);
  EXPECT_EQ(settings.streams.at("rgb").quality, 80);
  EXPECT_TRUE(settings.streams.at("rgb").options.declared);
  EXPECT_THAT([&] { config::apply_settings(settings, R"({"output": 1})"); },
              FailsWith(Errc::invalid_argument, "output:"));
  EXPECT_THAT([&] { config::apply_settings(settings, "[]"); }, FailsWith(Errc::invalid_argument, "JSON object"));
}

}  // namespace
}  // namespace reel::test

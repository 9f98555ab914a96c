#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/config_file.hpp"
#include "record/record_flags.hpp"
#include "tools/program.hpp"
#include "transport/table.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Flags = std::vector<std::pair<std::string, std::string>>;

std::string config(std::string_view content) {
  std::filesystem::create_directories(scratch() / "etc");
  const std::filesystem::path file = scratch() / "etc/robot.toml";
  write_file(file, bytes(content));
  return file;
}

config::RecordSettings settings_of(const Flags& given) {
  cli::RecordFlags flags;
  const std::vector<cli::Option> options = flags.options();
  for (const auto& [name, value] : given) {
    const auto option = std::ranges::find(options, name, &cli::Option::names);
    if (option == options.end()) throw std::invalid_argument("no flag " + name);
    option->set(value);
  }
  return flags.settings();
}

/// Every setting, as text to compare.
std::string dump(const config::RecordSettings& settings) {
  const RecorderOptions o = settings.options();
  const auto ms = [](std::optional<std::chrono::nanoseconds> time) { return time.value_or(0ms) / 1ms; };
  std::string text =
      fmt::format("{} +{} -{} from", o.output.string(), fmt::join(o.include, ","), fmt::join(o.exclude, ","));
  for (const Transport transport : o.from) text += fmt::format(" {}", transport::entry_of(transport).name);
  for (const auto& folder : o.types) text += " " + folder.string();
  text += fmt::format(" | {} {} {} {} {} | {} {} {} {} {} | {} | {} {} {} {}", ms(o.duration),
                      static_cast<int>(o.on_existing), o.keep_backups.value_or(0), static_cast<int>(o.on_loss),
                      settings.json, o.memory_bytes, o.queue_bytes, o.queue_messages, ms(o.sync_interval),
                      ms(o.drain_timeout), o.lcm.url, o.zenoh.mode, fmt::join(o.zenoh.connect, ","),
                      fmt::join(o.zenoh.listen, ","), o.zenoh.config.string());
  for (const auto& [name, stream] : o.streams) {
    text += fmt::format(" | {} {}:{} pose {}", name, stream.codec ? stream.codec->id() : "-",
                        settings.streams.at(name).quality.value_or(0), stream.pose.index());
    if (const auto* latest = std::get_if<pose::Latest>(&stream.pose))
      text += fmt::format(" {} {}", latest->stream, ms(latest->max_age));
  }
  return text;
}

constexpr std::string_view everything = R"(# Café
output = "/data/run.db"
include = ["/a", "/b/*"]
exclude = ["/b/c"]
from = ["lcm", "zenoh"]
types = ["/types"]
duration = "90s"
on_existing = "replace-streams"
keep_backups = 3
on_loss = "stop"
json = true
memory = "2MiB"
queue_size = "1KiB"
queue_messages = 7
sync_interval = "250ms"
drain_timeout = "3s"
[lcm]
url = "udpm://239.1.2.3:4"
[zenoh]
mode = "client"
connect = ["tcp/127.0.0.1:1"]
listen = ["tcp/127.0.0.1:2"]
config = "/z.json5"
[streams.rgb]
codec = "jpeg"
quality = 80
pose = "latest:Odom"
pose_max_age = "200ms"
)";
constexpr std::string_view everything_dumped =
    "/data/run.db +/a,/b/* -/b/c from lcm zenoh /types | 90000 4 3 1 true | 2097152 1024 7 250 3000 | "
    "udpm://239.1.2.3:4 | "
    "client tcp/127.0.0.1:1 tcp/127.0.0.1:2 /z.json5 | rgb jpeg:80 pose 2 Odom 200";

std::string replaced(std::string_view original, const Flags& changes) {
  std::string text(original);
  for (const auto& [from, to] : changes) {
    EXPECT_THAT(text, HasSubstr(from));
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }
  return text;
}

TEST(Config, AFileAndFlagsSayTheSame) {
  EXPECT_EQ(dump(config::read_config(config(everything))), everything_dumped);
  EXPECT_EQ(dump(settings_of({{"-o,--output", "/data/run.db"},
                              {"PATTERN", "/a"},
                              {"PATTERN", "/b/*"},
                              {"--exclude", "/b/c"},
                              {"--from", "lcm"},
                              {"--from", "zenoh"},
                              {"--from", "lcm"},
                              {"--types", "/types"},
                              {"--duration", "90"},
                              {"--on-existing", "replace-streams"},
                              {"--keep-backups", "3"},
                              {"--on-loss", "stop"},
                              {"--json", ""},
                              {"--memory", "2MiB"},
                              {"--queue-size", "1KiB"},
                              {"--queue-messages", "7"},
                              {"--sync-interval", "250ms"},
                              {"--drain-timeout", "3s"},
                              {"--lcm-url", "udpm://239.1.2.3:4"},
                              {"--zenoh-mode", "client"},
                              {"--zenoh-connect", "tcp/127.0.0.1:1"},
                              {"--zenoh-listen", "tcp/127.0.0.1:2"},
                              {"--zenoh-config", "/z.json5"},
                              {"--codec", "rgb=jpeg:80"},
                              {"--pose", "rgb=latest:Odom:200ms"}})),
            everything_dumped);
}

TEST(Config, ReadsAFileHoweverItWasSaved) {
  const std::string latin1 = replaced(everything, {{"é", "\xE9"}});
  std::string little;
  std::string big;
  for (const char c : replaced(latin1, {{"\n", "\r\n"}})) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  const std::vector<std::string> variants{
      "\xEF\xBB\xBF" + std::string(everything),
      "\xFF\xFE" + little,
      "\xFE\xFF" + big,
      little,
      big,
      replaced(everything, {{"\n", "\r\n"}}),
      replaced(everything, {{"\n", "\r"}}),
      replaced(everything, {{"\"lcm\"", "\"LCM\""},
                            {"replace-streams", "Replace_Streams"},
                            {"jpeg", "JPEG"},
                            {"latest", "Latest"},
                            {"client", "CLIENT"},
                            {"2MiB", "2 mib"},
                            {"250ms", "250 MS"},
                            {"true", "'True'"}}),
      replaced(everything,
               {{"\"90s\"", "90"}, {"\"250ms\"", "0.25"}, {"\"1KiB\"", "1_024"}, {"= 7", "= '7'"}, {"80", "80.0"}}),
      replaced(everything, {{"[\"/b/c\"]", "'/b/c'"}, {"[\"/types\"]", "'/types'"}, {"[lcm]\nurl", "lcm.url"}})};
  for (const std::string& variant : variants)
    EXPECT_EQ(dump(config::read_config(config(variant))), everything_dumped) << variant;
  EXPECT_THAT([&] { std::ignore = config::read_config(config(latin1)); },
              FailsWith(Errc::invalid_argument, "save the file as UTF-8"));
}

TEST(Config, PathsAreRelativeToTheFileAndFlagsToTheCaller) {
  const std::string file = config("output = 'a.db'\ntypes = ['t', '~/t']\nzenoh.config = '../z.json5'");
  ::setenv("HOME", "/home/robot", 1);
  const RecorderOptions options = config::read_config(file).options();
  EXPECT_EQ(options.output, scratch() / "etc/a.db");
  EXPECT_THAT(options.types, ElementsAre(scratch() / "etc/t", "/home/robot/t"));
  EXPECT_EQ(options.zenoh.config, scratch() / "etc/../z.json5");
  EXPECT_EQ(settings_of({{"--config", file}, {"-o,--output", "b.db"}}).recorder.output, "b.db");
}

TEST(Config, AFlagOverridesOnlyItsOwnSetting) {
  const std::string file = config(everything);
  const auto expect = [&](Flags flags, const Flags& changes) {
    flags.emplace_back("--config", file);
    EXPECT_EQ(dump(settings_of(flags)), replaced(everything_dumped, changes));
  };
  expect({{"--from", "shm"}, {"PATTERN", "/x"}, {"PATTERN", "/y"}}, {{"lcm zenoh", "shm"}, {"/a,/b/*", "/x,/y"}});
  expect({{"--codec", "rgb=jpeg"}, {"--pose", "/rgb=latest:imu"}}, {{"Odom", "imu"}});
  expect({{"--codec", "rgb=jpeg:30"}, {"--pose", "rgb=latest:imu:1s"}},
         {{"jpeg:80", "jpeg:30"}, {"Odom 200", "imu 1000"}});
  expect({{"--codec", "rgb=lcm"}, {"--pose", "rgb=tf"}}, {{"jpeg:80 pose 2 Odom 200", "lcm:80 pose 0"}});
  expect({{"--pose", "z=none"}}, {{"Odom 200", "Odom 200 | z -:0 pose 4"}});
}

TEST(Config, AFlagFindsAStreamByNameOrByTopic) {
  const std::string file =
      config("output = 'a.db'\n[streams.rgb]\ntopic = '/cam/color'\n[streams.'/cam/ir']\n[streams.cam_depth]");
  const auto settings = settings_of(
      {{"--config", file}, {"--codec", "/cam/color=raw"}, {"--codec", "cam_ir=lcm"}, {"--codec", "/cam/depth=pickle"}});
  EXPECT_THAT(dump(settings),
              testing::EndsWith(" | /cam/ir lcm:0 pose 0 | cam_depth pickle:0 pose 0 | rgb raw:0 pose 0"));
  EXPECT_EQ(settings.streams.size(), 3);
}

TEST(Config, AMistakeGetsItsLineAndTheFix) {
  const Flags mistakes{
      {"\nouptut = 'a'\naaa = 1", ":2: unknown key 'ouptut'; did you mean 'output'?"},
      {"On-Existing = 'error'", "did you mean 'on_existing'?"},
      {"colour = 1", "the keys here are include, output"},
      {"[stream.rgb]", ":1: unknown key 'stream'; did you mean 'streams'?"},
      {"[zenoh]\nconect = 'x'", ":2: unknown key 'conect'; did you mean 'connect'?"},
      {"[streams.a]\n\nrate = 3", ":3: unknown key 'rate'; did you mean 'expected_rate'?"},
      {"[streams.a]\nname = 'b'", "[streams.NAME]"},
      {"[tf]\nmemory = 1", "'memory' belongs at the top of the file"},
      {"zenoh-mode = 'peer'", "write it as 'mode' under [zenoh]"},
      {"from = [\n'lcm',\n'zeno']",
       ":3: from: 'zeno' is not one of: shm, lcm, zenoh, ros2, ros2-zenoh; did you mean 'zenoh'?"},
      {"[streams.a]\ncodec = 'jpg'", "did you mean 'jpeg'?"},
      {"[streams.a]\npose = 'latest'", ":2: pose: say whose pose"},
      {"[streams.a]\npose = 'self:1s'", "remove ':1s'"},
      {"[streams.a]\nquality = 80", ":2: quality: only the codec jpeg"},
      {"[streams.a]\ncodec = 'jpeg:70'\nquality = 80", ":3: quality: the codec gives a quality too"},
      {"[streams.a]\npose_max_age = 1", "only the rule latest:STREAM"},
      {"[streams.a]\npython_class = 'Image'", "module.Class"},
      {"[streams.a]\nexpected_rate = nan", "'nan' is not a number"},
      {"[streams]\ncodec = 'jpeg'", ":2: expected a table, not text; write [streams.NAME]"},
      {"[[streams]]", "expected a table, not a list"},
      {"zenoh = true", "write [zenoh]"},
      {"output = 3", ":1: output: expected text in quotes, not a number"},
      {"output = ['a']", "not a list"},
      {"duration = 00:05:00", "not a date or a time of day"},
      {"memory = -1", "'-1' is not a size"},
      {"keep_backups = 1.5", "whole number"},
      {"\nmemory = 512MiB", ":2: this is not valid TOML: `memory = 512MiB`"},
      {"json =\u00A0true", ":1: this line has a no-break space"},
      {"\n" + replaced(std::string(300, '.'), {{".", "a."}}) + "a = 1", ":2: this line has more than 200 dots"},
      {"json = true\njson = false", "keep one of the two"},
      {std::string("SQLite format 3\0", 16), "is not text"},
      {std::string((1 << 20) + 1, '#'), "is larger than 1.0 MiB"},
      {"", "name the file to write"},
      {"output = 'a'\nfrom = []", "`from` is empty"}};
  for (const auto& [content, message] : mistakes) {
    const Flags flags{{"--config", config(content)}};
    EXPECT_THAT([&] { settings_of(flags); }, FailsWith(Errc::invalid_argument, message));
  }
}

TEST(Config, TheExamplesSayWhatTheirCommentsDo) {
  const RecorderOptions quadruped = config::read_config(REEL_EXAMPLES "/quadruped.toml").options();
  EXPECT_EQ(std::get<pose::Latest>(quadruped.streams.at("lidar").pose).max_age, 250ms);
  EXPECT_EQ(quadruped.streams.at("lidar").expected_rate_hz, 7);
  const RecorderOptions arm = config::read_config(REEL_EXAMPLES "/arm.toml").options();
  EXPECT_EQ(arm.tf.world_frame, "base_link");
  EXPECT_EQ(arm.tf.tolerance, 50ms);
  EXPECT_EQ(arm.streams.at("depth_image").topic, "/wrist/depth_image");
  EXPECT_EQ(arm.streams.at("depth_image").queue_bytes, 128 << 20);
  EXPECT_EQ(arm.streams.at("buttons").python_class, "dimos.teleop.quest.quest_types.Buttons");
  // The recorder has checks of its own.
  for (const char* example : {REEL_EXAMPLES "/quadruped.toml", REEL_EXAMPLES "/arm.toml"}) {
    const Finished run = run_reel(record_arguments({"--config", example, "--from", "shm", "--duration", "1ms"}));
    EXPECT_THAT(run.err, HasSubstr("ready"));
  }
}

TEST(Config, ATypoExitsWith2AndCreatesNothing) {
  const std::string file = config("output = '../run.db'\nmemroy = '1GiB'");
  const Finished run = run_reel({"record", "--config", file});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr(file + ":2: unknown key 'memroy'; did you mean 'memory'?"));
  EXPECT_FALSE(std::filesystem::exists(output_file()));
}

TEST(Config, DecidesWhatIsRecordedAndUnderWhichName) {
  const std::string file = config(R"(output = "../run.db"
    from = "lcm"
    include = "/a*"
    exclude = "/ab"
    queue_size = "1MiB"
    [streams.renamed]
    topic = "/b"
    pose = "identity"
    expected_rate = "2 Hz")");
  Process recorder(reel_command({"record", "--from", "shm", "--config", file}));
  ASSERT_TRUE(recorder.prints("ready"));
  EXPECT_THAT(recorder.err(), testing::ContainsRegex("ready.* from shm .*not listening to lcm or zenoh"));
  for (const char* topic : {"/a", "/ab", "/b", "/c"}) expect_success({"pub", topic, "--count", "3"});
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.wait(), 0) << recorder.err();
  EXPECT_THAT(recorder.out(), AllOf(HasSubstr("6 rows in 2 streams"), HasSubstr("EXPECTED HZ"), HasSubstr("NO POSE")));
  EXPECT_EQ(stored_counters(output_file(), "renamed"), first_counters(3));
  const std::string json = expect_success({"info", output_file(), "--json"});
  EXPECT_EQ(number(json, "streams[1].expected_rate_hz"), 2);
  EXPECT_EQ(number(json, "streams[0].poses_missing"), 3);
  EXPECT_EQ(number(json, "streams[1].poses_missing"), 0);
}

}  // namespace
}  // namespace reel::test

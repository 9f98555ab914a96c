#include "config/config_file.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

RecorderOptions options_of(const std::string& json) {
  config::RecordSettings settings;
  config::apply_settings(settings, json);
  return settings.options();
}

TEST(Settings, AQosOverrideSetsEachPolicyAtMostOnce) {
  const auto overrides = [](const std::string& list) {
    return options_of(R"({"ros2": {"qos": )" + list + "}}").ros2.qos;
  };
  const auto is = [](const char* pattern, std::optional<bool> reliable, std::optional<bool> transient_local) {
    return testing::FieldsAre(pattern, reliable, transient_local);
  };
  EXPECT_THAT(overrides(R"(["/cam/*=best_effort", "map=transient-local,Reliable", "*=volatile"])"),
              testing::ElementsAre(is("/cam/*", false, {}), is("map", true, true), is("*", {}, false)));
  for (const char* wrong : {"/a", "=reliable", "/a=", "/a=reliable,", "/a=latched", "/a=reliable,best-effort"}) {
    EXPECT_THAT([&] { overrides('"' + std::string(wrong) + '"'); }, FailsWith(Errc::invalid_argument, "ros2.qos"))
        << wrong;
  }
}

TEST(Settings, TheFrameWorldCanBeNamedForRos2) {
  EXPECT_EQ(options_of(R"({"from": "ros2", "tf": {"world_frame": "world"}})").tf.world_frame, "/world");
  EXPECT_EQ(options_of(R"({"from": "lcm", "tf": {"world_frame": "world"}})").tf.world_frame, "world");
  EXPECT_EQ(options_of(R"({"from": "ros2"})").tf.world_frame, TfOptions().world_frame);
}

}  // namespace
}  // namespace reel::test

#include "export/poses/subject.hpp"

#include "record/settings.hpp"

namespace reel::exports {
namespace {

const PoseRule by_tf = pose::Tf{};
const PoseRule no_pose = pose::None{};

}  // namespace

Subject subject_of(input::Input& input, std::size_t place, const ExportOptions& options) {
  const StreamReport& about = input.streams()[place].about;
  const msg::MessageType& type = input.type_of(place);
  Subject subject{.name = about.name, .type = &type, .rule = type.is_tf() ? &no_pose : &by_tf};
  const auto is_topic = [&](std::string_view text) {
    return record::names_topic(text, {about.topic.empty() ? about.name : about.topic, about.type});
  };
  const auto is_named = [&](const std::string& key, bool by_name) {
    const auto settings = options.streams.find(key);
    if (settings != options.streams.end() && !settings->second.topic.empty()) {
      return by_name && is_topic(settings->second.topic);
    }
    return key == about.name ? by_name : !by_name && is_topic(key);
  };
  // Settings keyed by the topic come last, and win.
  for (const bool by_name : {true, false}) {
    for (const auto& [key, settings] : options.streams) {
      const auto* latest = std::get_if<pose::Latest>(&settings.pose);
      if (latest != nullptr && is_named(latest->stream, by_name)) subject.followed_as.emplace_back(latest->stream);
      if (!is_named(key, by_name)) continue;
      subject.pose_optional = subject.pose_optional || settings.pose_optional;
      if (!std::holds_alternative<pose::Tf>(settings.pose)) subject.rule = &settings.pose;
    }
  }
  return subject;
}

}  // namespace reel::exports

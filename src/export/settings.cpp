#include "export/settings.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "record/health/wishes.hpp"
#include "record/settings.hpp"
#include "store/format/world_frame.hpp"

namespace reel::exports {
namespace {

/// What a setting bears on.
enum class Subject { codec, pose, stream, transport };

/// Those that are not at their defaults, by their keys in a config file.
std::vector<std::pair<std::string_view, Subject>> given_settings(const StreamOptions& stream) {
  std::vector<std::pair<std::string_view, Subject>> given;
  const auto add = [&](bool is_given, std::string_view key, Subject subject) {
    if (is_given) given.emplace_back(key, subject);
  };
  add(stream.codec != nullptr, "codec", Subject::codec);
  add(!std::holds_alternative<pose::Tf>(stream.pose), "pose", Subject::pose);
  add(stream.pose_optional, "pose_optional", Subject::pose);
  add(!stream.type.empty(), "type", Subject::stream);
  add(stream.declared, "declared", Subject::stream);
  add(!stream.store, "store", Subject::stream);
  add(!stream.python_class.empty(), "python_class", Subject::stream);
  add(stream.expected_rate_hz || stream.sporadic, "expected_rate", Subject::stream);
  add(stream.queue_bytes.has_value(), "queue_size", Subject::transport);
  add(stream.queue_messages.has_value(), "queue_messages", Subject::transport);
  return given;
}

/// Why settings of `subject` have no effect, and what to do. Empty if they have one.
std::string_view why_idle(Subject subject, Work work, bool repose) {
  if (subject == Subject::transport) return "a file is read without a queue; leave that to `reel record`";
  if (work == Work::translation) return "the output is no recording; convert to a .db file first, and then that";
  if (work == Work::merge) return "a merge changes no stream; convert its output";
  if (work == Work::import || subject == Subject::codec) return "";
  if (subject == Subject::stream) return "a recording's streams are copied as they are; give that when you record";
  return repose ? "" : "a recording's poses are copied as they are; add --repose to compute them anew";
}

bool applies(const std::string& key, const StreamOptions& settings, const store::StreamLabel& stream) {
  return store::names_stream(settings.topic.empty() ? key : settings.topic, stream);
}

}  // namespace

RecorderOptions recorder_options(const ExportOptions& options, input::Input& input, const std::filesystem::path& file) {
  RecorderOptions result{.output = file, .tf = options.tf, .types = options.types, .streams = options.streams};
  result.compact = options.compact;
  if (result.tf.world_frame.empty()) {
    result.tf.world_frame =
        store::world_frame_of(input.ledger().events).value_or(input.is_ros() ? "auto" : TfOptions().world_frame);
  }
  record::check(result);
  return result;
}

bool has_tf_settings(const ExportOptions& options) {
  const TfOptions usual;
  return !options.tf.world_frame.empty() || options.tf.default_frame != usual.default_frame ||
         options.tf.tolerance != usual.tolerance;
}

std::shared_ptr<const Codec> codec_for(const ExportOptions& options, const store::StreamLabel& stream) {
  std::shared_ptr<const Codec> codec;
  for (const auto& [key, settings] : options.streams) {
    // As for a recorder, a topic is more exact than a name.
    if (settings.codec && applies(key, settings, stream) && (!codec || key != stream.name)) codec = settings.codec;
  }
  return codec;
}

std::vector<std::string> idle_settings(const ExportOptions& options, Work work,
                                       std::span<const store::StreamLabel> streams) {
  std::vector<std::string> notices;
  for (const auto& entry : options.streams) {
    const std::string& key = entry.first;
    const StreamOptions& settings = entry.second;
    const std::string name = os::printable(key);
    const auto named =
        std::ranges::find_if(streams, [&](const auto& stream) { return applies(key, settings, stream); });
    if (work == Work::copy && named == streams.end()) {
      notices.push_back(fmt::format("no selected stream is called '{}', so its settings had no effect; {}", name,
                                    record::advice_on_name(key, "check the name with `reel info`")));
      continue;
    }
    auto given = given_settings(settings);
    if (!settings.topic.empty() && (work != Work::copy || named->name != key))
      given.emplace_back("topic", Subject::stream);
    std::map<std::string_view, std::vector<std::string_view>> by_reason;
    for (const auto& [setting, subject] : given) by_reason[why_idle(subject, work, options.repose)].push_back(setting);
    by_reason.erase("");
    for (const auto& [reason, keys] : by_reason)
      notices.push_back(fmt::format("{}: `{}` had no effect, because {}", name, fmt::join(keys, "`, `"), reason));
  }
  if (const std::string_view reason = why_idle(Subject::codec, work, false); options.compact && !reason.empty())
    notices.push_back(fmt::format("--compact had no effect, because {}", reason));
  if (const std::string_view reason = why_idle(Subject::pose, work, options.repose); !reason.empty()) {
    if (has_tf_settings(options)) notices.push_back(fmt::format("the tf settings had no effect, because {}", reason));
    if (options.repose) notices.push_back(fmt::format("--repose had no effect, because {}", reason));
  }
  return notices;
}

}  // namespace reel::exports

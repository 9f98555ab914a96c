#include "record/record_flags.hpp"

#include <fmt/format.h>

#include "config/config_file.hpp"
#include "os/text.hpp"
#include "store/format/stream_names.hpp"

namespace reel::cli {
namespace {

bool is_topic(std::string_view word) { return word.find('/') != std::string_view::npos; }

/// The settings of the stream that a flag calls `word`, which a file may know by its name or by its topic.
config::StreamSettings& find_stream(config::RecordSettings& settings, const std::string& word) {
  if (settings.streams.contains(word)) return settings.streams[word];
  for (auto& [key, stream] : settings.streams) {
    const std::string& topic = stream.options.topic.empty() ? key : stream.options.topic;
    if (os::without_slash(topic) == os::without_slash(word)) return stream;
  }
  for (auto& [key, stream] : settings.streams) {
    // Two topics stay apart, even if they would get the same name.
    if (!stream.options.topic.empty() || is_topic(key) == is_topic(word)) continue;
    if (store::plain_stream_name(key) == store::plain_stream_name(word)) return stream;
  }
  return settings.streams[word];
}

}  // namespace

std::vector<Option> RecordFlags::options(std::string_view prefix) {
  std::vector<Option> options{
      {"--config", "FILE", "Read settings from this TOML file; flags override them", store(config_)}};
  const auto add = [&](const auto& setting, bool repeats) {
    if (setting.flag.empty()) return;
    options.push_back({setting.flag, setting.value, setting.help,
                       [this, &setting](std::string_view text) { take(setting, text); },
                       repeats ? Occurs::any_number : Occurs::at_most_once});
  };
  for (const auto& setting : config::stream_settings()) add(setting, true);
  for (const auto& setting : config::record_settings()) {
    if (setting.key.starts_with(prefix)) add(setting, static_cast<bool>(setting.clear));
  }
  return options;
}

void RecordFlags::keep(Change change) {
  // Tried at once, so that a wrong value is reported with its flag.
  config::RecordSettings trial;
  change(trial);
  changes_.push_back(std::move(change));
}

void RecordFlags::take(const config::Setting<config::RecordSettings>& setting, std::string_view text) {
  if (setting.clear && lists_begun_.insert(setting.key).second) keep(setting.clear);
  keep([&setting,
        value = std::string(setting.kind == config::Kind::boolean ? "true" : text)](config::RecordSettings& settings) {
    setting.set(settings, value);
    settings.given.insert(setting.key);
  });
}

void RecordFlags::take(const config::Setting<config::StreamSettings>& setting, std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == 0 || equals == std::string_view::npos) {
    reject(fmt::format("'{}' is not {}; put a stream's name or topic and '=' before the value", text, setting.value));
  }
  keep([&setting, word = std::string(text.substr(0, equals)), value = std::string(text.substr(equals + 1))](
           config::RecordSettings& settings) { setting.set(find_stream(settings, word), value); });
}

config::RecordSettings RecordFlags::given() const {
  config::RecordSettings settings = config_.empty() ? config::RecordSettings{} : config::read_config(config_);
  for (const Change& change : changes_) change(settings);
  return settings;
}

config::RecordSettings RecordFlags::settings() const {
  config::RecordSettings settings = given();
  if (settings.recorder.output.empty()) {
    reject("name the file to write, with --output or with `output` in a config file");
  }
  if (settings.recorder.from.empty()) {
    reject(fmt::format("{}: `from` is empty; list at least one source there, such as 'shm'", config_.string()));
  }
  return settings;
}

}  // namespace reel::cli

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "os/clock.hpp"
#include "reel/recorder_options.hpp"

// What `record` can be told. Each setting is described once, for both its flag and its key in a config file.

namespace reel::config {

struct StreamSettings {
  StreamOptions options;
  /// Apart from the codec and the rule that they refine, so that a flag can override either and leave the other.
  std::optional<int> quality;
  std::optional<os::Duration> pose_max_age;
};

struct RecordSettings {
  RecorderOptions recorder;  ///< Without its `streams`.
  std::map<std::string, StreamSettings> streams;
  bool json = false;
  std::set<std::string> given;  ///< The keys of the record_settings() that a file or a flag has set.

  [[nodiscard]] RecorderOptions options() const;
};

/// What a config file may give as a setting's value, besides text.
enum class Kind {
  text,
  path,  ///< Relative to the file.
  number,
  boolean,
};

template <typename Target>
struct Setting {
  std::string key;  ///< In a config file: `memory`, or `zenoh.mode` for one in a table.
  Kind kind = Kind::text;
  /// Takes a value, or one more of a list. Throws Error(invalid_argument).
  std::function<void(Target&, std::string_view)> set;
  /// As in Option. `flag` is empty for a setting that only a file has.
  std::string flag;
  std::string value;
  std::string help;
  std::function<void(Target&)> clear;  ///< Empties a list. Only lists have it.
};

[[nodiscard]] const std::vector<Setting<RecordSettings>>& record_settings();
/// The keys of a `[streams.NAME]` table, in the order to apply them. Their flags take STREAM=VALUE.
[[nodiscard]] const std::vector<Setting<StreamSettings>>& stream_settings();

}  // namespace reel::config

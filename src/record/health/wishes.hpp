#pragma once

// What the options ask for in vain. No clock or I/O.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "os/wait/mutex.hpp"
#include "reel/recorder_options.hpp"
#include "shm/interest.hpp"

namespace reel::record {

struct Unmet {
  std::string key;         ///< Tells it from all others, also in Log::first(), although its text may get a better hint.
  std::string text = key;  ///< One sentence.
};

/// Of a stream that a `latest` rule waits for in vain.
[[nodiscard]] inline std::string leader_key(const std::string& leader) { return "leader " + leader; }

/// The settings that the others leave without effect, and the sizes that are too small to be meant.
[[nodiscard]] std::vector<Unmet> idle_settings(const RecorderOptions& options);

/// What to do about a stream's name or topic that matched nothing: `otherwise`, unless it looks like a pattern.
[[nodiscard]] std::string_view advice_on_name(std::string_view name, std::string_view otherwise);

/// Follows which patterns, exclusions and QoS overrides have matched a topic. Thread-safe.
class Patterns {
 public:
  explicit Patterns(const RecorderOptions& options);

  void note_recorded(shm::TopicName name, std::string_view stream) { note(name, stream, true); }
  void note_unwanted(shm::TopicName name);
  /// Those that have matched nothing so far.
  [[nodiscard]] std::vector<Unmet> unmet() const;

 private:
  struct Pattern {
    std::string text;
    bool excludes = false;
    bool only_excluded = false;  ///< It has matched a topic, but an exclusion won.
    std::string meant;           ///< The topic of a stream whose name it matches.
  };

  void note(shm::TopicName name, std::string_view stream, bool wanted);
  [[nodiscard]] static std::string advice_on(const Pattern& pattern);

  const Ros2Options ros2_;
  mutable os::Mutex mutex_;
  std::set<const QosOverride*> applied_ REEL_GUARDED_BY(mutex_);
  std::vector<Pattern> idle_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::record

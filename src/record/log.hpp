#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "os/wait/mutex.hpp"
#include "reel/recorder_options.hpp"

namespace reel::record {

/// Passes lines to the embedder's callback. Thread-safe; it holds no lock during the call.
class Log {
 public:
  explicit Log(std::function<void(LogLevel, std::string_view)> sink) : sink_(std::move(sink)) {}

  void operator()(LogLevel level, std::string_view text) const noexcept {
    try {
      if (sink_) sink_(level, text);
    } catch (...) {
      return;  // A failing log must not cost the recording.
    }
  }

  /// For what may happen thousands of times a second: true the first time for `key`, then at most every five seconds.
  [[nodiscard]] bool due(const std::string& key) {
    const os::Time now = os::Clock::now();
    const os::Lock lock(mutex_);
    os::Time& next = next_[key];
    if (now < next) return false;
    next = now + std::chrono::seconds(5);
    return true;
  }

  /// True only the first time for `key`.
  [[nodiscard]] bool first(const std::string& key) {
    const os::Lock lock(mutex_);
    return next_.try_emplace(key, os::Time::max()).second;
  }

 private:
  std::function<void(LogLevel, std::string_view)> sink_;
  os::Mutex mutex_;
  std::map<std::string, os::Time> next_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::record

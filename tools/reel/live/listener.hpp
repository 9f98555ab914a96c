#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "os/wait/mutex.hpp"
#include "record/health/wishes.hpp"
#include "reel/recorder_options.hpp"
#include "transport/table.hpp"

namespace reel::cli {

struct Heard {
  const transport::Entry* from = nullptr;  ///< Null if there is no event.
  transport::Event event;
};

/// Waits on several sources at once, for a command that has no event loop. Calls throw Error.
class Listener {
 public:
  struct Feed {
    const transport::Entry* entry;
    std::unique_ptr<transport::Source> source;
  };

  /// Subscribes to the topics that `pattern` matches, with or without their leading slash, on all of `options.from`.
  /// Then catches the stop signals: until then they end the program, also while a router does not answer.
  Listener(const RecorderOptions& options, const std::string& pattern);

  /// The sources take turns. Gives nothing if they have nothing by `deadline`, or by a request to stop. A sample's
  /// views are valid until the next call.
  [[nodiscard]] Heard next(os::Time deadline);
  /// next() then gives what had arrived, and waits no more.
  void close();
  /// Warns of each QoS override that has applied to no topic that was heard or is announced. Call it before close().
  void log_idle_overrides();
  /// The first few by name of the topics that were seen and that the pattern does not match.
  [[nodiscard]] std::set<std::string> other_topics() const;

  [[nodiscard]] const std::vector<Feed>& feeds() const noexcept { return feeds_; }

 private:
  record::Patterns overrides_;
  bool has_overrides_;
  mutable os::Mutex mutex_;
  std::set<std::string> others_ REEL_GUARDED_BY(mutex_);  // Before feeds_, whose threads fill it.
  std::vector<Feed> feeds_;
  std::size_t turn_ = 0;
  bool closed_ = false;
};

/// For people: what was lost, and why.
[[nodiscard]] std::string describe(const transport::Gap& gap);

/// Logs a notice or an alarm, and no other event. True if it means that messages are not heard.
bool log_trouble(const transport::Event& event);

}  // namespace reel::cli

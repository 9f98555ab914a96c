#pragma once

#include <future>

#include "msg/samples.hpp"
#include "reel/play.hpp"
#include "reel/subscriber.hpp"

namespace reel::test {

inline Subscriber everything(std::size_t queue_messages = 128) {
  return Subscriber({"*"}, {.delivery = Delivery::queued, .queue_messages = queue_messages});
}

/// A play on a thread of its own, which is stopped when the test ends.
struct Playing {
  Playing(const std::filesystem::path& file, PlayOptions options) {
    options.stop = stop.get_token();
    report = std::async(std::launch::async, play, file, std::move(options));
  }
  Playing(const std::vector<LogEvent>& events, const PlayOptions& options)
      : Playing(log_file(lcm_log(events)), options) {}
  ~Playing() { stop.request_stop(); }

  std::stop_source stop;
  std::future<PlayReport> report;
};

}  // namespace reel::test

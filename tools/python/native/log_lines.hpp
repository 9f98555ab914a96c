#pragma once

#include <atomic>
#include <stop_token>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "queue.hpp"
#include "reel/recorder_options.hpp"

namespace reel::python {

/// The lines of a recorder or a play, on their way to Python. Their writer never waits for the reader, who may lack the
/// GIL.
class LogLines {
 public:
  LogLines() { no_patience_.request_stop(); }

  void add(LogLevel level, std::string_view text) {
    if (!queue_.push({static_cast<int>(level), std::string(text)}, 1, no_patience_.get_token())) ++dropped_;
  }
  void close() {
    if (!fork_.inherited()) queue_.close();
  }

  /// Waits for a level and a line. None at the end. For one thread.
  py::object take() {
    if (fork_.inherited()) return py::none();
    if (const std::size_t dropped = queue_.empty() ? dropped_.exchange(0) : 0; dropped > 0) {
      return py::make_tuple(static_cast<int>(LogLevel::warning),
                            fmt::format("the log was not being read, so {} lines were dropped", dropped));
    }
    {
      WithoutGil released;
      queue_.wait(released);
    }
    return queue_.take([](const auto& line) { return py::make_tuple(line.first, to_str(line.second)); });
  }

 private:
  Queue<std::pair<int, std::string>> queue_{4096};
  std::stop_source no_patience_;
  std::atomic<std::size_t> dropped_{0};
  os::ForkGuard fork_;
};

}  // namespace reel::python

#pragma once

#include <atomic>
#include <stop_token>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "async/await.hpp"

namespace reel::async {

/// One coroutine, and all that it spawns, on a thread of their own: if they block, they hold up nobody else. A parent
/// starts it, cancels it and awaits it. Thread-safe.
///
/// Cancellation is a stop token, because Asio's own is not safe across threads before Boost 1.83.
class Child {
 public:
  /// Starts the thread. `name` is a literal. `changed` is notified by cancel() and at the end, and must outlive it.
  /// Throws Error.
  Child(const char* name, Signal& changed);
  /// Blocks until it has ended, if it was started.
  ~Child();

  [[nodiscard]] boost::asio::io_context::executor_type executor() noexcept { return context_.get_executor(); }
  /// Call it once. `strand`, if given, is one of executor(). An exception from `body` is a bug, and ends the program.
  void start(boost::asio::awaitable<void> body, const boost::asio::any_io_executor& strand = {});

  void cancel();
  [[nodiscard]] std::stop_token token() const noexcept { return stop_.get_token(); }

  /// Whether the thread has run its last handler.
  [[nodiscard]] bool ended() const noexcept { return ended_.load(); }
  [[nodiscard]] boost::asio::awaitable<void> join();

 private:
  Signal& changed_;
  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> until_started_{executor()};
  std::stop_source stop_;
  std::atomic<bool> ended_{false};  ///< Sequentially consistent: whoever sees it set sees all that the child did.
  std::jthread thread_;
};

}  // namespace reel::async

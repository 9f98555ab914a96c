#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include <boost/asio/awaitable.hpp>

namespace reel::record {

class Session;

/// Serves a recorder's status and controls, as remote_wire.hpp has them, to the same user. It never touches the disk.
class Remote {
 public:
  /// Takes its name. `executor` has one thread, and `session` must outlive it. Throws Error.
  Remote(const boost::asio::any_io_executor& executor, Session& session);
  ~Remote();

  /// Spawn it on the executor. Once the run has finished, `stop` has it answer the last calls and give its name up.
  [[nodiscard]] boost::asio::awaitable<void> run(std::stop_token stop);
  /// Blocks until it has obeyed the calls that are waiting. For one other thread.
  void catch_up();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel::record

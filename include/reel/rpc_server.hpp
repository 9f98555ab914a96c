#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include "reel/rpc_types.hpp"
#include "reel/threading.hpp"

namespace reel {

struct ServerOptions {
  /// The largest request and the largest reply. Each call under way occupies this much of its client's shared memory.
  std::size_t message_bytes_max = std::size_t{64} << 10;
  /// How many handlers may run at once. Further calls fail with `busy`.
  std::size_t calls_max = 16384;
  /// Take calls only from this user, also in a domain that REEL_SHM_MODE shares with others.
  bool same_user_only = false;
  Threading threading = Threading::multiple;
  /// How long to spin before sleeping, up to 100 ms: lower latency for the price of a busy executor thread.
  std::chrono::nanoseconds spin{0};
};

/// Serves named methods under one name of the domain. Each call runs at most once. What a handler returns is the reply;
/// what it throws reaches the caller as a RemoteError.
///
/// Threading: every member may be called from any thread. Handlers run concurrently, also with themselves.
/// Lifetime: it must not outlive the executor's context, nor be destroyed by a handler or in a forked child.
class Server {
 public:
  /// Takes the name; calls wait until run(). Throws Error(in_use) if a living server has it.
  Server(const boost::asio::any_io_executor& executor, std::string_view name, const ServerOptions& options = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Stops, frees the name and waits for blocking handlers, whose replies count for one more second.
  /// Coroutine handlers, and then run(), end on the executor.
  ~Server();

  /// `handler` runs on the executor, each call on a strand of its own if that has several threads. When the request's
  /// `stop` is requested, the coroutine is also cancelled, the Asio way. Replaces an earlier handler of `method`.
  void serve(std::string_view method, std::function<boost::asio::awaitable<Bytes>(Request)> handler);
  /// `handler` runs on a thread, and no call waits for another's thread, so it may block and make calls of its own.
  void serve_blocking(std::string_view method, std::function<Bytes(Request)> handler);

  /// Serves until stop(), then completes once every handler has returned and the name is free. Call it once.
  /// Cancelling it is the same as stop(). Throws Error if serving cannot go on.
  [[nodiscard]] boost::asio::awaitable<void> run();
  /// Refuses new calls, asks the running handlers to stop, and returns at once. Idempotent.
  /// Their replies still count; one that throws instead ends its call with `cancelled`.
  void stop() noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel

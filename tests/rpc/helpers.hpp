#pragma once

#include <atomic>
#include <future>
#include <string>
#include <vector>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "os/wait/futex_watch.hpp"
#include "reel/rpc_client.hpp"
#include "reel/rpc_server.hpp"
#include "support/coroutine.hpp"
#include "support/wait_paths.hpp"

namespace reel::test {

inline constexpr const char* name = "arm";
/// Only Threading::single can use io_uring. Small slots let thousands of calls fit a container's 64 MiB.
inline constexpr ServerOptions small_server{.message_bytes_max = 1024, .threading = Threading::single};
inline constexpr ClientOptions one_thread{.threading = Threading::single};

inline asio::awaitable<Bytes> echo(Request request) { co_return std::move(request.payload); }

/// What the handlers that wait to be stopped have been through.
struct Hangs {
  std::atomic<int> begun{0};
  std::atomic<int> ended{0};

  [[nodiscard]] bool begin(int count) const {
    return eventually([&] { return begun == count; });
  }
  [[nodiscard]] bool end(int count) const {
    return eventually([&] { return ended == count; });
  }
};

inline asio::awaitable<Bytes> hang(Hangs& hangs, Request request) {
  asio::steady_timer never(co_await asio::this_coro::executor, std::chrono::steady_clock::time_point::max());
  ++hangs.begun;
  try {
    co_await never.async_wait(asio::use_awaitable);
  } catch (const boost::system::system_error&) {
    if (request.stop.stop_requested()) ++hangs.ended;
    throw;
  }
  co_return Bytes();
}

inline Bytes hang_blocking(Hangs& hangs, const Request& request) {
  ++hangs.begun;
  if (eventually([&] { return request.stop.stop_requested(); })) ++hangs.ended;
  throw std::runtime_error("stopped");
}

inline constexpr std::array echoes{"echo", "echo_blocking"};
inline constexpr std::array hangers{"hang", "hang_blocking"};

inline void serve_basics(Server& server, Hangs& hangs) {
  server.serve("echo", echo);
  server.serve_blocking("echo_blocking", [](Request request) { return std::move(request.payload); });
  server.serve("hang", [&hangs](Request request) { return hang(hangs, std::move(request)); });
  server.serve_blocking("hang_blocking", [&hangs](const Request& request) { return hang_blocking(hangs, request); });
}

/// A running server with the basic methods, on threads of its own.
struct Service {
  explicit Service(const ServerOptions& options = small_server, const char* own_name = name)
      : executor(options.threading == Threading::single ? 1 : 4),
        server(executor.context.get_executor(), own_name, options) {
    serve_basics(server, hangs);
    running = executor.spawn(server.run());
  }
  ~Service() {
    server.stop();
    if (running.valid()) running.wait();
  }

  Hangs hangs;
  Executor executor;
  Server server;
  std::future<void> running;
};

/// An asynchronous client, on a thread of its own.
struct Remote {
  /// How a call ended: its reply as text, or `error:` and the code.
  [[nodiscard]] static std::string outcome(const std::exception_ptr& failure, ByteView reply) {
    try {
      if (failure) std::rethrow_exception(failure);
      return text(reply);
    } catch (const Error& error) {
      return "error:" + std::string(to_string(error.code()));
    }
  }
  [[nodiscard]] static std::future<std::string> start(Client& on, std::string_view method,
                                                      std::string_view payload = "",
                                                      std::chrono::nanoseconds timeout = patience) {
    std::promise<std::string> promise;
    std::future<std::string> future = promise.get_future();
    on.async_call(method, bytes(payload), timeout,
                  [ended = std::move(promise)](const std::exception_ptr& failure, const Bytes& reply) mutable {
                    ended.set_value(outcome(failure, reply));
                  });
    return future;
  }
  [[nodiscard]] std::future<std::string> start(std::string_view method, std::string_view payload = "",
                                               std::chrono::nanoseconds timeout = patience) {
    return start(client, method, payload, timeout);
  }

  Executor executor;
  Client client{executor.context.get_executor(), name, one_thread};
};

/// Starts `count` calls, each with its own payload, before it looks at any. Returns how many got that payload back.
inline int own_answers(Client& client, std::string_view method, int count, const std::string& tag = "") {
  std::vector<std::future<std::string>> calls;
  calls.reserve(count);
  for (int i = 0; i < count; ++i) calls.push_back(Remote::start(client, method, tag + std::to_string(i)));
  int right = 0;
  for (int i = 0; i < count; ++i) right += calls[i].get() == tag + std::to_string(i) ? 1 : 0;
  return right;
}

}  // namespace reel::test

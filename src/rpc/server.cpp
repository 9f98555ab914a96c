#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include "reel/rpc_server.hpp"
#include "rpc/dispatcher.hpp"
#include "rpc/driver.hpp"
#include "rpc/workers.hpp"

namespace reel {

namespace asio = boost::asio;

namespace {

using Coroutine = std::function<asio::awaitable<Bytes>(Request)>;

/// Answers here, not in co_spawn's completion handler, which Asio before 1.85 can skip after a cancellation.
asio::awaitable<void> respond(std::shared_ptr<const Coroutine> handler, Request request, rpc::Responder responder,
                              std::shared_ptr<asio::cancellation_signal> signal, asio::any_io_executor strand) {
  // The signal is not thread-safe, and must be emitted on the coroutine's own strand.
  const std::stop_callback forward(request.stop, [&signal, &strand] {
    asio::post(strand, [signal] { signal->emit(asio::cancellation_type::terminal); });
  });
  if (request.stop.stop_requested()) co_return;
  try {
    asio::awaitable<Bytes> running = (*handler)(std::move(request));
    const Bytes reply = co_await std::move(running);
    responder.reply(reply);
  } catch (...) {
    responder.fail();
  }
}

void spawn(const std::shared_ptr<const Coroutine>& handler, Request request, rpc::Responder responder,
           const asio::any_io_executor& strand) {
  const auto signal = std::make_shared<asio::cancellation_signal>();
  asio::co_spawn(strand, respond(handler, std::move(request), std::move(responder), signal, strand),
                 asio::bind_cancellation_slot(signal->slot(), [signal](const std::exception_ptr& /*none*/) {}));
}

/// Holds what it uses, because the context may destroy it after the Server has gone.
asio::awaitable<void> drive(std::shared_ptr<rpc::Dispatcher> dispatcher, asio::any_io_executor executor,
                            ServerOptions options) {
  std::make_shared<rpc::Driver>(executor, dispatcher, options.threading, options.spin)->start();
  // Named, because GCC 12 can destroy a lambda twice inside a co_await expression.
  const std::function<bool()> finished = [&dispatcher] { return dispatcher->finished(); };
  const std::function<void()> on_cancel = [&dispatcher] { dispatcher->stop(); };
  co_await async::wait_until(dispatcher->changed(), finished, on_cancel);
  if (const std::exception_ptr failure = dispatcher->failure()) std::rethrow_exception(failure);
}

}  // namespace

struct Server::Impl {
  ~Impl() {
    dispatcher->stop();
    // Their replies count while the name is ours. But nothing answers now, so a handler that has called this very
    // server is released only by the name's end.
    workers->finish(std::chrono::seconds(1));
    dispatcher->close();
    workers->finish();
  }

  asio::any_io_executor executor;
  ServerOptions options;
  std::shared_ptr<rpc::Dispatcher> dispatcher;
  /// Shared, because the driver may be launching a handler while the server is destroyed.
  std::shared_ptr<rpc::Workers> workers = std::make_shared<rpc::Workers>();
  std::atomic<bool> started{false};
};

Server::Server(const asio::any_io_executor& executor, std::string_view name, const ServerOptions& options)
    : impl_(new Impl{executor, options,
                     std::make_shared<rpc::Dispatcher>(
                         name, options.message_bytes_max, options.calls_max,
                         options.same_user_only ? shm::Folder::Access::user : shm::Folder::Access::domain)}) {}

Server::~Server() = default;

void Server::serve(std::string_view method, Coroutine handler) {
  // Shared, because a coroutine lambda's captures live in the function, which must outlive its replacement.
  impl_->dispatcher->serve(
      method, [shared = std::make_shared<const Coroutine>(std::move(handler)), executor = impl_->executor,
               threading = impl_->options.threading](Request request, rpc::Responder responder) {
        if (threading == Threading::single) return spawn(shared, std::move(request), std::move(responder), executor);
        // Not at once, because co_spawn would start it inline, and keep the other threads from the next requests.
        const auto strand = asio::make_strand(executor);
        rpc::run_soon(strand, [shared, strand, call = std::move(request), duty = std::move(responder)]() mutable {
          spawn(shared, std::move(call), std::move(duty), strand);
        });
      });
}

void Server::serve_blocking(std::string_view method, std::function<Bytes(Request)> handler) {
  impl_->dispatcher->serve(method, [shared = std::make_shared<const std::function<Bytes(Request)>>(std::move(handler)),
                                    workers = impl_->workers](Request request, rpc::Responder responder) {
    workers->post([shared, call = std::make_shared<std::pair<Request, rpc::Responder>>(std::move(request),
                                                                                       std::move(responder))] {
      try {
        if (!call->first.stop.stop_requested()) call->second.reply((*shared)(std::move(call->first)));
      } catch (...) {
        call->second.fail();
      }
    });
  });
}

asio::awaitable<void> Server::run() {
  if (impl_->started.exchange(true))
    throw Error(Errc::invalid_argument, "this server has been run already; make a new one");
  return drive(impl_->dispatcher, impl_->executor, impl_->options);
}

void Server::stop() noexcept { impl_->dispatcher->stop(); }

}  // namespace reel

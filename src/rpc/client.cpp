#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/consign.hpp>
#include <boost/asio/system_executor.hpp>

#include "os/wait/mutex.hpp"
#include "reel/rpc_client.hpp"
#include "rpc/caller.hpp"
#include "rpc/driver.hpp"

namespace reel {

namespace asio = boost::asio;

namespace {

/// A handler, and the work that keeps its executor running until it has been called.
struct Pending {
  asio::any_completion_executor work;
  asio::any_io_executor executor;
  asio::any_completion_handler<Client::Signature> handler;

  void complete(rpc::Result result) {
    auto bound = asio::append(std::move(handler), std::move(result.error), std::move(result.reply));
    rpc::run_soon(executor, asio::consign(std::move(bound), std::move(work)));
  }
};

}  // namespace

struct Client::Impl {
  Impl(asio::any_io_executor on, std::string_view name, const ClientOptions& chosen)
      : executor(std::move(on)), options(chosen), caller(std::make_shared<rpc::Caller>(name, options.spin)) {}
  ~Impl() { caller->close(); }

  /// Made on first use, so that a client that only blocks has no ring and no thread.
  std::shared_ptr<rpc::Driver> driver() {
    const os::Lock lock(mutex);
    if (!lazy_driver) lazy_driver = std::make_shared<rpc::Driver>(executor, caller, options.threading, options.spin);
    return lazy_driver;
  }

  asio::any_io_executor executor;
  ClientOptions options;
  std::shared_ptr<rpc::Caller> caller;
  os::Mutex mutex;
  std::shared_ptr<rpc::Driver> lazy_driver REEL_GUARDED_BY(mutex);
};

Client::Client(const asio::any_io_executor& executor, std::string_view name, const ClientOptions& options)
    : impl_(std::make_unique<Impl>(executor, name, options)) {}
Client::Client(std::string_view name, const ClientOptions& options)
    : Client(asio::system_executor(), name, {.threading = Threading::multiple, .spin = options.spin}) {}
Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

void Client::Start::operator()(asio::any_completion_handler<Signature> handler, std::string_view method,
                               ByteView payload, std::chrono::nanoseconds timeout) const {
  // Once the call is under way it can complete on another thread, and its handler can destroy the client and the slot.
  const std::shared_ptr<rpc::Caller> caller = impl->caller;
  const std::uint64_t id = caller->new_id();
  if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
    slot.assign([weak = std::weak_ptr(caller), id](asio::cancellation_type type) {
      // `total` alone asks that the call leave no trace, which nobody can promise once it is sent.
      if (const auto alive = weak.lock(); alive && type != asio::cancellation_type::total) alive->cancel(id);
    });
  }
  asio::any_completion_executor work =
      asio::prefer(asio::get_associated_executor(handler, impl->executor), asio::execution::outstanding_work.tracked);
  const auto pending = std::make_shared<Pending>(std::move(work), impl->executor, std::move(handler));
  std::shared_ptr<rpc::Driver> driver;
  bool start_driver = false;
  rpc::Result refusal;
  try {
    driver = impl->driver();
    start_driver = caller->begin(id, method, payload, timeout, rpc::Caller::Waiter::driver,
                                 [pending](rpc::Result result) { pending->complete(std::move(result)); });
  } catch (const std::exception&) {
    refusal.error = std::current_exception();
  }
  if (refusal.error) pending->complete(std::move(refusal));
  if (start_driver) driver->start();
}

Bytes Client::call(std::string_view method, ByteView payload, std::chrono::nanoseconds timeout,
                   const std::stop_token& stop) {
  return impl_->caller->call(method, payload, timeout, stop);
}

void Client::notify(std::string_view method, ByteView payload) {
  impl_->caller->begin(impl_->caller->new_id(), method, payload, os::Duration::max(), rpc::Caller::Waiter::nobody, {});
}

}  // namespace reel

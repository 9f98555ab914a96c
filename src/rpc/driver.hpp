#pragma once

#include <memory>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "async/await.hpp"
#include "os/wait/mutex.hpp"
#include "rpc/endpoint.hpp"

namespace reel::rpc {

using Task = boost::asio::any_completion_handler<void()>;

/// Where a driver's step on this thread keeps the task that follows it. Null if there is no step, or it has its task.
[[nodiscard]] Task* place_after_step() noexcept;

/// Like asio::post(), it never calls the handler from within. But the first handler that a driver's step hands over
/// runs straight after that step, which spares it a pass through epoll.
template <class Executor, class Token>
void run_soon(const Executor& executor, Token token) {
  Task* const place = place_after_step();
  if (place == nullptr) return boost::asio::post(executor, std::move(token));
  Task task([executor, later = std::move(token)]() mutable { boost::asio::dispatch(executor, std::move(later)); });
  place->swap(task);  // Asio 1.81's move assignment calls itself for ever.
}

/// The event loop of an endpoint, on an Asio executor. It is one chain of handlers, so it needs no strand.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  Driver(const boost::asio::any_io_executor& executor, std::shared_ptr<Endpoint> endpoint, Threading threading,
         os::Duration spin);

  /// Runs until the endpoint lets it go; only then may it be started again. It keeps itself and the endpoint alive.
  void start();

 private:
  class Step;
  void advance();
  void wake_at(const Endpoint::Rest& rest) REEL_REQUIRES(mutex_);

  boost::asio::any_io_executor executor_;
  std::shared_ptr<Endpoint> endpoint_;
  os::Duration spin_;

  os::Mutex mutex_;  ///< A restarted loop can overlap the last step of the one before.
  std::unique_ptr<os::FutexWatch> watch_ REEL_GUARDED_BY(mutex_);
  async::Readable readable_ REEL_GUARDED_BY(mutex_);
  boost::asio::steady_timer alarm_ REEL_GUARDED_BY(mutex_);
  const os::Doorbell* alarm_bell_ REEL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace reel::rpc

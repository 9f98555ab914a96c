#include "async/await.hpp"

#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>

namespace reel::async {

namespace asio = boost::asio;

asio::awaitable<void> wait_until(Signal& signal, std::function<bool()> condition, std::function<void()> on_cancel) {
  if (condition()) co_return;
  // A channel rather than a stored handler: if the context is destroyed first, it destroys this coroutine with it.
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto wake =
      std::make_shared<asio::experimental::concurrent_channel<void(boost::system::error_code)>>(executor, 1);
  const Signal::Listener listener(signal, [&] {
    if (!condition()) return;
    // Posted, because sending to a channel whose context is being destroyed would crash.
    asio::post(executor, [weak = std::weak_ptr(wake)] {
      if (const auto channel = weak.lock()) channel->try_send(boost::system::error_code());
    });
  });

  // The setting belongs to the whole chain of coroutines, so it is put back.
  const bool callers_setting = co_await asio::this_coro::throw_if_cancelled();
  co_await asio::this_coro::throw_if_cancelled(false);
  bool aborted = false;
  while (!aborted && !condition()) {
    // The state rather than the channel's answer, which misses a cancellation that crosses a wake.
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    if (state.cancelled() != asio::cancellation_type::none && on_cancel) on_cancel();
    aborted = state.cancelled() != asio::cancellation_type::none && !on_cancel && callers_setting;
    if (aborted) break;
    boost::system::error_code cancelled;
    co_await wake->async_receive(asio::redirect_error(asio::use_awaitable, cancelled));
    aborted = cancelled && !on_cancel;
  }
  co_await asio::this_coro::throw_if_cancelled(callers_setting);
  if (aborted) throw boost::system::system_error(asio::error::operation_aborted);
}

asio::awaitable<bool> holds_by(os::Time deadline, Signal& signal, std::function<bool()> condition) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto timer = std::make_shared<asio::steady_timer>(executor, deadline);
  // What is posted runs only while this coroutine is suspended, so no wake falls between a check and the wait.
  const Signal::Listener listener(signal, [&] {
    if (!condition()) return;
    asio::post(executor, [weak = std::weak_ptr(timer)] {
      if (const auto alive = weak.lock()) alive->cancel();
    });
  });
  while (!condition()) {
    if (os::Clock::now() >= deadline) co_return false;
    boost::system::error_code woken;
    co_await timer->async_wait(asio::redirect_error(asio::use_awaitable, woken));
  }
  co_return true;
}

}  // namespace reel::async

#include "async/child.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>

#include "os/error.hpp"
#include "os/wait/thread.hpp"

namespace reel::async {

namespace asio = boost::asio;

Child::Child(const char* name, Signal& changed) : changed_(changed) {
  // The first timer opens the context's descriptors. A lack of them must show here, and not in the middle of a run.
  try {
    const asio::steady_timer first(context_);
  } catch (const boost::system::system_error& error) {
    throw os::system_error(std::string("cannot start ") + name, error.code().value());
  }
  thread_ = os::start_thread(name, [this] {
    context_.run();
    ended_.store(true);
    changed_.notify();
  });
}

Child::~Child() { until_started_.reset(); }

void Child::start(asio::awaitable<void> body, const asio::any_io_executor& strand) {
  asio::co_spawn(strand ? strand : executor(), std::move(body), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  until_started_.reset();
}

void Child::cancel() {
  stop_.request_stop();
  changed_.notify();
}

asio::awaitable<void> Child::join() {
  return wait_until(changed_, [this] { return ended(); });
}

}  // namespace reel::async

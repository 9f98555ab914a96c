#pragma once

#include <functional>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "async/signal.hpp"
#include "os/wait/futex_watch.hpp"
#include "reel/threading.hpp"

namespace reel::async {

/// Completes, on the caller's executor, once `condition` has been seen true. It is checked now and on each
/// notification, from either thread. Cancelling throws `operation_aborted`; but if `on_cancel` is set, that is called
/// instead and the wait goes on.
boost::asio::awaitable<void> wait_until(Signal& signal, std::function<bool()> condition,
                                        std::function<void()> on_cancel = {});

/// The same until `deadline`, and says whether `condition` holds. Only for a strand, or an executor of one thread, and
/// not to be cancelled.
boost::asio::awaitable<bool> holds_by(os::Time deadline, Signal& signal, std::function<bool()> condition);

/// The best watch for an executor that is not ours.
inline std::unique_ptr<os::FutexWatch> make_watch(Threading threading) {
  const os::WaitPath best = os::wait_path();
  return os::FutexWatch::make(threading == Threading::single ? best : os::WaitPath::threads);
}

/// Tells a coroutine that always finds work when to yield, so that its executor's other work, and its own cancellation,
/// get their turn.
class Turn {
 public:
  [[nodiscard]] bool over() noexcept { return ++steps_ % 64 == 0; }

 private:
  unsigned steps_ = 0;
};

/// Awaits a descriptor that somebody else owns, and that outlives this.
class Readable {
 public:
  Readable(const boost::asio::any_io_executor& executor, int fd) : descriptor_(executor, fd) {}
  Readable(const Readable&) = delete;
  Readable& operator=(const Readable&) = delete;
  ~Readable() { descriptor_.release(); }

  template <class Token>
  auto wait(Token&& token) {
    return descriptor_.async_wait(boost::asio::posix::descriptor_base::wait_read, std::forward<Token>(token));
  }
  /// Ends a wait with `operation_aborted`.
  void cancel() { descriptor_.cancel(); }

 private:
  boost::asio::posix::stream_descriptor descriptor_;
};

}  // namespace reel::async

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include "reel/subscriber.hpp"
#include "reel/threading.hpp"

namespace reel {

/// A Subscriber for coroutines: the same promises and errors, but waiting occupies none of the executor's threads.
/// Use from one thread at a time, with one receive() under way. The subscriber must outlive that, and not outlive the
/// executor's context.
class AsyncSubscriber {
 public:
  AsyncSubscriber(const boost::asio::any_io_executor& executor, const std::vector<std::string>& patterns,
                  const SubscriberOptions& options = {}, Threading threading = Threading::multiple);
  AsyncSubscriber(AsyncSubscriber&& other) noexcept;
  AsyncSubscriber& operator=(AsyncSubscriber&& other) noexcept;
  ~AsyncSubscriber();

  /// The next message. Cancelling throws Asio's `operation_aborted` and loses nothing.
  [[nodiscard]] boost::asio::awaitable<Message> receive();
  /// How many messages receive() has so far found to be lost.
  [[nodiscard]] std::uint64_t lost() const noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel

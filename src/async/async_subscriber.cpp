#include "reel/async_subscriber.hpp"

#include <boost/asio/post.hpp>

#include "async/await.hpp"
#include "os/wait/futex_watch.hpp"
#include "shm/subscribe/inbox.hpp"

namespace reel {

namespace asio = boost::asio;

struct AsyncSubscriber::Impl {
  Impl(const asio::any_io_executor& executor, const std::vector<std::string>& patterns,
       const SubscriberOptions& options, Threading threading)
      : inbox(shm::Interest::of(patterns, options), options),
        watch(async::make_watch(threading)),
        readable(executor, watch->fd()) {}

  shm::Inbox inbox;
  std::unique_ptr<os::FutexWatch> watch;
  async::Readable readable;
  async::Turn turn;
};

AsyncSubscriber::AsyncSubscriber(const asio::any_io_executor& executor, const std::vector<std::string>& patterns,
                                 const SubscriberOptions& options, Threading threading)
    : impl_(std::make_unique<Impl>(executor, patterns, options, threading)) {}
AsyncSubscriber::AsyncSubscriber(AsyncSubscriber&& other) noexcept = default;
AsyncSubscriber& AsyncSubscriber::operator=(AsyncSubscriber&& other) noexcept = default;
AsyncSubscriber::~AsyncSubscriber() = default;

asio::awaitable<Message> AsyncSubscriber::receive() {
  Impl& self = *impl_;
  shm::Consumer& consumer = self.inbox.consumer();
  for (os::Time spin_until = os::Time::max();; spin_until = os::Time()) {
    if (self.turn.over()) co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    if (std::optional<Message> message = self.inbox.take(spin_until)) co_return std::move(*message);
    if (self.watch->prepare(consumer.bell(), [&consumer] { return consumer.ready(); })) {
      co_await self.readable.wait(asio::use_awaitable);
      self.turn = {};
    }
  }
}

std::uint64_t AsyncSubscriber::lost() const noexcept { return impl_->inbox.lost(); }

}  // namespace reel

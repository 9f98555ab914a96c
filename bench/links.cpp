#include "links.hpp"

#include <array>
#include <memory>

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/wait/futex.hpp"

namespace reel::bench {
namespace {

/// The least that can pass a number between processes: one word to sleep on, and the number beside it.
class Flag {
 public:
  static std::shared_ptr<Flag> shared() {
    void* memory = ::mmap(nullptr, sizeof(Flag), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw os::system_error("cannot map a futex");
    return {new (memory) Flag, [](Flag* flag) { ::munmap(flag, sizeof(Flag)); }};
  }

  void raise(std::int64_t number) {
    while (raised_.load(std::memory_order_acquire) != 0) os::relax();  // Pairs with take(), should it be late.
    number_ = number;
    raised_.store(1, std::memory_order_release);  // Pairs with take().
    os::futex_wake(raised_);
  }
  std::int64_t take() {
    while (raised_.load(std::memory_order_acquire) == 0) os::futex_wait(raised_, 0, os::Time::max());
    const std::int64_t number = number_;
    raised_.store(0, std::memory_order_release);
    return number;
  }

 private:
  os::FutexWord raised_{0};
  std::int64_t number_ = 0;
};

void transfer(ssize_t result) {
  if (result != small_bytes) throw os::system_error("cannot use the socket");
}

}  // namespace

Link bare_futex() {
  const auto flag = Flag::shared();
  return {"futex",
          [flag](const Link::Ready& ready, const Link::Sink& sink) {
            for (ready(); sink(flag->take());) {
            }
          },
          [flag] { return [flag](std::int64_t number) { flag->raise(number); }; }};
}

Link::Send publish_numbers(std::size_t bytes) {
  const auto publisher = std::make_shared<Publisher>("/bench", PublisherOptions{.message_bytes_max = bytes});
  return [publisher, bytes](std::int64_t number) {
    if (!publisher->wait_for_room(patience)) throw Error(Errc::timeout, "the subscriber is stuck; run it again");
    Loan loan = publisher->loan(bytes);
    std::memcpy(loan.data().data(), &number, sizeof number);
    loan.commit();
  };
}

Link blocking_topic(const std::string& name, std::size_t bytes, std::chrono::nanoseconds spin, Delivery delivery) {
  return {name,
          [spin, delivery](const Link::Ready& ready, const Link::Sink& sink) {
            Subscriber subscriber({"/bench*"}, {.delivery = delivery, .queue_messages = queue_messages, .spin = spin});
            for (ready(); sink(number_in(subscriber.receive(patience).value().data()));) {
            }
          },
          [bytes] { return publish_numbers(bytes); }};
}

Link futex_ping_pong() {
  const auto ping = Flag::shared();
  const auto pong = Flag::shared();
  return {"futex",
          [=](const Link::Ready& ready, const Link::Sink& /*sink*/) {
            for (ready();;) pong->raise(ping->take());
          },
          [=] {
            return [=](std::int64_t number) {
              ping->raise(number);
              pong->take();
            };
          }};
}

Link unix_socket() {
  std::array<int, 2> fds{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds.data()) != 0) throw os::system_error("cannot make a socket");
  const auto server = std::make_shared<os::Fd>(fds[0]);
  const auto client = std::make_shared<os::Fd>(fds[1]);
  return {"socket",
          [server](const Link::Ready& ready, const Link::Sink& /*sink*/) {
            std::array<std::byte, small_bytes> buffer{};
            for (ready();;) {
              transfer(::read(server->get(), buffer.data(), buffer.size()));
              transfer(::write(server->get(), buffer.data(), buffer.size()));
            }
          },
          [client] {
            return [client](std::int64_t /*number*/) {
              std::array<std::byte, small_bytes> buffer{};
              transfer(::write(client->get(), buffer.data(), buffer.size()));
              transfer(::read(client->get(), buffer.data(), buffer.size()));
            };
          }};
}

}  // namespace reel::bench

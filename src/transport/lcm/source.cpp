#include <climits>

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "transport/lcm/batch.hpp"
#include "transport/lcm/entry.hpp"

namespace reel::transport {
namespace {

class LcmSource final : public Source {
 public:
  LcmSource(const lcm::Url& url, std::size_t buffer_bytes, lcm::Receiver::Wanted wanted)
      : socket_(url),
        batch_(socket_),
        receiver_(std::move(wanted), batch_.horizon()),
        buffer_bytes_(socket_.grow_buffer(buffer_bytes)),
        timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)),
        either_(::epoll_create1(EPOLL_CLOEXEC)) {
    for (const int fd : {socket_.fd(), timer_.get()}) {
      epoll_event readable{.events = EPOLLIN};
      if (!timer_ || !either_ || ::epoll_ctl(either_.get(), EPOLL_CTL_ADD, fd, &readable) != 0) {
        throw os::system_error("cannot wait for LCM");
      }
    }
    socket_.bind();
    socket_.join();
    if (buffer_bytes_ >= buffer_bytes) return;
    capped_ = Notice{
        fmt::format("the kernel caps LCM's socket buffer at {} instead of {}, so bursts may be lost; raise it with: "
                    "sudo sysctl -w net.core.rmem_max={}",
                    os::format_size(buffer_bytes_), os::format_size(buffer_bytes), buffer_bytes)};
  }

  Event poll() override {
    if (capped_) return *std::exchange(capped_, std::nullopt);
    for (bool has_read = false;;) {
      if (Event event = receiver_.take(); !std::holds_alternative<std::monostate>(event)) return event;
      if (finished_) return {};
      if (!batch_.empty()) {
        if (const std::optional<Sample> sample = receive(batch_.take())) return *sample;
      } else if (closed_ && drained_) {
        finish();
      } else if (closed_) {
        drained_ = batch_.read();
      } else if (drained_ && batch_.horizon() >= review_at_) {
        review();
      } else if (drained_ || has_read) {
        unread_ = !std::exchange(drained_, false);
        // One batch at a time, so that a flood of unwanted traffic cannot keep the thread from its other work.
        return {};
      } else {
        drained_ = batch_.read();
        has_read = true;
      }
    }
  }

  [[nodiscard]] os::Time unread_since() const noexcept override {
    return unread_ && !closed_ ? last_arrival_ : os::Time::max();
  }

  bool prepare_wait() override {
    if (heard_ && review_at_ == os::Time::max()) schedule_review(true);
    return !unread_;  // A full batch may have been the last, and others wait to hear so.
  }

  [[nodiscard]] int fd() const noexcept override { return either_.get(); }

  [[nodiscard]] std::string_view blind_spot() const noexcept override {
    return "LCM reveals a loss only through the same sender's later messages, so a sender's first and last ones could "
           "be missing unnoticed.";
  }

  void close() override {
    if (closed_) return;
    socket_.leave();
    closed_ = Closed{.time = os::Clock::now(), .drops = batch_.drops()};
    drained_ = false;
  }

 private:
  struct Closed {
    os::Time time;
    std::uint64_t drops = 0;
    std::size_t bytes_read = 0;
  };

  std::optional<Sample> receive(const lcm::Arrival& arrival) {
    heard_ = true;
    last_arrival_ = arrival.time;
    if (closed_) {
      // Where leaving the group does not stop a flood, this ends it: the socket cannot have held more.
      constexpr std::size_t overhead_min = 256;
      closed_->bytes_read += arrival.bytes.size() + overhead_min;
      const std::size_t held_max = 2 * buffer_bytes_ + (lcm::Batch::capacity + 1) * lcm::datagram_bytes_max;
      if (closed_->bytes_read > 2 * held_max || arrival.drops > closed_->drops) {
        finish();
        return std::nullopt;
      }
    }
    return receiver_.receive(arrival);
  }

  /// Looks for the losses that no further datagram will reveal. An idle source has no timer running.
  void review() {
    receiver_.advance(batch_.horizon(), batch_.drops());
    heard_ = false;
    schedule_review(receiver_.waiting());
  }

  /// Sets the timer to a tick from now, or stops it. Either clears its readiness.
  void schedule_review(bool needed) {
    review_at_ = needed ? os::Clock::now() + os::tick : os::Time::max();
    const itimerspec once{.it_value = needed ? os::to_timespec(review_at_.time_since_epoch()) : timespec{}};
    if (::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &once, nullptr) != 0) {
      throw os::system_error("cannot set a timer for LCM");
    }
  }

  void finish() {
    receiver_.finish(closed_->time, closed_->drops);
    finished_ = true;
  }

  lcm::Socket socket_;
  lcm::Batch batch_;
  lcm::Receiver receiver_;
  std::size_t buffer_bytes_;
  os::Fd timer_;
  os::Fd either_;  // Readable while the socket or the timer is.
  std::optional<Notice> capped_;
  os::Time review_at_ = os::Time::max();
  os::Time last_arrival_;
  bool unread_ = false;   // The last poll stopped after a full batch.
  bool heard_ = false;    // Since the last review.
  bool drained_ = false;  // The last batch emptied the socket, which saves asking it again.
  std::optional<Closed> closed_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Source> make_lcm_source(const LcmOptions& options, shm::Interest wanted) {
  const lcm::Url url = lcm::Url::parse(options.url);
  const bool by_url = url.receive_buffer_bytes > 0 && options.receive_buffer_bytes == LcmOptions().receive_buffer_bytes;
  const auto buffer_bytes =
      std::min<std::size_t>(by_url ? url.receive_buffer_bytes : options.receive_buffer_bytes, INT_MAX / 2);
  return std::make_unique<LcmSource>(url, buffer_bytes, [interest = std::move(wanted)](shm::TopicName name) {
    return interest.match(name) != nullptr;
  });
}

}  // namespace reel::transport

#include "os/wait/futex_watch.hpp"

#include <mutex>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <liburing.h>

#include "os/error.hpp"
#include "os/file/lock_file.hpp"
#include "os/ring.hpp"
#include "os/text.hpp"
#include "os/wait/event_fd.hpp"
#include "os/wait/thread.hpp"

namespace reel::os {
namespace {

// From Linux 6.7, which is newer than the headers of the distributions we build on.
constexpr int op_futex_wait = 51;
constexpr int futex2_size_u32 = 0x02;
// <linux/futex.h> has this one, but clashes with a liburing built against older kernel headers, as conda-forge's is.
constexpr std::uint32_t futex_bitset_match_any = 0xffff'ffff;

void prepare_futex_wait(io_uring_sqe* sqe, const FutexWord& word, std::uint32_t expected) {
  io_uring_prep_rw(op_futex_wait, sqe, futex2_size_u32, &word, 0, expected);
  sqe->addr3 = futex_bitset_match_any;
}

class UringWatch final : public FutexWatch {
 public:
  UringWatch() {
    if (uring_.error != 0) throw system_error("cannot set up io_uring (REEL_IO=threads does without it)", uring_.error);
  }

  [[nodiscard]] int fd() const noexcept override { return uring_.ring.ring_fd; }

 private:
  static constexpr std::uint64_t timer = 0;

  void aim(const std::shared_ptr<Doorbell>& bell) override {
    bell_ = bell;
    ++futex_;
    waiting_ = false;
  }

  void reset() override {
    for (io_uring_cqe* cqe = nullptr; io_uring_peek_cqe(&uring_.ring, &cqe) == 0;) {
      const int error = -cqe->res;
      if (cqe->user_data == futex_) waiting_ = false;
      if (cqe->user_data == timer) ticking_ = false;
      io_uring_cqe_seen(&uring_.ring, cqe);
      // ECANCELED: the thread that submitted it has ended, and another has taken over.
      if (error > 0 && error != EAGAIN && error != ETIME && error != ECANCELED && error != EINTR) {
        throw system_error("io_uring could not wait on a futex (REEL_IO=threads does without it)", error);
      }
    }
  }

  // Each operation stays in the kernel until it completes: a futex wait that outlived a tick still hears the next ring.
  void watch(std::uint32_t token) override {
    if (!std::exchange(waiting_, true)) {
      io_uring_sqe* sqe = io_uring_get_sqe(&uring_.ring);
      prepare_futex_wait(sqe, bell_->word(), token);
      sqe->user_data = futex_;
    }
    if (!std::exchange(ticking_, true)) {
      io_uring_sqe* sqe = io_uring_get_sqe(&uring_.ring);
      io_uring_prep_timeout(sqe, &period_, 0, 0);
      sqe->user_data = timer;
    }
    const int result = io_uring_submit(&uring_.ring);
    if (result < 0) throw system_error("cannot submit to io_uring (REEL_IO=threads does without it)", -result);
  }

  std::uint64_t futex_ = timer;  ///< Tags the waits on the present bell.
  Uring uring_{2};
  __kernel_timespec period_{.tv_sec = 0, .tv_nsec = Duration(tick).count()};
  bool waiting_ = false;
  bool ticking_ = false;
};

/// Parks a thread on the bell for good, so that starting a wait costs no hand-over.
class ThreadWatch final : public FutexWatch {
 public:
  ~ThreadWatch() override { stop(); }

  [[nodiscard]] int fd() const noexcept override { return event_.fd(); }

 private:
  void aim(const std::shared_ptr<Doorbell>& bell) override {
    stop();
    bell_ = bell;
    stopping_.store(false, std::memory_order_relaxed);  // Published by the thread's start.
    const std::uint32_t rings = Doorbell::rings(bell_->word().load(std::memory_order_relaxed));
    thread_ = std::make_unique<std::jthread>(start_thread("reel-doorbell", [this, rings] { park(rings); }));
  }
  void reset() override { event_.clear(); }
  void watch(std::uint32_t /*token*/) override {}

  void stop() noexcept {
    if (fork_.inherited()) {
      [[maybe_unused]] const auto* left_in_the_parent = thread_.release();
    }
    if (!thread_) return;
    stopping_.store(true, std::memory_order_relaxed);  // Published by the release in kick().
    bell_->kick();
    thread_.reset();
  }

  void park(std::uint32_t rings) const {
    for (Time next_tick = Clock::now() + tick;;) {
      const std::uint32_t word = bell_->word().load(std::memory_order_acquire);  // Pairs with kick().
      if (stopping_.load(std::memory_order_relaxed)) return;
      const Time now = Clock::now();
      if (Doorbell::rings(word) != rings || now >= next_tick) {
        rings = Doorbell::rings(word);
        next_tick = now + tick;
        event_.set();
      }
      bell_->sleep(word, next_tick);
    }
  }

  EventFd event_;
  ForkGuard fork_;
  std::atomic<bool> stopping_{false};
  std::unique_ptr<std::jthread> thread_;
};

/// Why io_uring cannot wait on a futex here; empty if it can.
std::string probe_uring() {
  Uring uring(1);
  if (uring.error != 0) return "the host refuses it (" + std::generic_category().message(uring.error) + ")";
  // A wait for a value that the word does not have completes at once, with EAGAIN where the operation exists.
  const FutexWord word{0};
  prepare_futex_wait(io_uring_get_sqe(&uring.ring), word, 1);
  io_uring_cqe* cqe = nullptr;
  const bool works =
      io_uring_submit(&uring.ring) == 1 && io_uring_wait_cqe(&uring.ring, &cqe) == 0 && cqe->res == -EAGAIN;
  return works ? "" : "its futex wait needs Linux 6.7";
}

}  // namespace

std::string_view to_string(WaitPath path) noexcept { return path == WaitPath::uring ? "uring" : "threads"; }

const std::string& uring_obstacle() {
  static std::string obstacle;
  static std::once_flag once;  // Unlike a static's own guard, it starts over in a child forked meanwhile.
  std::call_once(once, [] { obstacle = probe_uring(); });
  return obstacle;
}

WaitPath wait_path() {
  const std::string_view forced = environment("REEL_IO");
  if (forced == "threads") return WaitPath::threads;
  if (!forced.empty() && forced != "uring") {
    throw Error(Errc::invalid_argument,
                fmt::format("REEL_IO is '{}'; set it to uring or threads, or unset it", printable(forced)));
  }
  const std::string& obstacle = uring_obstacle();
  if (obstacle.empty()) return WaitPath::uring;
  if (forced.empty()) return WaitPath::threads;
  throw Error(Errc::system, fmt::format("REEL_IO asks for io_uring, but {}; unset it to wait on a thread", obstacle));
}

std::unique_ptr<FutexWatch> FutexWatch::make(WaitPath path) {
  if (path == WaitPath::uring) return std::make_unique<UringWatch>();
  return std::make_unique<ThreadWatch>();
}

}  // namespace reel::os

#include "os/file/write_queue.hpp"

#include <array>
#include <cassert>
#include <condition_variable>
#include <optional>

#include <fcntl.h>
#include <liburing.h>
#include <unistd.h>

#include "os/ring.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "os/wait/mutex.hpp"
#include "os/wait/thread.hpp"

namespace reel::os {
namespace {

struct Slot {
  WriteQueue::Write write;
  std::optional<bool> whole;  ///< Set once it has ended.
};

/// The unfinished writes, numbered from 0 as they start.
struct Slots {
  Slot& at(std::uint64_t number) noexcept { return slots[number % slots.size()]; }
  Slot& start() noexcept {
    assert(started - finished < slots.size());
    return at(started++);
  }

  std::array<Slot, WriteQueue::depth> slots;
  std::uint64_t started = 0;
  std::uint64_t finished = 0;
};

bool write_whole(int fd, WriteQueue::Write write) noexcept {
  return ::pwrite(fd, write.bytes.data(), write.bytes.size(), static_cast<off_t>(write.offset)) ==
         std::ssize(write.bytes);
}

class BufferedQueue final : public WriteQueue {
 public:
  explicit BufferedQueue(int fd) noexcept : fd_(fd) {}

  void start(Write write) noexcept override {
    slots_.start().whole = write_whole(fd_, write);
    // This waits for nothing, and so leaves any failure for the next sync to report.
    const auto end = static_cast<off_t>(write.offset + write.bytes.size());
    if (end % step == 0) ::sync_file_range(fd_, end - step, step, SYNC_FILE_RANGE_WRITE);
  }
  bool finish_oldest() noexcept override { return *slots_.at(slots_.finished++).whole; }

 private:
  static constexpr off_t step = mib;

  int fd_;
  Slots slots_;
};

class UringQueue final : public WriteQueue {
 public:
  explicit UringQueue(int fd) noexcept : fd_(fd) {}

  /// Before Linux 5.12 the ring's workers outlive a killed process, and so its locks, and could write after another
  /// process has rolled the file back.
  [[nodiscard]] bool works() const noexcept {
    return uring_.error == 0 && (uring_.ring.features & IORING_FEAT_NATIVE_WORKERS) != 0;
  }

  void start(Write write) noexcept override {
    const std::uint64_t number = slots_.started;
    slots_.start() = {write, false};
    io_uring_sqe* sqe = io_uring_get_sqe(&uring_.ring);
    if (sqe == nullptr) return;
    io_uring_prep_write(sqe, fd_, write.bytes.data(), static_cast<unsigned>(write.bytes.size()), write.offset);
    sqe->user_data = number;
    io_uring_submit(&uring_.ring);
    if (io_uring_sq_ready(&uring_.ring) == 0) return slots_.at(number).whole.reset();
    // The kernel did not take it, but would with the next one, when its bytes are gone.
    io_uring_prep_nop(sqe);
    sqe->user_data = no_write;
  }

  bool finish_oldest() noexcept override {
    const Slot& oldest = slots_.at(slots_.finished++);
    while (!oldest.whole) {
      io_uring_cqe* cqe = nullptr;
      if (io_uring_wait_cqe(&uring_.ring, &cqe) != 0)
        continue;  // Whatever interrupted it, the kernel still has the bytes.
      if (cqe->user_data != no_write) {
        Slot& slot = slots_.at(cqe->user_data);
        slot.whole = cqe->res == std::ssize(slot.write.bytes);
      }
      io_uring_cqe_seen(&uring_.ring, cqe);
    }
    return *oldest.whole;
  }

 private:
  static constexpr std::uint64_t no_write = UINT64_MAX;

  int fd_;
  Uring uring_{depth};
  Slots slots_;
};

class ThreadQueue final : public WriteQueue {
 public:
  explicit ThreadQueue(int fd) noexcept : fd_(fd) {}
  ~ThreadQueue() override {
    const Lock lock(mutex_);
    stopping_ = true;
    has_work_.notify_all();
  }

  /// Not in the constructor, so that the destructor stops the first threads if a later one cannot start.
  void start_threads() {
    for (std::jthread& thread : threads_) thread = start_thread("reel-disk", [this] { work(); });
  }

  void start(Write write) noexcept override {
    {
      const Lock lock(mutex_);
      slots_.start() = {write, std::nullopt};
    }
    has_work_.notify_one();
  }

  bool finish_oldest() noexcept override {
    Lock lock(mutex_);
    const Slot& oldest = slots_.at(slots_.finished++);
    while (!oldest.whole) lock.wait(has_ended_);
    return *oldest.whole;
  }

 private:
  void work() {
    for (Lock lock(mutex_);;) {
      while (!stopping_ && taken_ == slots_.started) lock.wait(has_work_);
      if (stopping_) return;
      Slot& slot = slots_.at(taken_++);
      const Write write = slot.write;
      lock.unlock();
      const bool whole = write_whole(fd_, write);
      lock.lock();
      slot.whole = whole;
      has_ended_.notify_one();
    }
  }

  int fd_;
  Mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_ended_;
  Slots slots_ REEL_GUARDED_BY(mutex_);
  std::uint64_t taken_ REEL_GUARDED_BY(mutex_) = 0;
  bool stopping_ REEL_GUARDED_BY(mutex_) = false;
  /// Several, so that the device has its next write before it ends one.
  std::array<std::jthread, 3> threads_;
};

}  // namespace

std::unique_ptr<WriteQueue> WriteQueue::direct(int fd) {
  if (environment("REEL_IO") != "threads") {
    if (auto queue = std::make_unique<UringQueue>(fd); queue->works()) return queue;
  }
  auto queue = std::make_unique<ThreadQueue>(fd);
  queue->start_threads();
  return queue;
}

std::unique_ptr<WriteQueue> WriteQueue::buffered(int fd) { return std::make_unique<BufferedQueue>(fd); }

}  // namespace reel::os

#pragma once

// liburing maps and closes a ring with raw system calls, which ThreadSanitizer cannot see. Where another thread then
// gets the same address or descriptor, only the mutex and our own close() show it that the ring had ended.

#include <utility>

#include <liburing.h>

#include "os/file/fd.hpp"
#include "os/wait/mutex.hpp"

namespace reel::os {

/// Owns an io_uring, if the host grants one.
struct Uring {
  explicit Uring(unsigned entries) : error(-io_uring_queue_init(entries, &ring, 0)) {
    const Lock after_earlier_rings(mapping_mutex);
  }
  Uring(const Uring&) = delete;
  Uring& operator=(const Uring&) = delete;
  ~Uring() {
    if (error != 0) return;
    const Fd closed_last(std::exchange(ring.ring_fd, -1));
    const Lock lock(mapping_mutex);
    io_uring_queue_exit(&ring);
  }

  static inline Mutex mapping_mutex;
  io_uring ring{};
  int error;  ///< 0, or why there is no ring.
};

}  // namespace reel::os

#pragma once

// liburing maps and closes a ring with raw system calls, which ThreadSanitizer cannot see. Where another thread then
// gets the same address or descriptor, only the mutex and our own close() show it that the ring had ended.

#include <mutex>
#include <utility>

#include <liburing.h>

#include "os/file/fd.hpp"

namespace reel::os {

inline std::mutex ring_mapping_mutex;

/// 0, or a negative errno.
[[nodiscard]] inline int open_ring(io_uring& ring, unsigned entries) {
  const int result = io_uring_queue_init(entries, &ring, 0);
  const std::lock_guard after_earlier_rings(ring_mapping_mutex);
  return result;
}

inline void close_ring(io_uring& ring) {
  const Fd closed_last(std::exchange(ring.ring_fd, -1));
  const std::lock_guard lock(ring_mapping_mutex);
  io_uring_queue_exit(&ring);
}

}  // namespace reel::os

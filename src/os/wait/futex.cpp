#include "os/wait/futex.hpp"

#include <climits>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace reel::os {

void futex_wait(const FutexWord& word, std::uint32_t expected, Time deadline) noexcept {
  const timespec until = to_timespec(deadline.time_since_epoch());
  // The bitset form takes an absolute time on the monotonic clock.
  ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, expected, deadline == Time::max() ? nullptr : &until, nullptr,
            FUTEX_BITSET_MATCH_ANY);
}

void futex_wake(const FutexWord& word) noexcept {
  ::syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace reel::os

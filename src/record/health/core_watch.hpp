#pragma once

#include <cstdint>
#include <fstream>
#include <optional>

#include "async/byte_budget.hpp"
#include "os/clock.hpp"

namespace reel::record {

/// Tells whether a stretch of the writer's work has left it behind because its thread had to wait for a core. It asks
/// the kernel only while there is a backlog. Use it on that thread. `budget` must outlive it.
class CoreWatch {
 public:
  explicit CoreWatch(const async::ByteBudget& budget) : budget_(budget) {
    if (budget.used() > budget.limit() / 16) waited_ = waited();
  }

  [[nodiscard]] bool is_starved() const {
    return waited_ && budget_.used() > budget_.limit() / 8 && waited() - *waited_ > (os::Clock::now() - start_) / 4;
  }

 private:
  /// Always 0 on a kernel without CONFIG_SCHED_INFO.
  static os::Duration waited() {
    std::int64_t running_ns = 0;
    std::int64_t waiting_ns = 0;
    std::ifstream("/proc/thread-self/schedstat") >> running_ns >> waiting_ns;
    return os::Duration(waiting_ns);
  }

  const async::ByteBudget& budget_;
  os::Time start_ = os::Clock::now();
  std::optional<os::Duration> waited_;
};

}  // namespace reel::record

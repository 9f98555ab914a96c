#pragma once

#include <future>
#include <memory>
#include <type_traits>
#include <utility>

#include "async/pool.hpp"

namespace reel::async {

/// Runs `work` on `pool`, for a thread that will block on the result, or on what it throws.
template <class Work>
[[nodiscard]] auto submit(Pool& pool, Work work) {
  const auto task = std::make_shared<std::packaged_task<std::invoke_result_t<Work>()>>(std::move(work));
  auto result = task->get_future();
  pool.post([task] { (*task)(); });
  return result;
}

}  // namespace reel::async

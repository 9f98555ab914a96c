#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "async/await.hpp"
#include "record/queue/handover.hpp"

namespace reel::record {

/// Completes with the file that meets `order`. Throws Error if the run ends without one.
inline boost::asio::awaitable<std::filesystem::path> closed_part(Handover& handover, std::shared_ptr<PartOrder> order) {
  // Named, because GCC 12 can destroy a lambda twice inside a co_await expression.
  const std::function<bool()> settled = [&handover, order] {
    return handover.commands.result_of(*order) || handover.state.finished();
  };
  co_await async::wait_until(handover.changed, settled);
  if (std::optional<std::filesystem::path> file = handover.commands.result_of(*order)) co_return *std::move(file);
  throw Error(
      handover.state.failure().value_or(Error(Errc::stopped, "the recorder stopped first; await run() to learn why")));
}

}  // namespace reel::record

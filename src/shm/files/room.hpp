#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "os/clock.hpp"
#include "shm/files/domain.hpp"

namespace reel::shm {

struct RoomRequest {
  std::uint64_t bytes = 0;
  /// How long to wait for others who are making room in the same files.
  os::Duration patience = std::chrono::seconds(1);
  /// Of ended publishers. Each costs every newcomer some time.
  std::size_t waiting_files_max = 4096;
};

/// Frees shared memory for one more file of `bytes`, if it is short, at the cost of recorders alone. It takes slots
/// that hold nothing, then the oldest files of ended publishers, then messages out of queues; and nothing for a request
/// that all this could not meet. The recorders learn how many messages they lost. True if there is room now.
bool make_room(const Domain& domain, const RoomRequest& request) noexcept;

// For another subscriber's elastic queue, which a recorder's backlog must not keep short.

/// Like make_room(), without patience, for `bytes` beyond the memory that is kept free. Only if there is a recorder.
bool make_spare_room(const Domain& domain, std::uint64_t bytes) noexcept;
/// About how much that could take now.
[[nodiscard]] std::uint64_t takeable_bytes(const Domain& domain) noexcept;

}  // namespace reel::shm

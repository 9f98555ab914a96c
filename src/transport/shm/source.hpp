#pragma once

#include <memory>

#include "shm/interest.hpp"
#include "transport/source.hpp"

namespace reel::transport {

/// A subscription to shared-memory topics. Throws Error.
[[nodiscard]] std::unique_ptr<Source> make_shm_source(shm::Interest interest);

}  // namespace reel::transport

#pragma once

#include <memory>

#include "reel/recorder_options.hpp"
#include "shm/interest.hpp"
#include "transport/source.hpp"

namespace reel::transport {

/// Listens to an LCM group for the channels that `wanted` matches. A `recv_buf_size` in the URL stands in for the
/// default of `options.receive_buffer_bytes`. Throws Error.
[[nodiscard]] std::unique_ptr<Source> make_lcm_source(const LcmOptions& options, shm::Interest wanted);

}  // namespace reel::transport

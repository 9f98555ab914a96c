#pragma once

#include "os/text.hpp"
#include "transport/lcm/numbering.hpp"
#include "transport/table.hpp"

namespace reel::transport {

/// Listens to an LCM group for the channels that `wanted` matches. A `recv_buf_size` in the URL stands in for the
/// default of `options.receive_buffer_bytes`. Throws Error.
[[nodiscard]] std::unique_ptr<Source> make_lcm_source(const LcmOptions& options, shm::Interest wanted);
[[nodiscard]] std::unique_ptr<Sink> make_lcm_sink(const LcmOptions& options);

inline constexpr Entry lcm_entry{
    .id = Transport::lcm,
    .name = "lcm",
    .open_source = [](const RecorderOptions& options,
                      const shm::Interest& wanted) { return make_lcm_source(options.lcm, wanted); },
    .open_sink = [](const SinkOptions& options) { return make_lcm_sink(options.lcm); },
    .loss_delay = lcm::patience + 5 * os::tick,
    .has_settings =
        [](const RecorderOptions& options) {
          return !options.lcm.url.empty() || options.lcm.receive_buffer_bytes != LcmOptions().receive_buffer_bytes;
        },
    .places =
        [](const RecorderOptions& options) {
          return std::vector{options.lcm.url.empty() ? std::string(os::environment("LCM_DEFAULT_URL"))
                                                     : options.lcm.url};
        },
    .medium = [] { return std::string("on LCM"); },
    .check = [] { return std::string("the senders use the same LCM URL"); }};

}  // namespace reel::transport

// What the commands that listen say to people about their sources.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reel/recorder_options.hpp"

namespace reel::cli {

/// Such as "shm (the domain /dev/shm/reel-default) and lcm".
[[nodiscard]] std::string describe_sources(const RecorderOptions& options);

/// The names of the transports that `options` do not listen to.
[[nodiscard]] std::vector<std::string_view> other_sources(const RecorderOptions& options);

/// The likely causes of hearing nothing, and the other transports. The last two arguments spell two settings.
[[nodiscard]] std::string silence_advice(const RecorderOptions& options, std::string_view source_prefix = "--from ",
                                         std::string_view zenoh_connect = "--zenoh-connect");

}  // namespace reel::cli

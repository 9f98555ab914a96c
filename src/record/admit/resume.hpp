#pragma once

// How a run that adds to a file takes up each publisher where the file left it.

#include <functional>
#include <memory>
#include <vector>

#include "store/write/existing_file.hpp"
#include "transport/source.hpp"

namespace reel::record {

using Sources = std::vector<std::unique_ptr<transport::Source>>;

/// Makes `sources` leave out what the file already accounts for, and report as a gap what it is owed. Without `known`
/// publishers they are returned as they are, so that a new file pays nothing. `on_known` is shown each message that is
/// left out.
[[nodiscard]] Sources resume(Sources sources, const store::KnownPublishers& known,
                             const std::function<void(const transport::Sample&)>& on_known = {});

}  // namespace reel::record

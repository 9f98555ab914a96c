#pragma once

#include <filesystem>

#include "record/write/pose_resolver.hpp"

namespace reel::record {

/// Gives `resolver` what holds from the earlier runs of `file`: their world frame and, unless the run is `replacing`
/// their streams, their static transforms. Throws Error.
void take_up_poses(const std::filesystem::path& file, bool replacing, PoseResolver& resolver);

}  // namespace reel::record

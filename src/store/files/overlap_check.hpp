#pragma once

#include <filesystem>
#include <span>

namespace reel::store {

/// Throws Error if a file made from `inputs` would, as the resolved `output`, change what another name reads as: if it
/// is an input, would become a part of one or of another run, or would hide a run's parts.
void require_apart(const std::filesystem::path& output, std::span<const std::filesystem::path> inputs);

}  // namespace reel::store

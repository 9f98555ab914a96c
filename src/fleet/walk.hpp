#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "reel/error.hpp"

namespace reel::fleet {

/// The parts and manifests that the resolved `path` stands for, by name: a file, the parts of a name, or all under a
/// folder, but for what is hidden or a symbolic link. A folder that cannot be listed is `refused`.
[[nodiscard]] std::vector<std::filesystem::path> find_files(
    const std::filesystem::path& path, const std::function<void(const std::filesystem::path&, const Error&)>& refused);

}  // namespace reel::fleet

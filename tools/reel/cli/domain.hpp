#pragma once

#include <string>

#include "shm/files/folder.hpp"

namespace reel::cli {

/// For logs. The folder says more than the domain's name, because REEL_SHM_DIR may override it. Throws Error.
[[nodiscard]] inline std::string describe_domain() {
  return "the domain " + shm::Folder::from_environment().path().string();
}

}  // namespace reel::cli

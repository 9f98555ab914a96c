#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "cli/json.hpp"

namespace reel::bench {

/// What a stranger needs to read a result. It is meant to be shared, so it holds no name of a host, a user, a folder
/// or a volume.
struct Machine {
  cli::Json::Members json;
  std::string text;  ///< The same facts, a line each.
};

/// This machine, with the disk of `folder`. Throws Error.
[[nodiscard]] Machine describe_machine(std::string_view reel_version, const std::filesystem::path& folder);

/// The kinds of core in the text of /proc/cpuinfo.
[[nodiscard]] std::string cpu_model(const std::string& cpuinfo);

}  // namespace reel::bench

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "cli/json.hpp"

namespace reel::bench {

/// What a stranger needs to read a result. It is meant to be shared, so it holds no name of a host, a user, a folder
/// or a volume. A text is empty where the system does not say.
struct Machine {
  std::string reel_version;
  std::string architecture;
  std::string board;
  std::string cpu;
  std::uint64_t cores = 0;  ///< Those that this process may use.
  std::uint64_t memory_bytes = 0;
  std::string kernel;
  std::uint64_t page_bytes = 0;
  std::string wait_path;
  std::string file_system;
  std::string device;  ///< The kernel's name of the disk, and its model.
};

/// This machine, with the disk of `folder`. Throws Error.
[[nodiscard]] Machine describe_machine(std::string_view reel_version, const std::filesystem::path& folder);

/// The kinds of core in the text of /proc/cpuinfo.
[[nodiscard]] std::string cpu_model(const std::string& cpuinfo);

[[nodiscard]] cli::Json machine_json(const Machine& machine);
[[nodiscard]] std::string machine_text(const Machine& machine);

}  // namespace reel::bench

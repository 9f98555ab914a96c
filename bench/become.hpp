#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <fcntl.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"

namespace reel::bench {

/// Replaces this process with `command`, found on the PATH, whose stdout and stderr go to `output`. Throws Error.
[[noreturn]] inline void become(std::vector<std::string> command, const std::filesystem::path& output) {
  const os::Fd log = os::Fd::open(output, O_WRONLY | O_CREAT, 0600);
  ::dup2(log.get(), STDOUT_FILENO);
  ::dup2(log.get(), STDERR_FILENO);
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  ::execvp(argv[0], argv.data());
  throw os::system_error("cannot run " + command[0]);
}

}  // namespace reel::bench

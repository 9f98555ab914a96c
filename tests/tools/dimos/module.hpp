#pragma once

#include <algorithm>
#include <csignal>

#include <fcntl.h>
#include <unistd.h>

#include "tools/program.hpp"

namespace reel::test {

/// The program as dimos starts it: its stdin holds `launch` as one line, if there is one, and then ends.
class DimosModule : public Process {
 public:
  explicit DimosModule(
      const Arguments& arguments, const std::string& launch = "", const std::function<void()>& prepare = [] {})
      : Process(reel_after(
            [&] {
              give_stdin(launch);
              prepare();
            },
            arguments)) {}

  /// Sends SIGTERM twice, as dimos may, and returns the exit status.
  int stop() {
    signal(SIGTERM);
    signal(SIGTERM);
    return wait();
  }

 private:
  static void give_stdin(std::string line) {
    std::ranges::replace(line, '\n', ' ');
    write_file(scratch() / "stdin", bytes(line.empty() ? line : line + '\n'));
    ::dup2(::open((scratch() / "stdin").c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (::chdir(scratch().c_str()) != 0) ::_exit(70);
  }
};

}  // namespace reel::test

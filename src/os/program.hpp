#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "os/file/fd.hpp"
#include "reel/bytes.hpp"

namespace reel::os {

struct ProgramOptions {
  int input = -1;                     ///< Its stdin, if that is not to be fed by write().
  std::vector<std::string> defaults;  ///< `NAME=value`, for those that the environment lacks.
};

/// Another program, from the PATH. No shell sees its arguments, and Ctrl-C does not reach it. It is killed when this
/// object or the thread that made it ends, even by SIGKILL. Use from one thread at a time. Calls throw Error.
class Program {
 public:
  /// `package` is what the error says to install if there is no such program.
  Program(std::vector<std::string> command, const std::string& package, ProgramOptions options = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Waits until it has taken all.
  void write(ByteView bytes);
  /// Ends its input, and waits for its end. If it has failed, the error has the last of what it said.
  void finish();

  /// As waitpid() gives it; unset while it runs. It never waits.
  [[nodiscard]] std::optional<int> status() { return wait(false); }
  /// What it has written to stdout.
  [[nodiscard]] std::string printed() const;
  /// What it has written to stderr, from `offset` on.
  [[nodiscard]] std::string said(std::uint64_t offset) const;

 private:
  std::optional<int> wait(bool blocks);

  std::string name_;
  Fd input_;
  Fd printed_;
  Fd said_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace reel::os

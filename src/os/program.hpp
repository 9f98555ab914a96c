#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "os/file/fd.hpp"
#include "reel/bytes.hpp"

namespace reel::os {

/// Another program, from the PATH, that is fed on its stdin. No shell sees its arguments, and Ctrl-C does not reach it.
/// Destroying it before finish() kills it. Use from one thread at a time. Calls throw Error.
class Program {
 public:
  /// `package` is what the error says to install if there is no such program.
  Program(std::vector<std::string> command, const std::string& package);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Waits until it has taken all.
  void write(ByteView bytes);
  /// Ends its input, and waits for its end. If it has failed, the error has the last of what it said.
  void finish();

 private:
  std::string name_;
  Fd input_;
  Fd said_;
  pid_t pid_ = 0;
};

}  // namespace reel::os

#include "os/program.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::os {

Program::Program(std::vector<std::string> command, const std::string& package)
    : name_(command.at(0)), said_(::memfd_create("said", MFD_CLOEXEC)) {
  // Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  if (!said_ || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot connect to " + name_);
  }
  input_ = Fd(ends[0]);
  const Fd its_end(ends[1]);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, its_end.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, said_.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, said_.get(), STDERR_FILENO);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = ::posix_spawnp(&pid_, name_.c_str(), &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    throw Error(
        Errc::not_found,
        fmt::format("this needs the program {}, which is not on the PATH; install the package {}", name_, package));
  }
  errno = error;
  if (error != 0) throw system_error("cannot start " + name_);
}

Program::~Program() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void Program::write(ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(input_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) {
      finish();
      throw Error(Errc::system, name_ + " ended before it had read all; try another version of it");
    }
    bytes = bytes.subspan(static_cast<std::size_t>(sent));
  }
}

void Program::finish() {
  constexpr std::size_t shown_bytes = 400;
  input_ = Fd();
  int status = 0;
  const pid_t pid = std::exchange(pid_, 0);
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) != pid) throw system_error("cannot wait for " + name_);
  if (status == 0) return;
  const std::uint64_t size = file_size(said_.get());
  std::string said(std::min<std::uint64_t>(size, shown_bytes), '\0');
  read_at(said_.get(), std::as_writable_bytes(std::span(said)), size - said.size());
  said.erase(said.find_last_not_of('\n') + 1);
  std::ranges::replace(said, '\n', ' ');
  throw Error(Errc::system,
              fmt::format("{} {} {}{}{}", name_, WIFEXITED(status) ? "failed with the status" : "died of the signal",
                          WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), said.empty() ? "" : ": ",
                          printable(said)));
}

}  // namespace reel::os

#include "os/program.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/text.hpp"

namespace reel::os {
namespace {

/// Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
std::pair<Fd, Fd> connection(const std::string& name) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot connect to " + name);
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace

Program::Program(std::vector<std::string> command, const std::string& package, ProgramOptions options)
    : name_(command.at(0)),
      printed_(::memfd_create("printed", MFD_CLOEXEC)),
      said_(::memfd_create("said", MFD_CLOEXEC)) {
  if (!printed_ || !said_) throw system_error("cannot connect to " + name_);
  Fd its_input;
  if (options.input < 0) std::tie(input_, its_input) = connection(name_);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  for (std::string& variable : options.defaults) {
    if (std::getenv(variable.substr(0, variable.find('=')).c_str()) == nullptr) variables.push_back(variable.data());
  }
  variables.push_back(nullptr);

  // posix_spawn() cannot tie the child's life to ours, and an orphan would go on writing behind the next run's back.
  auto [failure, its_failure] = connection(name_);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw system_error("cannot start " + name_);
  int error = 0;
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::setpgid(0, 0);
    ::dup2(its_input ? its_input.get() : options.input, STDIN_FILENO);
    ::dup2(printed_.get(), STDOUT_FILENO);
    ::dup2(said_.get(), STDERR_FILENO);
    if (::getppid() == parent) ::execvpe(name_.c_str(), arguments.data(), variables.data());
    error = errno;
    ::send(its_failure.get(), &error, sizeof error, MSG_NOSIGNAL);
    ::_exit(1);
  }
  its_failure = Fd();
  if (TEMP_FAILURE_RETRY(::recv(failure.get(), &error, sizeof error, MSG_WAITALL)) <= 0) return;
  wait(true);
  if (error != ENOENT) throw system_error("cannot start " + name_, error);
  throw Error(
      Errc::not_found,
      fmt::format("this needs the program {}, which is not on the PATH; install the package {}", name_, package));
}

Program::~Program() {
  if (status_) return;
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

std::optional<int> Program::wait(bool blocks) {
  if (status_) return status_;
  int status = 0;
  const auto ended = TEMP_FAILURE_RETRY(::waitpid(pid_, &status, blocks ? 0 : WNOHANG));
  if (ended != 0) status_ = status;  // After a failure too, since the number may now be another's.
  if (ended < 0) throw system_error("cannot wait for " + name_);
  return status_;
}

std::string Program::printed() const { return read_text(printed_.get()); }

std::string Program::said(std::uint64_t offset) const { return read_text(said_.get(), offset); }

void Program::finish() {
  constexpr std::uint64_t shown_bytes = 400;
  input_ = Fd();
  const int status = wait(true).value_or(0);
  if (status == 0) return;
  std::string last = said(std::max(file_size(said_.get()), shown_bytes) - shown_bytes);
  last.erase(last.find_last_not_of('\n') + 1);
  std::ranges::replace(last, '\n', ' ');
  throw Error(Errc::system,
              fmt::format("{} {} {}{}{}", name_, WIFEXITED(status) ? "failed with the status" : "died of the signal",
                          WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), last.empty() ? "" : ": ",
                          printable(last)));
}

}  // namespace reel::os

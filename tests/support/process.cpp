#include "support/process.hpp"

#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

std::filesystem::path next_log() {
  static int count = 0;
  std::filesystem::create_directories(scratch() / ".logs");
  return scratch() / ".logs" / std::to_string(count++);
}

int execute(const std::vector<std::string>& command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& argument : command) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  ::execvp(argv[0], argv.data());
  throw os::system_error("cannot run " + command[0]);
}

}  // namespace

Process::Process(const std::vector<std::string>& command) : Process([&] { return execute(command); }) {}

Process::Process(const std::function<int()>& body) : out_(next_log()), err_(next_log()) {
  const os::Fd out = os::Fd::open(out_, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  const os::Fd err = os::Fd::open(err_, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  std::fflush(nullptr);
  pid_ = ::fork();
  if (pid_ < 0) throw os::system_error("cannot fork");
  if (pid_ > 0) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(out.get(), STDOUT_FILENO);
  ::dup2(err.get(), STDERR_FILENO);
  int status = 70;
  try {
    status = body();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  std::fflush(nullptr);
  ::_exit(status);
}

Process::~Process() {
  signal(SIGKILL);
  reap(0);
  std::error_code ignored;
  std::filesystem::remove(out_, ignored);
  std::filesystem::remove(err_, ignored);
}

void Process::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

void Process::freeze() const {
  signal(SIGSTOP);
  siginfo_t info{};
  while (::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
}

void Process::reap(int options) {
  int status = 0;
  if (status_ || TEMP_FAILURE_RETRY(::waitpid(pid_, &status, options)) != pid_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

int Process::wait() {
  if (!eventually([&] { return !running(); })) {
    ADD_FAILURE() << "the process did not end; its stderr:\n" << err();
    signal(SIGKILL);
    reap(0);
  }
  return *status_;
}

bool Process::prints(std::string_view part) {
  const auto printed = [&] { return (out() + err()).find(part) != std::string::npos; };
  return eventually([&] { return !running() || printed(); }) && printed();
}

std::string Process::out() const { return text(read_file(out_)); }

std::string Process::err() const { return text(read_file(err_)); }

}  // namespace reel::test

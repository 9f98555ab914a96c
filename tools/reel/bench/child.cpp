#include "bench/child.hpp"

#include <array>
#include <csignal>
#include <fstream>

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/stop_signal.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::bench {
namespace {

/// Precedes `size` bytes: a value, or the text of an error.
struct Frame {
  std::uint64_t size = 0;
  std::uint64_t is_error = 0;
};

bool write_frame(int socket, ByteView bytes, bool is_error) {
  const Frame frame{.size = bytes.size(), .is_error = is_error ? 1U : 0U};
  for (ByteView rest : {ByteView(std::as_bytes(std::span(&frame, 1))), bytes}) {
    while (!rest.empty()) {
      const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
      if (sent < 0) return false;
      rest = rest.subspan(static_cast<std::size_t>(sent));
    }
  }
  return true;
}

[[noreturn]] void run_child(int socket, pid_t parent, const std::function<void(const Parent&)>& body) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  try {
    body(Parent(socket));
  } catch (const std::exception& error) {
    write_frame(socket, os::bytes_of(error.what()), true);
    ::_exit(1);
  }
  ::_exit(0);
}

[[noreturn]] void throw_stopped() { throw Error(Errc::stopped, "stopped by a signal, so there is no result"); }

double seconds(timeval time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6; }

}  // namespace

void Parent::send_bytes(ByteView bytes) const {
  if (!write_frame(socket_, bytes, false)) throw os::system_error("cannot report to the benchmark");
}

Child::Child(std::string name, const std::function<void(const Parent&)>& body) : name_(std::move(name)) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw os::system_error("cannot connect to the " + name_);
  }
  socket_ = os::Fd(ends[0]);
  const os::Fd childs_end(ends[1]);
  // What this process holds counts towards the child's peak, so give back what earlier runs have freed.
  ::malloc_trim(0);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw os::system_error("cannot start the " + name_);
  if (pid_ == 0) run_child(childs_end.get(), parent, body);
}

Child::~Child() {
  if (pid_ < 0) return;
  ::kill(pid_, SIGKILL);
  join();
}

void Child::ask_to_stop() const { ::shutdown(socket_.get(), SHUT_WR); }

Usage Child::join() {
  rusage usage{};
  TEMP_FAILURE_RETRY(::wait4(pid_, &wait_status_, 0, &usage));
  pid_ = -1;
  return {.cpu_s = seconds(usage.ru_utime) + seconds(usage.ru_stime),
          .peak_rss_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * os::kib};
}

void Child::read_exactly(std::span<std::byte> buffer) {
  std::array<pollfd, 2> requests{
      {{.fd = socket_.get(), .events = POLLIN}, {.fd = cli::stop_descriptor(), .events = POLLIN}}};
  while (!buffer.empty()) {
    TEMP_FAILURE_RETRY(::poll(requests.data(), requests.size(), -1));
    // A child inherits the handlers and their descriptor, so a signal to any one process stops them all.
    if (requests[1].revents != 0) throw_stopped();
    const ssize_t size = TEMP_FAILURE_RETRY(::read(socket_.get(), buffer.data(), buffer.size()));
    if (size <= 0) {
      join();
      throw Error(Errc::system,
                  WIFSIGNALED(wait_status_)
                      ? fmt::format("the {} died of signal {}; check the kernel's log for a lack of memory", name_,
                                    WTERMSIG(wait_status_))
                      : fmt::format("the {} exited with status {} before it reported; see its output above", name_,
                                    WEXITSTATUS(wait_status_)));
    }
    buffer = buffer.subspan(static_cast<std::size_t>(size));
  }
}

Bytes Child::receive_bytes() {
  Frame frame;
  read_exactly(std::as_writable_bytes(std::span(&frame, 1)));
  Bytes bytes(frame.size);
  read_exactly(bytes);
  if (frame.is_error == 0) return bytes;
  throw Error(Errc::system, fmt::format("the {} failed: {}", name_, os::text_of(bytes)));
}

std::string text_of(const std::filesystem::path& file) {
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  return text;
}

void throw_if_stopped() {
  if (cli::stop_requested()) throw_stopped();
}

}  // namespace reel::bench

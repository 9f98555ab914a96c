#include "cli/stop_signal.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <tuple>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/wait/event_fd.hpp"

namespace reel::cli {
namespace {

// Lock-free, which is what a handler may touch.
std::atomic<bool> requested = false;
std::atomic<int> event = -1;
std::atomic<bool> outlives_terminal = false;
std::atomic<bool> hung_up = false;

/// Whether the process has a controlling terminal. A hang-up takes that away before it sends the signal.
bool has_terminal() {
  const int fd = ::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  return fd >= 0 && ::close(fd) == 0;
}

void on_signal(int number) {
  const int saved = errno;
  if (number == SIGHUP && outlives_terminal && !has_terminal()) {
    hung_up = true;
  } else {
    requested = true;
    ::eventfd_write(event, 1);
  }
  errno = saved;
}

void handle_stop_signals(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  // nohup asks, by ignoring the signal, that a hang-up should stop nothing.
  struct sigaction hang_up{};
  ::sigaction(SIGHUP, nullptr, &hang_up);
  sigset_t handled{};
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (number == SIGHUP && hang_up.sa_handler == SIG_IGN) continue;
    ::sigaction(number, &action, nullptr);
    ::sigaddset(&handled, number);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &handled, nullptr);  // A launcher's mask is inherited.
}

}  // namespace

void die_of_stop_signals_as_init() {
  if (::getpid() == 1) handle_stop_signals([](int number) { ::_exit(128 + number); });
}

void outlive_terminal() {
  outlives_terminal = has_terminal();
  // Under `stty tostop`, the first line logged in the background would suspend the process.
  std::signal(SIGTTOU, SIG_IGN);
}

bool terminal_has_gone() noexcept { return hung_up; }

void catch_stop_signals() {
  std::ignore = stop_descriptor();
  handle_stop_signals(on_signal);
}

bool stop_requested() noexcept { return requested; }

int stop_descriptor() {
  if (event < 0) event = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (event < 0) throw os::system_error("cannot make an eventfd for signals");
  return event;
}

int poll_until(std::span<pollfd> requests, os::Time deadline) {
  for (;;) {
    const timespec left = os::to_timespec(std::max(deadline - os::Clock::now(), os::Duration(0)));
    const int events = ::ppoll(requests.data(), requests.size(), &left, nullptr);
    if (events >= 0 || errno != EINTR) return events;
  }
}

bool sleep_until(os::Time time) {
  pollfd request{.fd = stop_descriptor(), .events = POLLIN};
  return !requested && (os::Clock::now() >= time || poll_until({&request, 1}, time) <= 0) && !requested;
}

StopRelay::StopRelay() {
  catch_stop_signals();
  // A signal handler must not request a stop itself, because that runs callbacks.
  thread_ = std::jthread([this](const std::stop_token& done) {
    const os::EventFd ending;
    const std::stop_callback wake(done, [&] { ending.set(); });
    std::array<pollfd, 2> requests{
        {{.fd = stop_descriptor(), .events = POLLIN}, {.fd = ending.fd(), .events = POLLIN}}};
    while (::poll(requests.data(), requests.size(), -1) < 0) continue;
    stop_.request_stop();
  });
}

}  // namespace reel::cli

#include "play/keyboard.hpp"

#include <cerrno>
#include <csignal>

#include <poll.h>
#include <unistd.h>

namespace reel::cli {
namespace {

constexpr tcflag_t line_editing = ICANON | ECHO;

bool is_foreground() { return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp(); }

}  // namespace

Keyboard::Keyboard(bool from_any_input)
    : is_terminal_(::isatty(STDIN_FILENO) != 0), is_open_(is_terminal_ || from_any_input) {
  // The job may be sent to the background between a check and a read, which must not suspend the play.
  if (is_terminal_) std::signal(SIGTTIN, SIG_IGN);
}

Keyboard::~Keyboard() {
  if (saved_ && is_foreground()) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
}

std::optional<char> Keyboard::read(os::Duration timeout) {
  std::optional<char> key = read_byte(timeout);
  if (key != escape) return key;
  key = read_byte(os::tick);
  if (key != '[' && key != 'O') return key.value_or(escape);
  // A sequence has numbers, and then one letter.
  for (key = '0'; key && *key < '@';) key = read_byte(os::tick);
  return key >= 'A' && key <= 'D' ? std::optional(static_cast<char>(*key - 'A' + up)) : std::nullopt;
}

std::optional<char> Keyboard::read_byte(os::Duration timeout) {
  const bool listens = is_open_ && (!is_terminal_ || take_terminal());
  pollfd input{.fd = listens ? STDIN_FILENO : -1, .events = POLLIN};
  const timespec patience = os::to_timespec(timeout);
  if (::ppoll(&input, 1, &patience, nullptr) <= 0) return std::nullopt;
  char key = 0;
  const ssize_t count = ::read(STDIN_FILENO, &key, 1);
  if (count == 1) return key;
  is_open_ = count < 0 && (errno == EINTR || errno == EAGAIN || (is_terminal_ && ::tcgetpgrp(STDIN_FILENO) > 0));
  return std::nullopt;
}

// Anew each time, because a shell sets its own modes when the job is suspended.
bool Keyboard::take_terminal() {
  termios modes{};
  if (!is_foreground() || ::tcgetattr(STDIN_FILENO, &modes) != 0) return false;
  if ((modes.c_lflag & line_editing) == 0) return true;
  if (!saved_) saved_ = modes;
  modes.c_lflag &= ~line_editing;
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  return ::tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
}

}  // namespace reel::cli

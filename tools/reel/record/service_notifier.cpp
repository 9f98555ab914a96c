#include "record/service_notifier.hpp"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "cli/console.hpp"
#include "os/error.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto status_interval = 1s;
/// After the drain come the summary, the log and the release of the memory budget.
constexpr auto time_to_exit = 10s;
/// systemd ignores a message of over 4 KiB, and escaping can make a text four times as long.
constexpr std::size_t status_bytes_max = 1000;

}  // namespace

ServiceNotifier::ServiceNotifier(const char* address) : address_(address != nullptr ? address : "") {
  if (address_.empty()) return;
  if (!(address_.starts_with('/') || address_.starts_with('@')) || address_.size() > sizeof(sockaddr_un::sun_path)) {
    warn("the address is not a Unix socket's absolute path or @name");
    return;
  }
  socket_ = os::Fd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket_) warn(std::generic_category().message(errno));
}

void ServiceNotifier::ready() { announce("READY=1\n"); }

void ServiceNotifier::stopping(os::Duration drain_timeout) {
  if (std::exchange(stopping_, true)) return;
  const auto needed = std::chrono::ceil<std::chrono::microseconds>(drain_timeout) + time_to_exit;
  announce(fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}\n", needed.count()));
  next_status_ = {};
}

void ServiceNotifier::progress(std::string_view status) {
  announce("");
  // A status could take the only room that a change of state is waiting for.
  if (!unsent_.empty() || os::Clock::now() < next_status_) return;
  // A newline, as from a topic's name, would begin another assignment.
  send(fmt::format("STATUS={}\n", os::printable(status.substr(0, status_bytes_max))));
  next_status_ = os::Clock::now() + status_interval;
}

void ServiceNotifier::ended(std::string_view status) {
  next_status_ = {};
  progress(status);
}

void ServiceNotifier::announce(std::string_view assignments) {
  unsent_ += assignments;
  if (!unsent_.empty() && send(unsent_)) unsent_.clear();
}

bool ServiceNotifier::send(std::string_view message) {
  if (!socket_) return false;
  sockaddr_un to{.sun_family = AF_UNIX};
  std::ranges::copy(address_, std::begin(to.sun_path));
  if (address_.starts_with('@')) to.sun_path[0] = '\0';
  // Exactly so long, since further NULs would be part of an abstract name.
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address_.size());
  // Not connected, so that it still reaches a manager that has made its socket anew.
  const auto* target = reinterpret_cast<const sockaddr*>(&to);
  if (::sendto(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL, target, size) >= 0) return true;
  if (errno != EAGAIN) warn(std::generic_category().message(errno));
  return false;
}

void ServiceNotifier::warn(std::string_view cause) {
  if (std::exchange(warned_, true)) return;
  log(LogLevel::warning, fmt::format("cannot notify the service manager at {}: {}; recording goes on, but correct or "
                                     "unset NOTIFY_SOCKET, or the manager may stop reel for not reporting",
                                     os::printable(address_), cause));
}

}  // namespace reel::cli

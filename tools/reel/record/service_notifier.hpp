#pragma once

#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "os/file/fd.hpp"

namespace reel::cli {

/// Tells a service manager how a run goes, in the protocol of sd_notify(3). It never waits, and a manager that cannot
/// be reached costs one warning. Use it from one thread.
class ServiceNotifier {
 public:
  /// `address` is NOTIFY_SOCKET's: a path, or `@` and an abstract name. With none, it does nothing.
  explicit ServiceNotifier(const char* address = nullptr);

  void ready();
  /// Also asks for the time that the drain may take. Only the first call counts.
  void stopping(os::Duration drain_timeout);
  /// Call it often: it passes on a line each second, and tries again what the manager had no room for.
  void progress(std::string_view status);
  /// The line that stays after the exit.
  void ended(std::string_view status);

 private:
  void announce(std::string_view assignments);
  bool send(std::string_view message);
  void warn(std::string_view cause);

  std::string address_;
  os::Fd socket_;
  std::string unsent_;  ///< Changes of state, which unlike a status must not be dropped.
  os::Time next_status_;
  bool stopping_ = false;
  bool warned_ = false;
};

}  // namespace reel::cli

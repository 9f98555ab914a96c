#pragma once

#include <sys/eventfd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"

namespace reel::os {

/// A descriptor that any thread can make readable.
class EventFd {
 public:
  EventFd() : fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_) throw system_error("cannot create an eventfd");
  }

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }
  void set() const noexcept { ::eventfd_write(fd(), 1); }
  void clear() const noexcept {
    eventfd_t count = 0;
    ::eventfd_read(fd(), &count);
  }

 private:
  Fd fd_;
};

}  // namespace reel::os

#pragma once

// A network of one's own, where multicast reaches neither a wire nor a robot. For benchmarks and tests.

#include <cerrno>
#include <cstring>
#include <string>

#include <fcntl.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/file/fd.hpp"

namespace reel::transport::lcm {

enum class MulticastRoute { loopback, none };

namespace detail {

inline bool write_text(const char* path, const std::string& text) {
  const os::Fd file = os::Fd::try_open(path, O_WRONLY);
  return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

inline bool unshare_network() {
  if (::unshare(CLONE_NEWNET) == 0) return true;
  const auto to_itself = [](unsigned id) { return std::to_string(id) + ' ' + std::to_string(id) + " 1"; };
  const std::string users = to_itself(::geteuid());
  const std::string groups = to_itself(::getegid());
  return ::unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && write_text("/proc/self/uid_map", users) &&
         write_text("/proc/self/setgroups", "deny") && write_text("/proc/self/gid_map", groups);
}

inline bool raise_loopback(MulticastRoute multicast) {
  const os::Fd control(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq link{};
  std::memcpy(link.ifr_name, "lo", sizeof "lo");
  link.ifr_flags = IFF_UP | IFF_MULTICAST;
  if (::ioctl(control.get(), SIOCSIFFLAGS, &link) != 0) return false;
  if (multicast == MulticastRoute::none) return true;
  const sockaddr_in groups{.sin_family = AF_INET, .sin_addr = {htonl(0xe0000000)}};
  const sockaddr_in mask{.sin_family = AF_INET, .sin_addr = {htonl(0xf0000000)}};
  rtentry route{.rt_flags = RTF_UP, .rt_dev = link.ifr_name};
  std::memcpy(&route.rt_dst, &groups, sizeof groups);
  std::memcpy(&route.rt_genmask, &mask, sizeof mask);
  return ::ioctl(control.get(), SIOCADDRT, &route) == 0;
}

}  // namespace detail

/// Moves this thread, and the threads and processes that it starts later, into a new network namespace that has only
/// `lo`. False if the system forbids it. Unless you are root, call it while the process has no other thread.
[[nodiscard]] inline bool enter_private_network(MulticastRoute multicast = MulticastRoute::loopback) {
  const auto enter = [multicast] { return detail::unshare_network() && detail::raise_loopback(multicast); };
  // A child tries first: AppArmor may grant the namespace and refuse its set-up, and there is no way back out.
  const pid_t scout = ::fork();
  if (scout == 0) ::_exit(enter() ? 0 : 1);
  int status = -1;
  return scout > 0 && TEMP_FAILURE_RETRY(::waitpid(scout, &status, 0)) == scout && status == 0 && enter();
}

}  // namespace reel::transport::lcm

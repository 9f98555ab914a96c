// Preloaded into a program, this shifts its wall clock, and no other, by as many seconds as the target of the symbolic
// link $STEPPED_CLOCK spells. Unlike libfaketime, it gets along with the sanitizers.

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include <sys/syscall.h>
#include <unistd.h>

extern "C" int clock_gettime(clockid_t clock_id, timespec* tp) noexcept {
  if (::syscall(SYS_clock_gettime, clock_id, tp) != 0) return -1;
  if (clock_id != CLOCK_REALTIME && clock_id != CLOCK_REALTIME_COARSE) return 0;
  const int saved = errno;
  const char* link = std::getenv("STEPPED_CLOCK");
  std::array<char, 32> seconds{};
  if (link != nullptr && ::syscall(SYS_readlinkat, 0, link, seconds.data(), seconds.size() - 1) > 0) {
    tp->tv_sec += std::strtol(seconds.data(), nullptr, 10);
  }
  errno = saved;
  return 0;
}

extern "C" time_t time(time_t* timer) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return timer != nullptr ? *timer = now.tv_sec : now.tv_sec;
}

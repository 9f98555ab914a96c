#pragma once

#include <cstdint>

#include <sys/random.h>

#include "os/error.hpp"

namespace reel::os {

/// A random even number from 2 to below 2^63, so that zero and the lowest bit are free to mean something else and
/// SQLite stores it unchanged. It comes from the kernel, so forked children differ.
inline std::uint64_t random_id() {
  constexpr unsigned insecure = 4;  // GRND_INSECURE, which glibc names only from 2.32.
  std::uint64_t id = 0;
  while (id == 0) {
    // Ids need no secrecy, and a robot's entropy pool may take minutes to fill. Kernels before 5.6 lack the flag.
    if (::getrandom(&id, sizeof id, insecure) < 0 && ::getrandom(&id, sizeof id, 0) < 0 && errno != EINTR) {
      throw system_error("cannot get a random id");
    }
    id = id >> 2U << 1U;
  }
  return id;
}

}  // namespace reel::os

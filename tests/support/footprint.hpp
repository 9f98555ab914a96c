#pragma once

// For the tests and for the soak benchmark.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>

#include <malloc.h>
#include <sys/types.h>

#include "bench/child.hpp"
#include "os/units.hpp"

// A sanitizer has an allocator of its own, of which mallinfo2() knows nothing.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace reel::bench {

/// What a process holds at one instant. All zero once it has exited.
struct Footprint {
  std::uint64_t private_bytes = 0;  ///< Resident, and neither shared memory nor of a file.
  std::uint64_t shared_bytes = 0;   ///< Resident shared memory, which is its publishers'.
  std::uint64_t descriptors = 0;
  std::uint64_t mappings = 0;
};

[[nodiscard]] inline Footprint footprint_of(pid_t process) {
  const std::filesystem::path folder = "/proc/" + std::to_string(process);
  const std::string status = text_of(folder / "status");
  const auto bytes = [&](std::string_view key) -> std::uint64_t {
    const std::size_t at = status.find(key);
    return at == std::string::npos ? 0 : std::stoull(status.substr(at + key.size())) * os::kib;
  };
  Footprint footprint{.private_bytes = bytes("\nRssAnon:"),
                      .shared_bytes = bytes("\nRssShmem:"),
                      .mappings = static_cast<std::uint64_t>(std::ranges::count(text_of(folder / "maps"), '\n'))};
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder / "fd", error), end; !error && entry != end;
       entry.increment(error)) {
    ++footprint.descriptors;
  }
  return footprint;
}

/// What this process has allocated and not freed. Unlike resident memory, it shows a leak of a few bytes.
[[nodiscard]] inline std::uint64_t heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
#else
  const struct mallinfo heap = ::mallinfo();  // Its counts wrap at 4 GiB.
  return std::uint64_t{static_cast<unsigned>(heap.uordblks)} + static_cast<unsigned>(heap.hblkhd);
#endif
}

}  // namespace reel::bench

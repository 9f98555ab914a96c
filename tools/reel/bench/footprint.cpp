#include "bench/footprint.hpp"

#include <algorithm>
#include <filesystem>
#include <string>

#include <malloc.h>

#include "bench/child.hpp"
#include "os/units.hpp"

// A sanitizer has an allocator of its own, of which mallinfo2() knows nothing.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace reel::bench {

Footprint footprint_of(pid_t process) {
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

std::uint64_t heap_bytes() {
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

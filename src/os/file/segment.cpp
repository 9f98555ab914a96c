#include "os/file/segment.hpp"

#include <algorithm>
#include <bit>

#include <fcntl.h>
#include <sys/mman.h>

#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::os {

Segment::~Segment() {
  for (const auto mapping : mappings_) ::munmap(mapping.data(), mapping.size());
}

void Segment::follow_growth() {
  const std::uint64_t size = file_size(fd());
  if (size > (mappings_.empty() ? 0 : mappings_.back().size())) {
    // Older mappings stay for the pointers into them. Mapping past the end keeps their number logarithmic.
    const std::size_t length = std::bit_ceil(std::max(size, mib));
    void* address = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
    if (address == MAP_FAILED) throw system_error("cannot map " + format_size(length) + " of shared memory");
    base_ = static_cast<std::byte*>(address);
    mappings_.emplace_back(base_, length);
  }
  size_ = size;
}

std::uint64_t kept_free(std::uint64_t total) noexcept { return std::min(total / 4, 64 * mib); }

bool reserve(int fd, std::uint64_t offset, std::uint64_t size) {
  // tmpfs undoes a whole call when a signal arrives, so one large call might never finish.
  constexpr std::uint64_t step = 4 * mib;
  for (std::uint64_t done = 0; done < size;) {
    const std::uint64_t part = std::min(step, size - done);
    if (::fallocate(fd, 0, static_cast<off_t>(offset + done), static_cast<off_t>(part)) == 0) {
      done += part;
    } else if (errno == ENOSPC || errno == ENOMEM || errno == EDQUOT || errno == EFBIG) {
      discard(fd, offset, done);
      return false;
    } else if (errno != EINTR) {
      throw system_error("cannot reserve shared memory (it must be on a file system like tmpfs)");
    }
  }
  return true;
}

void discard(int fd, std::uint64_t offset, std::uint64_t size) noexcept {
  ::fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(size));
}

}  // namespace reel::os

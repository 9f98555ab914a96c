#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "os/file/fd.hpp"

namespace reel::os {

/// What the file holds from `offset` on, up to `bytes_max`. Throws Error.
[[nodiscard]] inline std::string read_text(int fd, std::uint64_t offset = 0, std::uint64_t bytes_max = UINT64_MAX) {
  std::string text(std::min(std::max(file_size(fd), offset) - offset, bytes_max), '\0');
  text.resize(read_at(fd, std::as_writable_bytes(std::span(text)), offset));
  return text;
}

}  // namespace reel::os

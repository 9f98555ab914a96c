#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "os/file/fd.hpp"
#include "reel/bytes.hpp"

namespace reel::os {

/// Writes a new file from start to end, and keeps the disk busy meanwhile, so that little is left for the final sync.
/// Use from one thread at a time. Failures throw Error.
class OutputFile {
 public:
  /// Errors call it `shown_as`.
  OutputFile(const std::filesystem::path& path, const std::filesystem::path& shown_as);

  void write(ByteView bytes);
  /// Call it before the file is synced.
  void flush();
  [[nodiscard]] std::uint64_t size() const { return written_ + buffer_.size(); }

 private:
  void write_through(ByteView bytes);

  std::string name_;
  Fd fd_;
  Bytes buffer_;
  std::uint64_t written_ = 0;
};

}  // namespace reel::os

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "input/index/index.hpp"

namespace reel::input {

/// Where the rows of one stream's index are loaded from. It is plain data. Any thread may load, also in a forked child.
///
/// The process keeps the files open that were used last, for the next load: up to 256, a quarter of its limit of
/// descriptors, and 256 MiB. A file that reel has closed is not locked meanwhile, and one that it is writing is not
/// kept.
struct Shelf {
  /// Calls `visit` with the row of each entry, as OpenFile::load() gives it. Throws Error.
  void load(std::span<const Entry> entries, bool whole, const std::function<void(const Row&)>& visit) const;

  std::uint64_t owner = 0;  ///< Shelves share their open files if they share this.
  std::vector<std::filesystem::path> files;
  StreamReport stream;
};

/// Closes those that are not in use.
void close_files_of(std::uint64_t owner);

}  // namespace reel::input

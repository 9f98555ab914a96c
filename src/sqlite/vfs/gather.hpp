#pragma once

#include <filesystem>

#include "sqlite/vfs/shim_vfs.hpp"

namespace reel::sqlite {

/// Shims for the one connection that writes `database` under Storage::shared. They join SQLite's writes of single pages
/// into large aligned ones, which cost the kernel less than half as much, and start their write-back at once. Bytes are
/// held back only while no other connection can learn of them, and only where SQLite still makes a call that can report
/// their failure.
[[nodiscard]] ShimVfs::Wrap gather_writes(const std::filesystem::path& database);

}  // namespace reel::sqlite

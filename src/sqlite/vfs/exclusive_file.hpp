#pragma once

#include <cstdint>
#include <filesystem>

#include "sqlite/database.hpp"
#include "sqlite/vfs/shim_vfs.hpp"

namespace reel::sqlite {

/// Shims for the one connection to `database` under Storage::exclusive. Pages go to the device in large direct writes,
/// several at once, into room that was allocated ahead. Nobody else can look before the lock is given up, and SQLite
/// syncs before it counts a transaction as done, so that is when they are awaited.
[[nodiscard]] ShimVfs::Wrap write_exclusively(const std::filesystem::path& database);

/// The room that those shims have allocated and not yet used. 0 without them.
[[nodiscard]] std::uint64_t allocated_ahead(const Database& database);

}  // namespace reel::sqlite

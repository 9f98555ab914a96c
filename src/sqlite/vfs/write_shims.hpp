#pragma once

// The shims that a writing connection opens its files through.

#include <cstdint>
#include <filesystem>

#include "sqlite/database.hpp"
#include "sqlite/vfs/shim_vfs.hpp"

namespace reel::sqlite {

/// Shims for the one connection that writes `database` with a WAL. They join SQLite's writes of single pages
/// into large aligned ones, which cost the kernel less than half as much, and start their write-back at once. Bytes are
/// held back only while no other connection can learn of them, and only where SQLite still makes a call that can report
/// their failure.
[[nodiscard]] ShimVfs::Wrap gather_writes(const std::filesystem::path& database);

/// Shims for the one connection to `database` under an exclusive lock. Pages go to the device in large direct writes,
/// several at once, into room that was allocated ahead. Nobody else can look before the lock is given up, and SQLite
/// syncs before it counts a transaction as done, so that is when they are awaited.
[[nodiscard]] ShimVfs::Wrap write_exclusively(const std::filesystem::path& database);

/// The room that those shims have allocated and not yet used. 0 without them.
[[nodiscard]] std::uint64_t allocated_ahead(const Database& database);

/// Shims that make a commit which fails under an exclusive lock one that did not happen.
///
/// Such a commit ends by zeroing the journal's header and syncing that. If only this sync fails, SQLite reports a
/// failure but keeps the transaction, and would write the next journal under a header that may still be live on the
/// device. So the header is put back, which has SQLite roll back. If that fails too, the journal takes no more writes.
[[nodiscard]] ShimVfs::Wrap guard_commit_point();

}  // namespace reel::sqlite

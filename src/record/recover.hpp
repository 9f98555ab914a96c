#pragma once

#include <string>

#include "reel/recover.hpp"

namespace reel::record {

/// reel::recover(), writing through the SQLite VFS of that name; empty for the default one.
[[nodiscard]] Recovery recover(const std::filesystem::path& path, const RecoverOptions& options,
                               const std::string& vfs);

/// The same for a resolved `file` that the caller has just verified, so that it is claimed for no longer than its
/// repair.
[[nodiscard]] Recovery recover_verified(const std::filesystem::path& file);

/// Whether a recovery may have something to do, by the file's `ledger` alone.
[[nodiscard]] bool needs_recovery(const std::filesystem::path& file, const Report& ledger);

}  // namespace reel::record

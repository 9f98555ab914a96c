#pragma once

#include "sqlite/vfs/shim_vfs.hpp"

namespace reel::sqlite {

/// Shims that make a commit which fails under an exclusive lock one that did not happen.
///
/// Such a commit ends by zeroing the journal's header and syncing that. If only this sync fails, SQLite reports a
/// failure but keeps the transaction, and would write the next journal under a header that may still be live on the
/// device. So the header is put back, which has SQLite roll back. If that fails too, the journal takes no more writes.
[[nodiscard]] ShimVfs::Wrap guard_commit_point();

}  // namespace reel::sqlite

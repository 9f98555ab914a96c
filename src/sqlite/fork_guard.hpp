#pragma once

namespace reel::sqlite {

/// From now on a forked child can open connections of its own, whatever this process's threads were doing in SQLite,
/// and also to the files that this process has open. It must neither use nor close those that it inherits.
/// Throws Error in a child for which that could not be arranged. Thread-safe, and cheap after the first call.
void guard_sqlite_against_forks();

}  // namespace reel::sqlite

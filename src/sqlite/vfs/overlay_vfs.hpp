#pragma once

namespace reel::sqlite {

/// The name of a VFS that opens files only for reading, and keeps in memory what SQLite writes to them. Through it, a
/// reader rolls back a crashed transaction, or reads a WAL that has no index, and neither changes nor creates a file.
/// It has no shared memory, so the connection's first statement must be `PRAGMA locking_mode = EXCLUSIVE`; the lock
/// that it really takes is a reader's. Thread-safe.
[[nodiscard]] const char* overlay_vfs();

}  // namespace reel::sqlite

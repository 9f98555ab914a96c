#pragma once

// The tables of a recording. docs/format.md says what each column means.
//
// A stream can have any name outside `_streams`, `_reel_*` and `sqlite_*`. So no SQL on a recording may use SQLite's
// built-in tables (`pragma_*`, `json_each`), which a stream would hide, and a WITH clause needs a name under `_reel_`.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "reel/report.hpp"
#include "sqlite/database.hpp"
#include "store/format/stream_names.hpp"

namespace reel::store {

inline constexpr std::int64_t format_version = 1;

/// Smaller pages cost system calls; larger ones cost bytes, since each commit rewrites a few for every stream.
inline constexpr int page_bytes = 8192;

/// Stands for the stream of a loss that has none. Streams are numbered from 1.
inline constexpr std::int64_t unknown_stream = 0;

/// Creates the tables that every recording has, in an empty database or in one that dimos made.
void create_schema(const sqlite::Database& database);

/// From this many streams at once, it pays to create them by a way that makes SQLite read the whole schema again.
inline constexpr std::size_t bulk_streams_min = 32;

/// Creates the tables of `streams`, and lists in `_streams` those that dimos can decode. Call it in a transaction,
/// before any rows. If that is rolled back, follow with `PRAGMA writable_schema = RESET`.
void create_stream_tables(const sqlite::Database& database, std::span<const Stream* const> streams);

/// Adds what the tables of a stream lack to take our rows, whichever dimos or reel made them. Changes no row.
/// If that is rolled back, follow with `PRAGMA writable_schema = RESET`.
void complete_stream_tables(const sqlite::Database& database, const std::string& name);

/// The same for `_reel_set_aside`, which in a file of release 0.1.0 lacks `pose_checksum`.
void complete_set_aside_table(const sqlite::Database& database);
/// And for `_reel_streams`, which there lacks the sizes of messages.
void complete_streams_table(const sqlite::Database& database);
/// Whether one of those two adds the column, so that a sound file may lack it.
[[nodiscard]] bool is_late_column(std::string_view table, std::string_view column);

/// Sizes the connection's cache for working on so many streams in turn, and for `other_bytes`. It grows only by use.
void fit_cache(const sqlite::Database& database, std::size_t streams, std::uint64_t other_bytes);

/// Drops whatever there is of a stream's tables, and its row in `_streams`.
void drop_stream_tables(const sqlite::Database& database, const std::string& name);

/// Counts the rows of a stream whose id is above `after` and below `before`, each as one message.
[[nodiscard]] StreamReport scan_rows(const sqlite::Database& database, const std::string& name, std::int64_t after,
                                     std::int64_t before = INT64_MAX);

}  // namespace reel::store

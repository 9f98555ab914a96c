#pragma once

// Messages in `_reel_set_aside`, and their way back into their stream. Failures throw Error.

#include <functional>
#include <span>
#include <string_view>

#include "store/read/file_view.hpp"
#include "store/write/writer.hpp"

namespace reel::store {

/// Calls `visit` with each message of `stream` that is set aside for `cause`, in arrival order. The payload is the
/// unencoded message, and lasts only for the call.
void read_set_aside(const sqlite::Database& database, const StoredStream& stream, std::string_view cause,
                    const std::function<void(const NewRow&)>& visit);

[[nodiscard]] std::uint64_t count_set_aside(const sqlite::Database& database, const StoredStream& stream,
                                            std::string_view cause);

/// The stored payload of the row of `stream` that arrived nearest to the first of those messages, in the same run if
/// that has one. Empty if there is none.
[[nodiscard]] Bytes neighbour_payload(const sqlite::Database& database, const StoredStream& stream,
                                      std::string_view cause);

/// Whether restoring those messages would renumber rows that dimos's embeddings refer to.
[[nodiscard]] bool is_pinned(const sqlite::Database& database, const StoredStream& stream, std::string_view cause);

/// Replaces set-aside messages of `stream` by `rows`, which are in arrival order, and mends the ledger. Later rows get
/// higher ids, so that ids keep the arrival order. A row with a `set_aside_cause` only changes its message's cause and
/// reason. Belongs inside a write transaction.
void restore_rows(const sqlite::Database& database, const StoredStream& stream, std::span<const NewRow> rows);

}  // namespace reel::store

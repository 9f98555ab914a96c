#pragma once

// The ledger's entries for a run and for a stream. Each call belongs inside a write transaction.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "reel/report.hpp"
#include "sqlite/database.hpp"
#include "store/format/stream_names.hpp"
#include "store/write/existing_file.hpp"

namespace reel::store {

/// SQL that is true for a row of `_reel_runs` whose run was asked to stop and accounted for all that it had accepted,
/// as one does also at a drain timeout. Any other run ended early, and what was published after it is a loss.
inline constexpr const char* stopped_on_purpose =
    "((state = 'closed' AND error_code = '') OR (state = 'failed' AND error_code = 'drain_timeout'))";

/// If the last run ended early, enters that as a loss of unknown size.
void mark_early_end(const sqlite::Database& database);

/// Enters a new run and returns its id. Creates the ledger if there is none, and marks a run that ended early.
std::int64_t start_run(const sqlite::Database& database, std::uint64_t first_arrival, bool loss_exact,
                       std::optional<double> start_ts = {});

void add_event(const sqlite::Database& database, std::int64_t run, const RunEvent& event);
/// Enters `event` after the last message of the last run, whatever its own `arrival`.
void add_last_event(const sqlite::Database& database, const RunEvent& event);

/// The event that ends a part which is followed by the file `next`.
[[nodiscard]] RunEvent split_event(const std::filesystem::path& next, std::uint64_t arrival);
/// Whether the last run ends with one. This alone needs no write transaction.
[[nodiscard]] bool ends_in_split(const sqlite::Database& database);

struct StreamEntry {
  std::int64_t id = 0;
  std::int64_t last_id = 0;  ///< Of the last row that the entry counts.
};

/// Adds what `run` says of `stream` to its entry `id`.
void describe_stream(const sqlite::Database& database, std::int64_t run, std::int64_t id, const Stream& stream);

/// Readies the tables and the entries of `streams` for the first rows of `run`: creates, continues or replaces them.
[[nodiscard]] std::vector<StreamEntry> open_streams(const sqlite::Database& database, std::int64_t run,
                                                    std::span<const Stream* const> streams,
                                                    const ExistingFile& previous);

}  // namespace reel::store

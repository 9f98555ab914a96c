#pragma once

// The table `_reel_notes`, which holds each run's keys and values. A file without any lacks it.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "sqlite/database.hpp"

namespace reel::store {

using Notes = std::map<std::string, std::string>;

/// The notes that tie parts together: an id that they share, and each one's number from 1.
inline constexpr const char* recording_note = "recording";
inline constexpr const char* part_note = "part";

void add_notes(const sqlite::Database& database, std::int64_t run, const Notes& notes);
/// Of all runs, where a later one's replace an earlier one's, or of `run` alone.
[[nodiscard]] Notes read_notes(const sqlite::Database& database, std::optional<std::int64_t> run = {});
/// Those of any SQLite database at the resolved path `file`, which it leaves unchanged. Unset if that cannot be read.
[[nodiscard]] std::optional<Notes> notes_of(const std::filesystem::path& file);
/// 0 if they have none.
[[nodiscard]] std::uint64_t part_number(const Notes& notes);

}  // namespace reel::store

#pragma once

// The files beside a database: `-wal`, `-shm` and `-journal`. Failures throw Error.

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace reel::sqlite {

inline constexpr std::array<std::string_view, 3> sidecar_suffixes{"-wal", "-journal", "-shm"};

[[nodiscard]] std::filesystem::path sidecar(const std::filesystem::path& file, std::string_view suffix);
/// Whether anything has that name.
[[nodiscard]] bool is_present(const std::filesystem::path& path);
/// 0 if there is no such file.
[[nodiscard]] std::uint64_t size_of(const std::filesystem::path& file);
/// Whether its `-journal` holds a transaction that SQLite must roll back before the database can be read. Between
/// transactions under an exclusive lock the journal stays, with a header of zeros, and is not hot.
[[nodiscard]] bool has_hot_journal(const std::filesystem::path& file);
/// Whether a sidecar may hold something that the database itself lacks.
[[nodiscard]] bool has_pending_sidecar(const std::filesystem::path& file);
/// Whether it has no bytes and no pending sidecar, as `mktemp` leaves a file.
[[nodiscard]] bool is_empty_file(const std::filesystem::path& file);

/// False if nothing has that name.
bool remove_if_present(const std::filesystem::path& path);

}  // namespace reel::sqlite

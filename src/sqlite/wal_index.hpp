#pragma once

// The index of a WAL, which is the `-shm` file, as SQLite's "WAL-mode File Format" describes it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "sqlite/database.hpp"

namespace reel::sqlite {

/// The first words of the index of `database`, which has read from its WAL. Null if they cannot be mapped, or if the
/// index has a version whose layout we do not know.
[[nodiscard]] volatile std::uint32_t* map_wal_index(const Database& database);

/// Both copies of the index's header.
struct WalIndexHeader {
  using Salt = std::array<std::uint32_t, 2>;

  /// False while a writer is between the two copies.
  [[nodiscard]] bool is_consistent() const { return std::equal(words.begin(), words.begin() + 12, words.begin() + 12); }
  [[nodiscard]] std::uint32_t frames() const { return words[4]; }
  [[nodiscard]] Salt salt() const { return {words[8], words[9]}; }
  bool operator==(const WalIndexHeader&) const = default;

  std::array<std::uint32_t, 24> words{};
};

/// Where map_wal_index() gives nothing, the header has no frames.
[[nodiscard]] WalIndexHeader read_wal_index(const Database& database);

/// While it lives, no checkpoint copies the WAL beyond `frame`. SQLite has no call to bound a checkpoint, but never
/// passes a reader, so this takes a reader's place in the index. It reads no row. If it cannot get a place, or
/// does not know the index's version, it has no effect.
class ReadMark {
 public:
  ReadMark(const std::filesystem::path& file, std::uint32_t frame);
  ~ReadMark();

 private:
  [[nodiscard]] bool lock(int place, int flags) const;

  std::optional<Database> database_;
  int place_ = 0;
};

}  // namespace reel::sqlite

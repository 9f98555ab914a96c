#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "sqlite/database.hpp"

namespace reel::sqlite {

/// While it lives, no checkpoint copies the WAL beyond `frame`. SQLite has no call to bound a checkpoint, but never
/// passes a reader, so this takes a reader's place in the WAL's index, by the protocol in SQLite's "WAL-mode File
/// Format". It reads no row. If it cannot get a place, it has no effect.
class ReadMark {
 public:
  ReadMark(const std::filesystem::path& file, std::uint32_t frame);
  ReadMark(const ReadMark&) = delete;
  ReadMark& operator=(const ReadMark&) = delete;
  ~ReadMark();

 private:
  [[nodiscard]] bool lock(int place, int flags) const;

  std::optional<Database> database_;
  int place_ = 0;
};

}  // namespace reel::sqlite

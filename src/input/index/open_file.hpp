#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>

#include "input/index/index.hpp"

namespace reel::input {

/// One file of an input, from which rows are loaded in any order. Use from one thread at a time. Calls throw Error.
class OpenFile {
 public:
  [[nodiscard]] static std::unique_ptr<OpenFile> open(const std::filesystem::path& file);
  virtual ~OpenFile() = default;

  /// The row, until the next call. Nothing if the file no longer has it there. Unless `whole`, it may have only its
  /// codec, its payload and whether that is damaged. `stream` stays the same until rest().
  [[nodiscard]] virtual std::optional<Row> load(const StreamReport& stream, const Entry& entry, bool whole) = 0;
  /// Lets go of the row and of any lock. False if the file should not stay open even so.
  [[nodiscard]] virtual bool rest() = 0;
  /// False once another program has opened a file that this reads without keeping in step with it.
  [[nodiscard]] virtual bool is_current() const { return true; }
  /// About how much memory it keeps.
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;
};

}  // namespace reel::input

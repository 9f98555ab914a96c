#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "formats/mcap/definitions.hpp"
#include "formats/mcap/format.hpp"
#include "formats/mcap/source.hpp"

namespace reel::formats::mcap {

/// What precedes a chunk's records.
struct ChunkHead {
  /// Nothing unless `record`, which starts at the opcode, has all of a head that agrees with itself.
  [[nodiscard]] static std::optional<ChunkHead> of(ByteView record);
  static constexpr std::size_t bytes_max = head_bytes + 40 + 32;

  TimeRange times;
  std::uint64_t size = 0;  ///< Of its records, decompressed.
  std::uint32_t crc = 0;
  std::string compression;
  std::uint64_t stored_at = 0;  ///< From the opcode.
  std::uint64_t stored_size = 0;
};

struct Record {
  Op op = Op::none;
  std::uint64_t offset = 0;  ///< Of its opcode.
  std::uint64_t end = 0;
  bool cut = false;       ///< It claims more than there is, so `end` is only where it stops.
  bool doubtful = false;  ///< The damage that follows it may have begun inside it.

  [[nodiscard]] std::uint64_t body_bytes() const noexcept { return end - offset - head_bytes; }
};

/// Splits a stretch into records, and finds the next one after damage. What lies between two records is damaged.
/// Only a chunk is given when it is cut or doubtful, since part of it may still be sound.
class Splitter {
 public:
  /// It borrows `source`, and `known`, whose channels tell a message from noise.
  Splitter(Source& source, std::uint64_t start, std::uint64_t end, const Definitions& known, std::stop_token stop = {});

  /// Nothing at the end, and after a stop request.
  [[nodiscard]] std::optional<Record> next();

 private:
  [[nodiscard]] std::optional<Record> look(std::uint64_t offset);
  [[nodiscard]] bool is_convincing(const Record& record);
  [[nodiscard]] std::optional<Record> search(std::uint64_t from, std::uint64_t to, bool only_chunks);
  [[nodiscard]] bool may_reach_back(std::uint64_t damage);

  Source& source_;
  std::uint64_t end_;
  const Definitions& known_;
  std::stop_token stop_;
  std::optional<Record> ahead_;
};

}  // namespace reel::formats::mcap

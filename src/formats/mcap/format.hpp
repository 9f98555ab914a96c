// What the reader and the writer share of MCAP (https://mcap.dev/spec), and the reader's limits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/bytes.hpp"

namespace reel::formats::mcap {

/// Of a chunk, both as stored and decompressed, and of a message outside chunks.
inline constexpr std::uint64_t chunk_bytes_max = os::gib;
/// Of the chunks that overlap in time, which ordering by time holds at once.
inline constexpr std::uint64_t open_bytes_max = 512 * os::mib;
inline constexpr std::size_t chunks_max = std::size_t{1} << 22U;
/// Of one schema, channel, metadata record or message index.
inline constexpr std::uint64_t record_bytes_max = 64 * os::mib;
/// Of all schemas, channels and metadata in memory.
inline constexpr std::uint64_t definition_bytes_max = 256 * os::mib;
/// Damaged places that are named one by one.
inline constexpr std::size_t damage_max = 1000;

inline constexpr std::string_view magic = "\x89MCAP0\r\n";
/// How the header's `library` starts in reel's own files.
inline constexpr std::string_view own_library = "reel ";
/// The metadata record in which reel sums up what the messages lack. Its others have this name and a dot in front.
inline constexpr std::string_view ledger_record = "reel";
/// rosbag2's keys in a channel's metadata.
inline constexpr const char* qos_key = "offered_qos_profiles";
inline constexpr const char* type_hash_key = "topic_type_hash";
/// reel's key there for Description::bare_channel.
inline constexpr const char* bare_key = "reel.bare_channel";

/// A record's opcode and length.
inline constexpr std::size_t head_bytes = 9;
/// A message's channel, sequence number and times.
inline constexpr std::size_t message_fields_bytes = 22;
/// The footer record and the magic after it.
inline constexpr std::size_t tail_bytes = head_bytes + 20 + magic.size();

enum class Op : std::uint8_t {
  none = 0x00,  ///< No record has it.
  header = 0x01,
  footer = 0x02,
  schema = 0x03,
  channel = 0x04,
  message = 0x05,
  chunk = 0x06,
  message_index = 0x07,
  chunk_index = 0x08,
  attachment = 0x09,
  attachment_index = 0x0a,
  statistics = 0x0b,
  metadata = 0x0c,
  metadata_index = 0x0d,
  summary_offset = 0x0e,
  data_end = 0x0f,
};

using Properties = std::map<std::string, std::string>;
/// Metadata records, each with its name.
using Metadata = std::vector<std::pair<std::string, Properties>>;

/// Continues `crc` over `bytes`.
[[nodiscard]] std::uint32_t crc32(ByteView bytes, std::uint32_t crc = 0) noexcept;
/// The CRC of two stretches in a row, from that of each.
[[nodiscard]] std::uint32_t join_crcs(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes) noexcept;

/// Takes little-endian fields off a record. Past its end it gives zeros, and is no longer ok().
class FieldReader {
 public:
  explicit FieldReader(ByteView bytes) noexcept : rest_(bytes) {}

  [[nodiscard]] bool ok() const noexcept { return ok_; }
  [[nodiscard]] bool empty() const noexcept { return rest_.empty(); }

  Op op() noexcept { return static_cast<Op>(number<std::uint8_t>()); }
  std::uint16_t u16() noexcept { return number<std::uint16_t>(); }
  std::uint32_t u32() noexcept { return number<std::uint32_t>(); }
  std::uint64_t u64() noexcept { return number<std::uint64_t>(); }
  /// Signed, as rosbag2 takes it.
  std::int64_t time() noexcept { return number<std::int64_t>(); }
  ByteView sized() noexcept { return take(u32()); }
  std::string_view string() noexcept { return os::text_of(sized()); }

  ByteView take(std::size_t size) noexcept {
    ok_ = ok_ && size <= rest_.size();
    const ByteView taken = ok_ ? rest_.first(size) : ByteView();
    rest_ = ok_ ? rest_.subspan(size) : ByteView();
    return taken;
  }

 private:
  /// Every host that reel runs on is little-endian.
  template <typename Number>
  Number number() noexcept {
    Number value = 0;
    if (const ByteView bytes = take(sizeof value); !bytes.empty()) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  ByteView rest_;
  bool ok_ = true;
};

/// The earliest and the latest of some log times.
struct TimeRange {
  std::int64_t first = INT64_MAX;
  std::int64_t last = INT64_MIN;

  [[nodiscard]] bool empty() const noexcept { return first > last; }
  void add(std::int64_t time) noexcept {
    first = std::min(first, time);
    last = std::max(last, time);
  }
};

}  // namespace reel::formats::mcap

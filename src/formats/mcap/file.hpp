// An open MCAP file, and the steps that learn about it: its summary, a survey of its records, and loading its blocks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/log.hpp"
#include "formats/mcap/decompressor.hpp"
#include "formats/mcap/definitions.hpp"
#include "formats/mcap/source.hpp"
#include "formats/mcap/splitter.hpp"
#include "os/file/fd.hpp"

namespace reel::formats::mcap {

/// What is read at once: a chunk, or a run of the messages that lie outside chunks.
struct Block {
  std::uint64_t offset = 0;
  std::uint64_t end = 0;
  TimeRange times;
  std::uint32_t memory = 0;  ///< What its records take.
  std::uint32_t crc = 0;     ///< Of its bytes in the file, once it is loaded, if the file has a CRC of all its data.
  bool is_chunk = false;
  bool doubtful = false;  ///< As for a Record.
  bool is_last = false;   ///< The file breaks off in it or after it.
};

struct Plan {
  std::vector<Block> blocks;  ///< In the file's order.
  /// Their indexes by their first times. Empty if they are to be read in the file's order.
  std::vector<std::uint32_t> by_time;
  std::uint64_t data_end = 0;  ///< Where the bytes end that `data_crc` covers.
  std::uint32_t data_crc = 0;  ///< 0 if there is none, or it has been checked.
};

struct File {
  /// Throws Error unless it is MCAP.
  explicit File(const std::filesystem::path& path);

  [[nodiscard]] Source source() const { return {fd, size}; }
  [[nodiscard]] std::uint32_t crc_of(std::uint64_t start, std::uint64_t end, std::uint32_t crc = 0) const;
  /// Enters damage, once for each `place`. Without `times` it may have cost messages of any time.
  void note(std::uint64_t place, std::string text, TimeRange times = {});
  void note_skipped(std::uint64_t start, std::uint64_t end, TimeRange times);

  std::string name;  ///< Fit for a message.
  os::Fd fd;
  std::uint64_t size = 0;
  bool has_start = false;  ///< Whether the magic is there.
  bool has_end = false;
  bool is_own = false;  ///< reel wrote it, in the order of arrival.
  /// Where the summary starts if that is sound, and else the size.
  std::uint64_t data_limit = 0;
  std::optional<std::uint64_t> promised;  ///< How many messages the statistics count.
  bool summary_unchecked = false;         ///< Its CRC is left to the survey.
  bool summary_damaged = false;
  Definitions definitions;
  Log::Contents contents;
  std::set<std::uint64_t> noted;
};

/// Whether the summary has told all that a log must know when it is opened.
[[nodiscard]] bool read_summary(File& file);
[[nodiscard]] bool summary_matches_crc(const File& file);
void note_attachments(File& file, std::uint64_t count);

/// Finds the blocks and their order. Until the definitions are published it reads every message, and counts them;
/// after that it takes the message indexes for them. After a stop request the result is incomplete.
[[nodiscard]] Plan survey(File& file, const std::stop_token& stop);

/// A block's sound messages.
struct Loaded {
  struct Message {
    std::int64_t time = 0;
    std::uint32_t offset = 0;  ///< Of its record's body, in `records`.
    std::uint32_t size = 0;    ///< Of that body.
  };

  Buffer buffer;
  ByteView records;
  std::optional<std::uint64_t> start;  ///< Where the records lie in the file. Nothing if they were compressed.
  std::uint64_t block = 0;             ///< Its offset.
  std::vector<Message> messages;       ///< Their channels have places.
};

class BlockLoader {
 public:
  explicit BlockLoader(File& file) : file_(file) {}

  /// Notes the damage that it meets. The result says why reel cannot read such a chunk at all, and is else empty.
  std::string load(Block& block, Loaded& into, bool wants_crc = false);

 private:
  struct Checked {
    ByteView records;
    bool is_torn = false;
    bool is_verified = false;
  };

  [[nodiscard]] std::optional<Checked> check(const Block& block, const ChunkHead& head, ByteView stored, Buffer& out);
  void split(const Block& block, const Checked& checked, std::optional<std::uint64_t> start, Loaded& into);
  void drop_orphans(const Block& block, Loaded& loaded);

  File& file_;
  Decompressor decompressor_;
  Buffer stored_;
};

}  // namespace reel::formats::mcap

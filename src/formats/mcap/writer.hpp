#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/mcap/format.hpp"
#include "os/file/output_file.hpp"
#include "reel/envelope.hpp"

struct ZSTD_CCtx_s;

namespace reel::formats {

/// Writes MCAP (https://mcap.dev/spec) with zstd chunks, message indexes, a summary and all CRCs. Each chunk is
/// compressed and written on another thread while the next fills. Use from one thread at a time. Failures throw Error.
class McapWriter {
 public:
  /// `file` must outlive it. `version` is reel's.
  McapWriter(os::OutputFile& file, std::string_view profile, std::string_view version);

  /// Ids start at 1; a channel without a schema has 0.
  [[nodiscard]] std::uint16_t add_schema(std::string_view name, std::string_view encoding, std::string_view text);
  [[nodiscard]] std::uint16_t add_channel(std::uint16_t schema, std::string_view topic, std::string_view encoding,
                                          const mcap::Properties& metadata);
  /// `append` adds the message to the bytes that it is given.
  void add_message(std::uint16_t channel, const Envelope& envelope, const std::function<void(Bytes&)>& append);
  [[nodiscard]] std::uint64_t messages_of(std::uint16_t channel) const { return counts_[channel - 1U]; }
  void finish(const mcap::Metadata& metadata);

 private:
  struct Chunk {
    Bytes records;
    std::map<std::uint16_t, Bytes> indexes;  ///< By channel: the time and the offset of each message.
    std::uint64_t start_time = UINT64_MAX;
    std::uint64_t end_time = 0;
  };

  void send_chunk();
  void write_chunk();
  void write(ByteView bytes);
  [[nodiscard]] Bytes statistics(std::size_t metadata_count) const;

  os::OutputFile& file_;
  Bytes schemas_;
  Bytes channels_;
  std::uint16_t schema_count_ = 0;
  std::vector<std::uint64_t> counts_;  ///< Of messages, by channel.
  std::uint32_t chunk_count_ = 0;
  std::uint64_t start_time_ = UINT64_MAX;
  std::uint64_t end_time_ = 0;
  Chunk filling_;

  // These and `file_` are the other thread's until `writing_` is ready.
  Chunk leaving_;
  std::uint32_t crc_ = 0;  ///< Of the section so far.
  Bytes compressed_;
  Bytes chunk_indexes_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::future<void> writing_;  // Last, so that it is joined first.
};

}  // namespace reel::formats

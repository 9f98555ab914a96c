#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "os/file/output_file.hpp"

struct ZSTD_CCtx_s;

namespace reel::formats {

/// Writes MCAP (https://mcap.dev/spec) with zstd chunks, message indexes and a summary. Each chunk is compressed and
/// written on another thread while the next fills. Use from one thread at a time. Failures throw Error.
class McapWriter {
 public:
  using Properties = std::map<std::string, std::string>;

  /// `file` must outlive it.
  McapWriter(os::OutputFile& file, std::string_view profile, std::string_view library);

  /// Ids start at 1; a channel without a schema has 0.
  [[nodiscard]] std::uint16_t add_schema(std::string_view name, std::string_view encoding, std::string_view text);
  [[nodiscard]] std::uint16_t add_channel(std::uint16_t schema, std::string_view topic, std::string_view encoding,
                                          const Properties& metadata);
  /// `append` adds the message to the bytes that it is given. Times are Unix nanoseconds.
  void add_message(std::uint16_t channel, std::uint64_t log_time, std::uint64_t publish_time,
                   const std::function<void(Bytes&)>& append);
  /// Ends the file, with one metadata record.
  void finish(std::string_view metadata_name, const Properties& metadata);

 private:
  struct Chunk {
    Bytes records;
    std::map<std::uint16_t, Bytes> indexes;  ///< By channel: the time and the offset of each message.
    std::uint64_t start_time = UINT64_MAX;
    std::uint64_t end_time = 0;
  };

  void send_chunk();
  void write_chunk();
  [[nodiscard]] Bytes statistics() const;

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
  Bytes compressed_;
  Bytes chunk_indexes_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::future<void> writing_;  // Last, so that it is joined first.
};

}  // namespace reel::formats

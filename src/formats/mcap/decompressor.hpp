#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "formats/mcap/source.hpp"

struct ZSTD_DCtx_s;
struct LZ4F_dctx_s;

namespace reel::formats::mcap {

/// Decompresses chunks. Use from one thread at a time.
class Decompressor {
 public:
  enum class End {
    whole,
    early,   ///< The input stops within a frame. The output is all that precedes that.
    broken,  ///< Nothing of the output can be trusted.
  };
  struct Result {
    ByteView records;
    End end = End::broken;
  };

  [[nodiscard]] static bool knows(std::string_view compression) {
    return compression == "zstd" || compression == "lz4";
  }

  /// More than `limit` bytes of output count as broken. `out` grows with the output, not with the limit.
  [[nodiscard]] Result run(std::string_view compression, ByteView stored, std::size_t limit, Buffer& out);

 private:
  struct Step {
    std::size_t read = 0;
    std::size_t written = 0;
    End end = End::broken;
  };
  struct Free {
    void operator()(ZSTD_DCtx_s* context) const noexcept;
    void operator()(LZ4F_dctx_s* context) const noexcept;
  };

  void reset(bool is_zstd);
  [[nodiscard]] Step step_zstd(ByteView in, std::span<std::byte> out);
  [[nodiscard]] Step step_lz4(ByteView in, std::span<std::byte> out);

  std::unique_ptr<ZSTD_DCtx_s, Free> zstd_;
  std::unique_ptr<LZ4F_dctx_s, Free> lz4_;
};

}  // namespace reel::formats::mcap

// `zstd+lcm`, `zstd+cdr` and `zstd+raw`: the message in one zstd frame.

#include "codec/zstd.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include <fmt/format.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "codec/registry.hpp"
#include "codec/scratch.hpp"
#include "os/copy.hpp"
#include "reel/error.hpp"

namespace reel::codec {
namespace {

// From RFC 8878.
constexpr std::uint16_t frame_flags = 0x3880;  // The content's size follows in four bytes, and the window is one block.
constexpr std::size_t header_bytes = 10;
constexpr std::size_t block_header_bytes = 3;
constexpr std::size_t block_bytes_max = ZSTD_BLOCKSIZE_MAX;

[[noreturn]] void fail_damaged(std::string_view problem) { refuse_payload("whole zstd frame", problem); }

template <typename Context, Context* (*Create)(), std::size_t (*Free)(Context*)>
Context* context() {
  thread_local std::unique_ptr<Context, decltype(Free)> own(nullptr, Free);
  if (!own) own.reset(Create());
  if (!own) throw std::bad_alloc();
  return own.get();
}

class ZstdCodec final : public BuiltIn {
 public:
  using BuiltIn::BuiltIn;

  [[nodiscard]] std::optional<std::size_t> plain_size(ByteView message, Effort effort) const noexcept override {
    if (effort != Effort::none || message.empty() || message.size() > decoded_bytes_max) return std::nullopt;
    const std::size_t blocks = (message.size() + block_bytes_max - 1) / block_bytes_max;
    return header_bytes + blocks * block_header_bytes + message.size();
  }

  void write_plain(ByteView message, std::span<std::byte> out) const noexcept override {
    std::byte* next = os::put_little_endian(out.data(), ZSTD_MAGICNUMBER, 4);
    next = os::put_little_endian(os::put_little_endian(next, frame_flags, 2), message.size(), 4);
    while (!message.empty()) {
      const ByteView block = message.first(std::min(message.size(), block_bytes_max));
      message = message.subspan(block.size());
      const std::size_t is_last = message.empty() ? 1 : 0;
      next = os::copy(block, os::put_little_endian(next, block.size() << 3U | is_last, block_header_bytes));
    }
  }

  [[nodiscard]] Bytes compress(const msg::MessageType& /*type*/, ByteView message, Effort effort) const override {
    require_compressible(message);
    const Scratch scratch(ZSTD_compressBound(message.size()));
    const auto room = scratch.bytes();
    const Search search = effort == Effort::usual ? Search::usual : Search::hasty;
    return {room.data(), room.data() + write_zstd(message, room, search).value()};
  }

  [[nodiscard]] std::size_t decoded_size(ByteView stored) const override { return zstd_size(stored).value_or(0); }

  [[nodiscard]] Bytes decode(ByteView stored) const override {
    const std::optional<std::size_t> size = zstd_size(stored);
    if (!size) fail_damaged("it states no believable size");
    Bytes message(*size);
    read_zstd(stored, message);
    return message;
  }
};

}  // namespace

std::optional<std::size_t> write_zstd(ByteView content, std::span<std::byte> room, Search search) {
  ZSTD_CCtx* const compressor = context<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx>();
  ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, search == Search::hasty ? -20 : 1);
  if (search == Search::narrow) {
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, 6);
  }
  const std::size_t size = ZSTD_compress2(compressor, room.data(), room.size(), content.data(), content.size());
  if (ZSTD_isError(size) == 0) return size;
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
  throw Error(Errc::codec_failed, fmt::format("zstd failed ({}); free some memory", ZSTD_getErrorName(size)));
}

std::optional<std::size_t> zstd_size(ByteView frame) noexcept {
  constexpr std::size_t ratio_max = block_bytes_max / 4;  // A block that repeats one byte takes four.
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());  // Its errors are huge.
  return size <= std::min(decoded_bytes_max, frame.size() * ratio_max) ? std::optional(size) : std::nullopt;
}

void read_zstd(ByteView frame, std::span<std::byte> content) {
  if (ZSTD_findFrameCompressedSize(frame.data(), frame.size()) != frame.size())
    fail_damaged("it is cut short, or bytes follow its end");
  const std::size_t size = ZSTD_decompressDCtx(context<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx>(), content.data(),
                                               content.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) fail_damaged(ZSTD_getErrorName(size));
  if (size != content.size()) fail_damaged("it holds too little");
}

std::shared_ptr<const BuiltIn> make_zstd(const Traits& traits) { return std::make_shared<ZstdCodec>(traits); }

}  // namespace reel::codec

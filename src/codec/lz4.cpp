// `lz4+lcm`, `lz4+cdr` and `lz4+raw`: the message in one LZ4 frame.

#include "codec/lz4.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include <fmt/format.h>
#include <lz4frame.h>
#include <xxhash.h>

#include "codec/registry.hpp"
#include "codec/scratch.hpp"
#include "os/copy.hpp"
#include "reel/error.hpp"

namespace reel::codec {
namespace {

// From the "LZ4 Frame Format Description".
constexpr std::uint32_t frame_magic = 0x184d2204;
constexpr std::uint8_t frame_flags = 0x68;  // Version 1, independent blocks, and the content's size follows.
constexpr std::byte has_size_flag{0x08};
constexpr std::size_t header_bytes = 15;
constexpr std::size_t block_bytes_max = std::size_t{4} << 20;
constexpr std::uint32_t uncompressed_block = 0x8000'0000;

using Decoder = std::unique_ptr<LZ4F_dctx, LZ4F_errorCode_t (*)(LZ4F_dctx*)>;

Decoder make_decoder() {
  LZ4F_dctx* made = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  return {made, LZ4F_freeDecompressionContext};
}

[[noreturn]] void fail_damaged(std::string_view problem) { refuse_payload("whole LZ4 frame", problem); }

class Lz4Codec final : public BuiltIn {
 public:
  using BuiltIn::BuiltIn;

  /// Without effort, the frame is the one that the library makes of noise.
  [[nodiscard]] std::optional<std::size_t> plain_size(ByteView message, Effort effort) const noexcept override {
    if (effort != Effort::none || message.empty() || message.size() > decoded_bytes_max) return std::nullopt;
    const std::size_t blocks = (message.size() + block_bytes_max - 1) / block_bytes_max;
    return header_bytes + message.size() + (blocks + 1) * sizeof(std::uint32_t);
  }

  void write_plain(ByteView message, std::span<std::byte> out) const noexcept override {
    // The smallest class of block that holds it, from 4 for 64 KiB to 7 for 4 MiB. A decoder allocates that much.
    std::uint64_t block_class = LZ4F_max64KB;
    while (block_class < LZ4F_max4MB && message.size() > std::size_t{256} << (2 * block_class)) ++block_class;
    std::byte* const descriptor = os::put_little_endian(out.data(), frame_magic, 4);
    std::byte* next = os::put_little_endian(descriptor, frame_flags | block_class << 12U, 2);
    next = os::put_little_endian(next, message.size(), 8);
    next = os::put_little_endian(next, XXH32(descriptor, next - descriptor, 0) >> 8U, 1);
    while (!message.empty()) {
      const ByteView block = message.first(std::min(message.size(), block_bytes_max));
      next = os::copy(block, os::put_little_endian(next, uncompressed_block | block.size(), 4));
      message = message.subspan(block.size());
    }
    os::put_little_endian(next, 0, 4);
  }

  [[nodiscard]] Bytes compress(const msg::MessageType& /*type*/, ByteView message, Effort /*effort*/) const override {
    return lz4_frame({}, message);
  }

  [[nodiscard]] std::size_t decoded_size(ByteView stored) const override {
    const bool tells = stored.size() >= header_bytes && os::get_little_endian(stored.first(4)) == frame_magic &&
                       (stored[4] & has_size_flag) != std::byte{0};
    const std::uint64_t size = tells ? os::get_little_endian(stored.subspan(6, 8)) : 0;
    return size <= decoded_bytes_max ? size : 0;
  }

  [[nodiscard]] Bytes decode(ByteView stored) const override {
    // A decoder is reused only after a success: in LZ4 1.9, resetting one keeps the size that a failed frame claimed.
    thread_local Decoder spare(nullptr, LZ4F_freeDecompressionContext);
    Decoder decoder = spare ? std::exchange(spare, nullptr) : make_decoder();
    // The size that the frame claims is not trusted: the result grows only by what really comes out.
    const Scratch scratch(std::size_t{4} << 20);
    const auto room = scratch.bytes();
    Bytes message;
    for (std::size_t wanted = 1; wanted != 0;) {
      std::size_t consumed = stored.size();
      std::size_t produced = room.size();
      wanted = LZ4F_decompress(decoder.get(), room.data(), &produced, stored.data(), &consumed, nullptr);
      if (LZ4F_isError(wanted) != 0) fail_damaged(LZ4F_getErrorName(wanted));
      if (wanted != 0 && consumed == 0 && produced == 0) fail_damaged("it is cut short");
      if (produced > decoded_bytes_max - message.size()) fail_damaged("it expands beyond 2 GiB");
      message.insert(message.end(), room.data(), room.data() + produced);
      stored = stored.subspan(consumed);
    }
    if (!stored.empty()) fail_damaged("bytes follow its end");
    spare = std::move(decoder);
    return message;
  }
};

}  // namespace

Bytes lz4_frame(ByteView prefix, ByteView message) {
  require_compressible(message);
  // LZ4 strides ever faster over noise, but slows down again with each block, so the largest blocks are cheapest.
  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockSizeID = LZ4F_max4MB;
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;
  preferences.frameInfo.contentSize = message.size();

  // This call keeps its context on the stack and allocates nothing.
  const std::size_t bound = LZ4F_compressFrameBound(message.size(), &preferences);
  const Scratch scratch(prefix.size() + bound);
  std::byte* const frame = os::copy(prefix, scratch.bytes().data());
  const std::size_t size = LZ4F_compressFrame(frame, bound, message.data(), message.size(), &preferences);
  if (LZ4F_isError(size) != 0) {
    throw Error(Errc::codec_failed,
                fmt::format("LZ4 failed ({}); record this stream with the codec raw", LZ4F_getErrorName(size)));
  }
  return {scratch.bytes().data(), frame + size};
}

std::shared_ptr<const BuiltIn> make_lz4(const Traits& traits) { return std::make_shared<Lz4Codec>(traits); }

}  // namespace reel::codec

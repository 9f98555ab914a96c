#include "formats/mcap/decompressor.hpp"

#include <algorithm>
#include <new>

#include <lz4frame.h>
#include <zstd.h>

namespace reel::formats::mcap {

void Decompressor::Free::operator()(ZSTD_DCtx_s* context) const noexcept { ZSTD_freeDCtx(context); }
void Decompressor::Free::operator()(LZ4F_dctx_s* context) const noexcept { LZ4F_freeDecompressionContext(context); }

Decompressor::Result Decompressor::run(std::string_view compression, ByteView stored, std::size_t limit, Buffer& out) {
  const bool is_zstd = compression == "zstd";
  reset(is_zstd);
  // One byte beyond the limit shows an excess, and lets a frame that just fits reach its end.
  std::span<std::byte> room = out.room(std::min(limit + 1, std::max(out.capacity(), 16 * stored.size() + os::kib)));
  std::size_t size = 0;
  for (End end = End::whole;;) {
    if (size > limit) return {};
    if (size == room.size()) room = out.room(std::min(limit + 1, 4 * size), size);
    if (end == End::whole && (stored.empty() || size == limit)) return {room.first(size), end};
    const Step step = is_zstd ? step_zstd(stored, room.subspan(size)) : step_lz4(stored, room.subspan(size));
    if (step.end == End::broken) return {};
    if (step.read == 0 && step.written == 0) return {room.first(size), step.end};
    stored = stored.subspan(step.read);
    size += step.written;
    end = step.end;
  }
}

void Decompressor::reset(bool is_zstd) {
  if (is_zstd) {
    if (!zstd_) zstd_.reset(ZSTD_createDCtx());
    if (!zstd_) throw std::bad_alloc();
    ZSTD_DCtx_reset(zstd_.get(), ZSTD_reset_session_only);
    return;
  }
  // A new one, since before LZ4 1.10 a reset keeps the remaining size of an unfinished frame.
  LZ4F_dctx* context = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  lz4_.reset(context);
}

Decompressor::Step Decompressor::step_zstd(ByteView in, std::span<std::byte> out) {
  ZSTD_inBuffer from{in.data(), in.size(), 0};
  ZSTD_outBuffer to{out.data(), out.size(), 0};
  const std::size_t hint = ZSTD_decompressStream(zstd_.get(), &to, &from);
  return {from.pos, to.pos, ZSTD_isError(hint) != 0 ? End::broken : hint == 0 ? End::whole : End::early};
}

Decompressor::Step Decompressor::step_lz4(ByteView in, std::span<std::byte> out) {
  Step step{in.size(), out.size()};
  const std::size_t hint = LZ4F_decompress(lz4_.get(), out.data(), &step.written, in.data(), &step.read, nullptr);
  step.end = LZ4F_isError(hint) != 0 ? End::broken : hint == 0 ? End::whole : End::early;
  return step;
}

}  // namespace reel::formats::mcap

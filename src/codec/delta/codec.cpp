// `delta+lcm` and `delta+cdr`: a byte that names a method, and the message as that stores it. See docs/delta.md.

#include <array>

#include "codec/delta/planes.hpp"
#include "codec/lz4.hpp"
#include "codec/registry.hpp"
#include "codec/scratch.hpp"
#include "codec/zstd.hpp"
#include "os/copy.hpp"

namespace reel::codec {
namespace {

enum class Method : std::uint8_t { plain, lz4, zstd, planes };

/// Below this, the planes' own headers eat what prediction gains.
constexpr std::size_t planes_bytes_min = 2048;

std::array<std::byte, 1> prefix(Method method) { return {static_cast<std::byte>(method)}; }

std::optional<Bytes> zstd_row(ByteView message) {
  const Scratch scratch(1 + message.size());
  std::byte* const frame = os::copy(prefix(Method::zstd), scratch.bytes().data());
  const std::optional<std::size_t> size = write_zstd(message, {frame, message.size()}, Search::usual);
  return size ? std::optional(Bytes(scratch.bytes().data(), frame + *size)) : std::nullopt;
}

class DeltaCodec final : public BuiltIn {
 public:
  explicit DeltaCodec(const Traits& line) : BuiltIn(line), standard_(msg::gridded_types(line.encoding)) {}

  [[nodiscard]] std::optional<std::size_t> plain_size(ByteView message, Effort effort) const noexcept override {
    return effort == Effort::none ? std::optional(1 + message.size()) : std::nullopt;
  }

  void write_plain(ByteView message, std::span<std::byte> out) const noexcept override {
    os::copy(message, os::copy(prefix(Method::plain), out.data()));
  }

  [[nodiscard]] Bytes compress(const msg::MessageType& type, ByteView message, Effort effort) const override {
    require_compressible(message);
    std::optional<Bytes> row =
        effort == Effort::usual ? shrink(type, message) : lz4_frame(prefix(Method::lz4), message);
    return row && row->size() <= message.size() ? std::move(*row) : encode(type, message, Effort::none);
  }

  [[nodiscard]] std::size_t decoded_size(ByteView stored) const override {
    if (stored.empty()) return 0;
    const ByteView rest = stored.subspan(1);
    switch (static_cast<Method>(stored[0])) {
        // clang-format off
      case Method::plain: return rest.size();
      case Method::lz4: return lz4_->decoded_size(rest);
      case Method::zstd: return zstd_->decoded_size(rest);
      case Method::planes: return delta::planes_size(rest);
        // clang-format on
    }
    return 0;
  }

  [[nodiscard]] Bytes decode(ByteView stored) const override {
    if (stored.empty()) delta::fail_damaged("it is empty");
    const ByteView rest = stored.subspan(1);
    switch (static_cast<Method>(stored[0])) {
        // clang-format off
      case Method::plain: return {rest.begin(), rest.end()};
      case Method::lz4: return lz4_->decode(rest);
      case Method::zstd: return zstd_->decode(rest);
      case Method::planes: return delta::decode_planes(rest);
        // clang-format on
    }
    delta::fail_damaged("its method is unknown, or from a later release");
  }

 private:
  [[nodiscard]] std::optional<Bytes> shrink(const msg::MessageType& type, ByteView message) const {
    if (message.size() < planes_bytes_min) return zstd_row(message);
    // A caller of Codec::encode() names no type. A wrong guess would cost only bytes.
    const std::span candidates = type.name().empty() ? std::span(standard_) : std::span(&type, 1);
    for (const msg::MessageType& candidate : candidates) {
      const std::vector<msg::Grid> grids = msg::grids_of(candidate, message);
      if (!grids.empty()) return delta::encode_planes(prefix(Method::planes), message, grids);
    }
    return zstd_row(message);
  }

  std::vector<msg::MessageType> standard_;
  std::shared_ptr<const BuiltIn> lz4_ = make_built_in("lz4+raw");
  std::shared_ptr<const BuiltIn> zstd_ = make_built_in("zstd+raw");
};

}  // namespace

void delta::fail_damaged(std::string_view problem) { refuse_payload("row of the codec delta", problem); }

std::shared_ptr<const BuiltIn> make_delta(const Traits& traits) { return std::make_shared<DeltaCodec>(traits); }

}  // namespace reel::codec

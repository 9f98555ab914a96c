#include "codec/registry.hpp"

#include <cstdint>

#include <fmt/format.h>

#include "os/error.hpp"

namespace reel {
namespace {

constexpr int dimos_jpeg_quality = 50;

class VerbatimCodec final : public Codec {
 public:
  explicit VerbatimCodec(std::string_view id) : id_(id) {}

  [[nodiscard]] std::string id() const override { return id_; }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& /*stop*/) const override {
    return {message.begin(), message.end()};
  }
  [[nodiscard]] Bytes decode(ByteView stored) const override { return {stored.begin(), stored.end()}; }

 private:
  std::string id_;
};

class PickleCodec final : public Codec {
 public:
  [[nodiscard]] std::string id() const override { return "pickle"; }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& /*stop*/) const override {
    if (!codec::is_pickle(message)) {
      throw Error(Errc::codec_failed, "the message is not framed as a pickle; record this stream with the codec raw");
    }
    return {message.begin(), message.end()};
  }
  [[nodiscard]] Bytes decode(ByteView stored) const override {
    if (!codec::is_pickle(stored)) {
      throw Error(Errc::damaged, "the stored payload is not framed as a pickle; check the file with `reel verify`");
    }
    return {stored.begin(), stored.end()};
  }
};

}  // namespace

Codec::~Codec() = default;

std::shared_ptr<const Codec> make_codec(std::string_view id) {
  if (id == "lcm" || id == "raw") return std::make_shared<VerbatimCodec>(id);
  if (id == "pickle") return std::make_shared<PickleCodec>();
  if (id == "lz4+lcm") return codec::make_lz4_codec();
  if (id == "jpeg") return make_jpeg_codec(dimos_jpeg_quality);
  throw Error(Errc::invalid_argument,
              fmt::format("there is no codec `{}`; use lcm, lz4+lcm, jpeg, pickle or raw", os::printable(id)));
}

namespace codec {

std::shared_ptr<const Codec> default_codec(std::string_view type, ByteView first_payload) {
  if (type.empty()) return make_codec(is_pickle(first_payload) ? "pickle" : "raw");
  return make_codec(type == msg::image_type ? "lz4+lcm" : "lcm");
}

bool is_pickle(ByteView payload) noexcept {
  // PROTO and its version, opcodes, STOP. From version 4 the opcodes usually come in frames: FRAME and a length.
  constexpr std::byte proto{0x80};
  constexpr std::byte frame{0x95};
  constexpr std::byte stop{'.'};
  constexpr std::size_t length_at = 3;
  constexpr std::size_t frame_at = length_at + sizeof(std::uint64_t);

  if (payload.size() < 4 || payload[0] != proto || payload.back() != stop) return false;
  if (payload[1] < std::byte{2} || payload[1] > std::byte{5}) return false;
  if (payload[2] != frame) return true;
  if (payload.size() <= frame_at) return false;
  std::uint64_t length = 0;
  for (std::size_t at = frame_at; at-- > length_at;) length = length << 8 | std::to_integer<unsigned>(payload[at]);
  return length <= payload.size() - frame_at;
}

bool is_pickle_codec(const Codec& codec) noexcept { return dynamic_cast<const PickleCodec*>(&codec) != nullptr; }

bool is_verbatim(const Codec& codec) noexcept { return dynamic_cast<const VerbatimCodec*>(&codec) != nullptr; }

}  // namespace codec
}  // namespace reel

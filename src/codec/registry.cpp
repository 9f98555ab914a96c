#include "codec/registry.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/copy.hpp"
#include "os/error.hpp"

namespace reel {
namespace codec {
namespace {

/// Stores a message as it came. As `pickle`, it first checks that the message is framed as a pickle.
class Plain final : public BuiltIn {
 public:
  using BuiltIn::BuiltIn;

  [[nodiscard]] std::optional<std::size_t> plain_size(ByteView message, Effort /*effort*/) const noexcept override {
    return traits().form == Form::verbatim || is_pickle(message) ? std::optional(message.size()) : std::nullopt;
  }
  [[nodiscard]] Bytes decode(ByteView stored) const override {
    if (plain_size(stored, Effort::none)) return {stored.begin(), stored.end()};
    throw Error(Errc::damaged, "the stored payload is not framed as a pickle; check the file with `reel verify`");
  }
  [[nodiscard]] std::size_t decoded_size(ByteView stored) const override { return stored.size(); }

 private:
  [[nodiscard]] Bytes compress(const msg::MessageType& /*type*/, ByteView /*message*/,
                               Effort /*effort*/) const override {
    throw Error(Errc::codec_failed, "the message is not framed as a pickle; record this stream with the codec raw");
  }
};

std::shared_ptr<const BuiltIn> make_plain(const Traits& traits) { return std::make_shared<Plain>(traits); }

constexpr std::array table{
    Traits{"lcm", "lcm", make_plain, Form::verbatim, Dimos::typed},
    Traits{"lz4+lcm", "lcm", make_lz4, Form::compressed, Dimos::typed, 4096, Effort::quick},
    Traits{"zstd+lcm", "lcm", make_zstd, Form::compressed, Dimos::none, 1024},
    Traits{"delta+lcm", "lcm", make_delta, Form::compressed, Dimos::none, 1024},
    Traits{"jpeg", "lcm", make_jpeg, Form::lossy, Dimos::images},
    Traits{"cdr", "cdr", make_plain, Form::verbatim, Dimos::none},
    Traits{"lz4+cdr", "cdr", make_lz4, Form::compressed, Dimos::none, 4096, Effort::quick},
    Traits{"zstd+cdr", "cdr", make_zstd, Form::compressed, Dimos::none, 1024},
    Traits{"delta+cdr", "cdr", make_delta, Form::compressed, Dimos::none, 1024},
    Traits{"jpeg+cdr", "cdr", make_jpeg, Form::lossy, Dimos::none},
    Traits{"pickle", "", make_plain, Form::checked, Dimos::untyped},
    Traits{"raw", "", make_plain, Form::verbatim, Dimos::none},
    Traits{"lz4+raw", "", make_lz4, Form::compressed, Dimos::none, 4096, Effort::quick},
    Traits{"zstd+raw", "", make_zstd, Form::compressed, Dimos::none, 1024},
};

/// The line that does for messages of `encoding` what `line` does for its own, or else for those of any encoding.
const Traits& counterpart(const Traits* line, std::string_view encoding) {
  if (line->encoding.empty() || encoding.empty()) return *line;
  for (const std::string_view wanted : {encoding, std::string_view()}) {
    for (const Traits& other : table) {
      if (other.encoding == wanted && other.make == line->make && other.form == line->form) return other;
    }
  }
  // Of bytes that it cannot look into, that is all that `delta` makes.
  return line->make == make_delta ? *find("zstd+raw") : *line;
}

Dimos dimos_use_of(std::string_view id) {
  const Traits* traits = find(id);
  return traits != nullptr ? traits->dimos : Dimos::none;
}

}  // namespace

Bytes BuiltIn::encode(const msg::MessageType& type, ByteView message, Effort effort) const {
  const std::optional<std::size_t> size = plain_size(message, effort);
  if (!size) return compress(type, message, effort);
  Bytes plain(*size);
  write_plain(message, plain);
  return plain;
}

void BuiltIn::write_plain(ByteView message, std::span<std::byte> out) const noexcept { os::copy(message, out.data()); }

void require_compressible(ByteView message) {
  if (message.size() > decoded_bytes_max) throw Error(Errc::codec_failed, "the message exceeds 2 GiB; split it");
}

void refuse_payload(std::string_view what, std::string_view problem) {
  throw Error(Errc::damaged,
              fmt::format("the stored payload is no {} ({}); check the file with `reel verify`", what, problem));
}

const Traits* find(std::string_view id) noexcept {
  const auto* found = std::ranges::find(table, id, &Traits::id);
  return found != table.end() ? found : nullptr;
}

std::shared_ptr<const BuiltIn> make_built_in(std::string_view id) {
  const Traits* traits = find(id);
  return traits != nullptr ? traits->make(*traits) : nullptr;
}

std::vector<std::string_view> ids() {
  std::vector<std::string_view> all(table.size());
  std::ranges::transform(table, all.begin(), &Traits::id);
  return all;
}

bool is_lossy(std::string_view id) noexcept {
  const Traits* traits = find(id);
  return traits != nullptr && traits->form == Form::lossy;
}

bool is_compact(std::string_view id) noexcept {
  const Traits* traits = find(id);
  return traits != nullptr && traits->make == make_delta;
}

bool is_plain(std::string_view id) noexcept {
  const Traits* traits = find(id);
  return traits != nullptr && traits->make == make_plain;
}

std::string_view suited_id(std::string_view id, const msg::MessageType& type) noexcept {
  const Traits* traits = find(id);
  return traits != nullptr ? counterpart(traits, type.encoding()).id : id;
}

std::shared_ptr<const Codec> suited(std::shared_ptr<const Codec> asked, const msg::MessageType& type) {
  const auto* built_in = dynamic_cast<const BuiltIn*>(asked.get());
  if (built_in == nullptr) return asked;
  const Traits& line = counterpart(&built_in->traits(), type.encoding());
  if (&line == &built_in->traits()) return asked;
  return built_in->as(line);
}

std::shared_ptr<const Codec> compact_codec(const msg::MessageType& type) {
  return type.is_image() || type.is_cloud() ? make_codec(suited_id("delta+lcm", type)) : nullptr;
}

std::shared_ptr<const Codec> default_codec(const msg::MessageType& type, ByteView first_payload) {
  if (type.name().empty()) return make_codec(is_pickle(first_payload) ? "pickle" : "raw");
  if (std::shared_ptr<const Codec> compact = type.is_ros() ? compact_codec(type) : nullptr) return compact;
  return make_codec(suited_id(type.is_image() ? "lz4+lcm" : "lcm", type));
}

bool dimos_has(std::string_view id) noexcept { return dimos_use_of(id) != Dimos::none; }

bool dimos_reads(const msg::MessageType& type, std::string_view id) noexcept {
  const Dimos use = dimos_use_of(id);
  return type.name().empty() ? use == Dimos::untyped : use == Dimos::typed || (use == Dimos::images && type.is_image());
}

std::string python_class(const msg::MessageType& type, std::string_view id) {
  // A pickle names its own class. dimos only needs one that it can import.
  if (dimos_use_of(id) == Dimos::untyped && !type.is_own_version()) return "builtins.object";
  return dimos_reads(type, id) ? type.python_class() : "";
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
  return os::get_little_endian(payload.subspan(length_at, sizeof(std::uint64_t))) <= payload.size() - frame_at;
}

}  // namespace codec

Codec::~Codec() = default;

std::shared_ptr<const Codec> make_codec(std::string_view id) {
  if (std::shared_ptr<const Codec> built_in = codec::make_built_in(id)) return built_in;
  const std::vector<std::string_view> ids = codec::ids();
  throw Error(Errc::invalid_argument, fmt::format("there is no codec `{}`; use {} or {}", os::printable(id),
                                                  fmt::join(ids.begin(), ids.end() - 1, ", "), ids.back()));
}

}  // namespace reel

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "msg/message_type.hpp"
#include "reel/codec.hpp"

namespace reel::codec {

/// The largest message that a compressor takes or gives back. LCM's lengths are 32-bit and signed.
inline constexpr std::size_t decoded_bytes_max = 0x7fff'ffff;

class BuiltIn;

/// What a codec stores.
enum class Form {
  verbatim,    ///< Any message as it came, so that calling the codec can be skipped.
  checked,     ///< A message as it came, unless the codec rejects it.
  compressed,  ///< Other bytes, from which it gives the message back.
  lossy,       ///< A smaller message of the same type.
};
/// The streams that dimos can read in a codec. Its summary fails on any other, which must stay out of `_streams`.
enum class Dimos { none, typed, images, untyped };

/// How hard a codec tries to make a message smaller. A decoder need not know.
enum class Effort {
  none,
  quick,  ///< For about what LZ4 costs.
  usual,
};

/// A line of the table of built-in codecs, which is in registry.cpp.
struct Traits {
  std::string_view id;
  std::string_view encoding;  ///< Of the messages that the id speaks of. Empty if it speaks of none.
  std::shared_ptr<const BuiltIn> (*make)(const Traits&);
  Form form;
  Dimos dimos;
  std::size_t quick_bytes_max = 0;    ///< It encodes so much in less time than waking a thread takes.
  Effort effort_max = Effort::usual;  ///< More changes nothing.
};

/// A built-in codec. Unlike a user's, it is told the stream's type and an effort, and can write into the caller's
/// memory.
class BuiltIn : public Codec {
 public:
  explicit BuiltIn(const Traits& traits) : traits_(traits) {}

  [[nodiscard]] const Traits& traits() const noexcept { return traits_; }
  [[nodiscard]] std::string id() const final { return std::string(traits_.id); }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& /*stop*/) const final {
    return encode(msg::MessageType(), message, Effort::usual);
  }
  [[nodiscard]] Bytes encode(const msg::MessageType& type, ByteView message, Effort effort) const;

  /// The size of what encode() makes, if that is only a copy of `message`, bare or in a frame.
  [[nodiscard]] virtual std::optional<std::size_t> plain_size(ByteView message, Effort effort) const noexcept = 0;
  /// Writes that copy to `out`, which has its size.
  virtual void write_plain(ByteView message, std::span<std::byte> out) const noexcept;
  /// The size of what decode() gives, from the first bytes of `stored`. 0 if those do not tell.
  [[nodiscard]] virtual std::size_t decoded_size(ByteView stored) const = 0;
  /// This codec with its settings, under another line of the table that has the same maker.
  [[nodiscard]] virtual std::shared_ptr<const BuiltIn> as(const Traits& line) const { return line.make(line); }

 private:
  /// For a message that has no plain_size().
  [[nodiscard]] virtual Bytes compress(const msg::MessageType& type, ByteView message, Effort effort) const = 0;

  const Traits& traits_;
};

[[nodiscard]] std::shared_ptr<const BuiltIn> make_lz4(const Traits& traits);
[[nodiscard]] std::shared_ptr<const BuiltIn> make_zstd(const Traits& traits);
[[nodiscard]] std::shared_ptr<const BuiltIn> make_delta(const Traits& traits);
[[nodiscard]] std::shared_ptr<const BuiltIn> make_jpeg(const Traits& traits);

/// For a compressor. Throws Error(codec_failed) if `message` has more than decoded_bytes_max.
void require_compressible(ByteView message);
/// For a decoder. Throws Error(damaged), which says that the payload is no `what`.
[[noreturn]] void refuse_payload(std::string_view what, std::string_view problem);

/// Null unless `id` is built in.
[[nodiscard]] const Traits* find(std::string_view id) noexcept;
/// The same for the codec itself.
[[nodiscard]] std::shared_ptr<const BuiltIn> make_built_in(std::string_view id);
[[nodiscard]] std::vector<std::string_view> ids();
[[nodiscard]] bool is_lossy(std::string_view id) noexcept;
/// Whether it is a codec that compact_codec() gives.
[[nodiscard]] bool is_compact(std::string_view id) noexcept;
/// Whether it is built in, and stores messages as they came.
[[nodiscard]] bool is_plain(std::string_view id) noexcept;
/// The id under which the codec `id` stores messages of `type`: `lz4+cdr` for `lz4+lcm` and a ROS 2 type, `lz4+raw` for
/// an encoding that reel does not read. `id` itself if it names no encoding, or has no such counterpart.
[[nodiscard]] std::string_view suited_id(std::string_view id, const msg::MessageType& type) noexcept;
/// `asked` under that id, with its settings, so that no id gives a stream the wrong encoding. A user's own codec, and
/// null, come back as they are.
[[nodiscard]] std::shared_ptr<const Codec> suited(std::shared_ptr<const Codec> asked, const msg::MessageType& type);
/// `delta` for images and point clouds. Null for other types.
[[nodiscard]] std::shared_ptr<const Codec> compact_codec(const msg::MessageType& type);
/// The bit-exact codec for a stream: compact_codec() where dimos could not read it anyway, else LZ4 for images, none
/// for other types, and `raw` for an encoding that reel does not read. Without a type, `pickle` if the first payload is
/// framed as one.
[[nodiscard]] std::shared_ptr<const Codec> default_codec(const msg::MessageType& type, ByteView first_payload);

/// Whether dimos has the codec `id`.
[[nodiscard]] bool dimos_has(std::string_view id) noexcept;
/// Whether dimos has the codec `id`, and uses it for streams of `type`.
[[nodiscard]] bool dimos_reads(const msg::MessageType& type, std::string_view id) noexcept;
/// The `payload_module` under which dimos decodes a stream of `type` in the codec `id`. Empty if it cannot.
[[nodiscard]] std::string python_class(const msg::MessageType& type, std::string_view id);

/// Whether `payload` starts and ends as a pickle of protocol 2 to 5 does. Nothing in it is evaluated.
[[nodiscard]] bool is_pickle(ByteView payload) noexcept;

}  // namespace reel::codec

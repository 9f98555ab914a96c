#include "codec/decoder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "os/error.hpp"

namespace reel::codec {
namespace {

/// dimos can put this layer around any of its codecs.
constexpr std::string_view lz4_layer = "lz4+";

/// The codec inside that layer. Null if `codec` has no such layer, or a codec inside it that dimos would not put there.
const Traits* find_inner(std::string_view codec) {
  const Traits* inner = codec.starts_with(lz4_layer) ? find(codec.substr(lz4_layer.size())) : nullptr;
  return inner != nullptr && inner->form != Form::compressed ? inner : nullptr;
}

}  // namespace

const Codec* Decoder::find_own(std::string_view codec) const {
  const auto found = std::ranges::find_if(own_, [&](const auto& one) { return one && one->id() == codec; });
  return found != own_.end() ? found->get() : nullptr;
}

bool Decoder::knows(std::string_view codec) const {
  return find(codec) != nullptr || find_inner(codec) != nullptr || find_own(codec) != nullptr;
}

ByteView Decoder::peel(std::string_view codec, ByteView stored) {
  if (const Codec* own = find_own(codec)) return message_ = own->decode(stored);
  const Traits* traits = find(codec);
  const bool has_layer = traits == nullptr;
  if (has_layer) {
    stored = message_ = make_codec("lz4+lcm")->decode(stored);
    traits = find_inner(codec);
  }
  const bool expands = jpeg_ == Jpeg::expand || (jpeg_ == Jpeg::for_subscribers && traits->dimos == Dimos::none);
  const bool decodes = traits->form == Form::compressed || (traits->form == Form::lossy && expands);
  if (!decodes && !has_layer) plain_ = codec;
  return decodes ? ByteView(message_ = traits->make(*traits)->decode(stored)) : stored;
}

ByteView Decoder::decode(std::string_view stream, std::string_view codec, ByteView stored) {
  if (codec == plain_) return stored;
  if (!knows(codec)) {
    throw Error(Errc::codec_failed, fmt::format("{} has the codec {}, which reel lacks; leave that stream out, or give "
                                                "the library the codec",
                                                os::printable(stream), os::printable(codec)));
  }
  try {
    return peel(codec, stored);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", os::printable(stream), error.what()));
  } catch (const std::exception& error) {
    throw Error(Errc::codec_failed,
                fmt::format("{}: its codec rejects a payload: {}; check the file with `reel verify`",
                            os::printable(stream), os::printable(error.what())));
  }
}

}  // namespace reel::codec

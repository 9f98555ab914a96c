#include "store/format/message_sizes.hpp"

#include "codec/registry.hpp"

namespace reel::store {

MessageSizer::MessageSizer(std::string_view codec) : codec_(codec::make_built_in(codec)) {}

std::uint64_t MessageSizer::operator()(ByteView payload) const { return codec_ ? codec_->decoded_size(payload) : 0; }

void infer_message_bytes(StreamReport& stream) {
  if (codec::is_plain(stream.codec)) stream.message_bytes = stream.bytes;
}

}  // namespace reel::store

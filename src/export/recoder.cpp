#include "export/recoder.hpp"

#include <exception>
#include <utility>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "export/settings.hpp"
#include "os/error.hpp"

namespace reel::exports {

Recoder::Recoder(input::Input& input, const ExportOptions& options)
    : input_(input), options_(options), decoder_(options.codecs, codec::Decoder::Jpeg::expand) {}

const std::map<std::size_t, store::Assembler::Recoding>& Recoder::plan(std::vector<std::string>& notices) {
  const store::SelectionFilter filter(options_.select);
  for (; planned_ < input_.streams().size(); ++planned_) {
    const input::Stream& stream = input_.streams()[planned_];
    std::shared_ptr<const Codec> codec = codec_for(options_, stream.label());
    if (!codec || !filter.takes(stream.label())) continue;
    const msg::MessageType& type = input_.type_of(planned_);
    codec = codec::suited(std::move(codec), type);
    const std::string id = codec->id();
    const std::string& stored = stream.about.codec;
    if (id == stored && !codec::is_lossy(id)) continue;
    const std::string name = os::printable(stream.about.name);
    if (!decoder_.knows(stored)) {
      notices.push_back(
          fmt::format("{}: `codec` had no effect, because reel lacks the stream's own, {}; pass that in "
                      "ExportOptions::codecs",
                      name, os::printable(stored)));
      continue;
    }
    if (codec::is_lossy(stored) && !codec::is_lossy(id)) {
      notices.push_back(fmt::format("{}: what its codec {} has lost stays lost in {}", name, os::printable(stored),
                                    os::printable(id)));
    }
    // A class that the user chose goes on decoding the same messages.
    const std::string usual = stream.about.type.empty() && !type.name().empty() ? "" : codec::python_class(type, id);
    recodings_[planned_] = {id, usual.empty() || stream.python_class.empty() ? usual : stream.python_class};
    codecs_[planned_] = std::move(codec);
  }
  return recodings_;
}

std::optional<ByteView> Recoder::recode(const store::Item& item, const Row& row) {
  const auto found = codecs_.find(item.key.stream);
  if (found == codecs_.end() || item.key.set_aside || item.cursor->is_scalar()) return std::nullopt;
  const auto subject = [&] {
    return fmt::format("row {} of {} in {}", item.key.id, os::printable(row.stream), input_.name());
  };
  // Its new checksum would make it look sound.
  if (row.damaged) {
    throw Error(
        Errc::damaged,
        subject() + " does not match its checksum; leave that stream its codec, or choose a window without the row");
  }
  const ByteView message = decoder_.decode(row.stream, row.codec, row.payload);
  const Codec& codec = *found->second;
  try {
    const auto* built_in = dynamic_cast<const codec::BuiltIn*>(&codec);
    payload_ = built_in != nullptr ? built_in->encode(input_.type_of(item.key.stream), message, codec::Effort::usual)
                                   : codec.encode(message, options_.stop);
  } catch (const std::exception& error) {
    throw Error(Errc::invalid_argument,
                fmt::format("the codec {} rejects {} ({}); choose another codec for that stream",
                            os::printable(codec.id()), subject(), os::printable(error.what())));
  }
  return payload_;
}

}  // namespace reel::exports

#include "export/poses/world_frame.hpp"

#include <cstddef>

#include "export/poses/tf_history.hpp"
#include "msg/tf/world_frame.hpp"

namespace reel::exports {

std::optional<std::string> choose_world_frame(input::Input& input, const TfOptions& tf, const ExportOptions& options) {
  if (tf.world_frame != msg::auto_world_frame) return std::nullopt;
  bool has_tf = false;
  for (std::size_t place = 0; place < input.streams().size(); ++place) has_tf = has_tf || input.type_of(place).is_tf();
  if (!has_tf) return std::nullopt;
  msg::WorldFrameChoice choice;
  codec::Decoder decoder(options.codecs, codec::Decoder::Jpeg::keep);
  const auto reader = input.read({}, {.set_aside = true, .only_copies = true, .stop = options.stop});
  for (const store::Item* item = reader->next(); item != nullptr && !choice.is_due(item->elapsed);
       item = reader->next()) {
    each_transform(input, *reader, *item, decoder,
                   [&](const msg::Transform& transform, msg::Hold) { choice.hear(transform, item->elapsed); });
  }
  return choice.best() ? std::optional(std::string(*choice.best())) : std::nullopt;
}

}  // namespace reel::exports

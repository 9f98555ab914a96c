#include "export/poses/world_frame.hpp"

#include <cstddef>

#include "export/poses/tf_history.hpp"
#include "msg/tf/world_frame.hpp"
#include "store/format/world_frame.hpp"

namespace reel::exports {
namespace {

std::optional<std::string> look_ahead(input::Input& input, const ExportOptions& options) {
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

}  // namespace

std::optional<std::string> choose_world_frame(input::Input& input, const ExportOptions& options) {
  const std::string& wanted = options.tf.world_frame;
  if (wanted.empty()) {
    if (auto kept = store::world_frame_of(input.ledger().value_or(Report()).events)) return kept;
  }
  const bool is_auto = wanted.empty() ? input.is_ros() : wanted == msg::auto_world_frame;
  return is_auto ? look_ahead(input, options) : std::nullopt;
}

}  // namespace reel::exports

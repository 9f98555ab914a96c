#include "record/parts/earlier_poses.hpp"

#include <cstdint>
#include <set>
#include <utility>

#include "codec/decoder.hpp"
#include "record/parts/context.hpp"
#include "store/format/repeats.hpp"
#include "store/format/world_frame.hpp"
#include "store/read/cursor.hpp"

namespace reel::record {

void take_up_poses(const std::filesystem::path& file, bool replacing, PoseResolver& resolver) {
  const store::FileView view(file);
  if (auto frame = store::world_frame_of(view.ledger().events)) resolver.take_up_world_frame(std::move(*frame));
  if (replacing) return;
  const std::set<std::int64_t> latched = store::read_latched(view.database());
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  for (const store::StoredStream& stream : view.streams()) {
    const StreamReport& about = stream.totals;
    const msg::Hold hold =
        msg::hold_of(about.topic.empty() ? about.name : about.topic, stream.id && latched.contains(*stream.id));
    if (hold == msg::Hold::briefly || !decoder.knows(about.codec)) continue;
    const msg::MessageType type(about.type, about.encoding);
    if (!type.is_tf()) continue;
    const std::int64_t first_id = hold == msg::Hold::latched ? first_of_last_latched(stream.last_id) : INT64_MIN;
    for (store::Cursor cursor(view, stream, {.first_id = first_id}); cursor.next();) {
      if (!cursor.load_payload()) continue;
      cursor.compare_checksum();
      const Row& row = cursor.row();
      if (!row.damaged) resolver.take_up_static(type, decoder.decode(row.stream, row.codec, row.payload));
    }
  }
}

}  // namespace reel::record

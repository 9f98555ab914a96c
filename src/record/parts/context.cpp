#include "record/parts/context.hpp"

#include <algorithm>

#include "codec/decoder.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "store/format/repeats.hpp"
#include "store/read/cursor.hpp"

namespace reel::record {

void Context::read(const std::filesystem::path& part) {
  const store::FileView view(part);
  const std::set<std::int64_t> latched = store::read_latched(view.database());
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  for (const store::StoredStream& stream : view.streams()) {
    const StreamReport& about = stream.totals;
    const msg::MessageType type(about.type);
    const bool has_keys = type.is_context() && decoder.knows(about.codec);
    const bool is_latched = stream.id && latched.contains(*stream.id);
    if (!stream.id || !(has_keys || is_latched)) continue;
    const store::Stream& stored = earlier_streams_.emplace_back(
        store::Stream{about.name, about.topic, about.type, about.codec, stream.python_class, view.description(stream),
                      about.expected_rate_hz});
    for (store::Cursor cursor(view, stream, {.first_id = has_keys ? INT64_MIN : stream.last_id}); cursor.next();) {
      if (!cursor.checksum() || !cursor.load_payload()) continue;
      const Row& row = cursor.row();
      store::Original original = cursor.original();
      // The copy gets a new checksum for its pose, so its other one has to show such damage.
      if (!cursor.matches_pose_checksum()) original.checksum = ~original.checksum;
      keep({.stream = &stored,
            .ts = original.ts,
            .reception_ts = row.reception_ts,
            .payload = row.payload,
            .checksum = original.checksum,
            .pose = row.pose,
            .latched = is_latched},
           {}, has_keys ? type.context_keys(decoder.decode(row.stream, row.codec, row.payload)).front() : "");
    }
  }
}

void Context::note(const Entry& entry, const std::optional<Pose>& pose) {
  const Stream& stream = *entry.stream;
  const auto& rows = entry.encoding->rows;
  const bool has_keys = stream.type.is_context();
  if (!has_keys && !entry.latched) return;
  // Without a codec, the rows are the transforms.
  const std::vector<Bytes> plain =
      stream.codec ? stream.type.split_tf(entry.clues.transforms.bytes) : std::vector<Bytes>();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ByteView payload = rows[i].payload.bytes;
    std::string key = stream.type.is_tf()
                          ? stream.type.context_keys(i < plain.size() ? ByteView(plain[i]) : payload).front()
                      : has_keys ? msg::context_key_of(os::text_of(entry.clues.frame.bytes), "")
                                 : "";
    keep({.stream = &stream.stored,
          .ts = rows[i].ts,
          .reception_ts = entry.reception_ts,
          .payload = payload,
          .checksum = rows[i].checksum,
          .pose = pose,
          .latched = entry.latched},
         rows[i].payload, std::move(key));
  }
}

void Context::keep(store::NewRow row, Held payload, std::string key) {
  std::pair<std::string_view, std::string> place(row.stream->name, std::move(key));
  // A latched topic has one key, which must not be crowded out.
  if (kept_.size() >= msg::context_keys_max && !place.second.empty() && !kept_.contains(place)) return;
  // A small one may lie in a slab, all of which it would keep alive.
  if (payload.bytes.size() < 16 * os::kib) payload = Held::of({row.payload.begin(), row.payload.end()});
  row.payload = payload.bytes;
  row.repeat = true;
  row.arrival = next_order_++;
  kept_[std::move(place)] = {row, std::move(payload)};
}

std::vector<store::NewRow> Context::rows() const {
  std::vector<store::NewRow> rows;
  rows.reserve(kept_.size());
  for (const auto& [place, kept] : kept_) rows.push_back(kept.row);
  std::ranges::sort(rows, {}, &store::NewRow::arrival);
  for (store::NewRow& row : rows) row.arrival = &row - rows.data();
  return rows;
}

}  // namespace reel::record

#include "record/parts/context.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

#include "codec/decoder.hpp"
#include "msg/tf/tf_tree.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "store/format/repeats.hpp"
#include "store/read/cursor.hpp"

namespace reel::record {
namespace {

std::optional<std::uint64_t> latched_writer(const store::Cursor& cursor) {
  return msg::latched_writer(cursor.writer(), cursor.row().envelope.has_value());
}

/// The rising ids of the rows from `from` on that are still some writer's last. It reads no payload.
std::vector<std::int64_t> last_of_writers(const store::FileView& view, const store::StoredStream& stream,
                                          std::int64_t from) {
  msg::ContextBook<int, std::int64_t> ids;
  for (store::Cursor cursor(view, stream, {.first_id = from}); cursor.next();)
    ids.keep(0, {}, latched_writer(cursor), false, cursor.id());
  return ids.messages();
}

}  // namespace

void Context::read(const std::filesystem::path& part, Extent extent) {
  const store::FileView view(part);
  const std::set<std::int64_t> latched = store::read_latched(view.database());
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  for (const store::StoredStream& stream : view.streams()) {
    const StreamReport& about = stream.totals;
    const msg::MessageType type(about.type, about.encoding);
    const bool has_keys = type.is_context() && decoder.knows(about.codec);
    const bool is_latched = stream.id && latched.contains(*stream.id);
    if (!stream.id || !(is_latched || (has_keys && extent == Extent::all))) continue;
    const store::Stream& stored = earlier_streams_.emplace_back(
        store::Stream{about.name, about.topic, about.type, about.codec, stream.python_class, view.description(stream),
                      about.expected_rate_hz});
    const std::int64_t from = extent == Extent::all ? INT64_MIN : first_of_last_latched(stream.last_id);
    const std::vector<std::int64_t> last = has_keys ? std::vector<std::int64_t>() : last_of_writers(view, stream, from);
    for (store::Cursor cursor(view, stream, {.first_id = last.empty() ? from : last.front()}); cursor.next();) {
      if (!has_keys && !std::ranges::binary_search(last, cursor.id())) continue;  // Each may be a whole map.
      if (!cursor.checksum() || !cursor.load_payload()) continue;
      const Row& row = cursor.row();
      store::Original original = cursor.original();
      // The copy gets new checksums for its pose and its envelope, so its other one has to show such damage.
      if (!cursor.matches_pose_checksum() || !cursor.matches_envelope()) original.checksum = ~original.checksum;
      keep(
          {.stream = &stored,
           .ts = original.ts,
           .reception_ts = row.reception_ts,
           .payload = row.payload,
           .checksum = original.checksum,
           .pose = row.pose,
           .envelope = row.envelope,
           .latched = is_latched && latched_writer(cursor).has_value(),
           .writer = cursor.writer()},
          {},
          has_keys ? type.context_keys(decoder.decode(row.stream, row.codec, row.payload)) : std::vector<std::string>(),
          cursor.id());
    }
  }
}

void Context::note(const Entry& entry, const std::optional<Pose>& pose) {
  const Stream& stream = *entry.stream;
  const auto& rows = entry.encoding->rows;
  if (!stream.type.is_context() && !entry.latched) return;
  // Without a codec, the rows are the message, or the pieces that it is split into.
  const ByteView whole = entry.clues.transforms.bytes;
  const std::vector<Bytes> pieces = stream.codec ? stream.type.split_tf(whole) : std::vector<Bytes>();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ByteView payload = rows[i].payload.bytes;
    std::vector<std::string> keys;
    if (stream.type.is_tf()) {
      keys = stream.type.context_keys(!stream.codec ? payload : i < pieces.size() ? ByteView(pieces[i]) : whole);
    } else if (stream.type.is_context()) {
      keys.push_back(msg::context_key_of(os::text_of(entry.clues.frame.bytes), ""));
    }
    keep({.stream = &stream.latest(),
          .ts = rows[i].ts,
          .reception_ts = entry.reception_ts,
          .payload = payload,
          .checksum = rows[i].checksum,
          .pose = pose,
          .envelope = entry.envelope,
          .latched = entry.latched,
          .writer = entry.latched && entry.origin ? entry.origin->publisher : 0},
         rows[i].payload, keys);
  }
}

void Context::keep(store::NewRow row, Held payload, std::span<const std::string> keys, std::int64_t id) {
  // A small one may lie in a slab, all of which it would keep alive.
  if (payload.bytes.size() < 16 * os::kib) payload = Held::of({row.payload.begin(), row.payload.end()});
  row.payload = payload.bytes;
  row.repeat = true;
  const bool is_static = msg::hold_of(row.stream->topic, row.latched) != msg::Hold::briefly;
  book_.keep(row.stream->name, keys, row.latched ? std::optional(row.writer) : std::nullopt, is_static,
             {row, std::move(payload), id});
}

std::vector<store::NewRow> Context::rows() const {
  std::vector<store::NewRow> rows;
  for (const Kept& kept : book_.messages()) {
    rows.push_back(kept.row);
    rows.back().arrival = rows.size() - 1;
  }
  return rows;
}

std::map<std::string, std::vector<std::int64_t>> Context::ids() const {
  std::map<std::string, std::vector<std::int64_t>> ids;
  for (const Kept& kept : book_.messages()) ids[kept.row.stream->name].push_back(kept.id);
  return ids;
}

}  // namespace reel::record

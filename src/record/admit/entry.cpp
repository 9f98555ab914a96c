#include "record/admit/entry.hpp"

#include <stdexcept>

#include "codec/registry.hpp"
#include "msg/sensors/stamp.hpp"
#include "msg/tf/tf_message.hpp"
#include "os/causes.hpp"
#include "os/copy.hpp"
#include "store/format/checksum.hpp"

namespace reel::record {

namespace {

/// LZ4 takes less time for so much than waking a thread does.
constexpr std::size_t quick_lz4_bytes_max = 4096;

Held copy_into(Held room, ByteView bytes) {
  os::copy(bytes, room.bytes.data());
  return room;
}

EncodedRow make_row(double ts, Held payload) { return {ts, store::checksum(ts, payload.bytes), std::move(payload)}; }

/// The message's one row, if that is the message itself, bare or in a frame.
std::optional<Held> plain_payload(const Stream& stream, ByteView message, Arena& arena) {
  if (stream.is_tf) return std::nullopt;
  if (!stream.codec || (codec::is_pickle_codec(*stream.codec) && codec::is_pickle(message))) {
    return copy_into(arena.take(message.size()), message);
  }
  const std::size_t framed = codec::plain_lz4_frame_size(message.size());
  if (!stream.lz4 || message.empty() || framed > store::payload_bytes_max || !stream.lz4->skips()) return std::nullopt;
  Held frame = arena.take(framed);
  codec::write_plain_lz4_frame(message, frame.bytes);
  return frame;
}

}  // namespace

std::size_t footprint(const Entry& entry) noexcept {
  // A row that is encoded lies in two blocks of the heap. Each of a tf message also has a place in the entry's list and
  // in the writer's, which for a single row the entry's overhead covers.
  constexpr std::size_t blocks_bytes = 96;
  constexpr std::size_t places_bytes = sizeof(EncodedRow) + sizeof(store::NewRow);
  constexpr std::size_t transform_bytes_min = 78;
  const Stream& stream = *entry.stream;
  const std::size_t tf_bytes = entry.clues.transforms.bytes.size();
  std::size_t bytes = entry_overhead_bytes + entry.clues.frame.bytes.size() + tf_bytes + entry.raw.bytes.size();
  std::size_t rows = 1 + tf_bytes / transform_bytes_min;
  if (entry.encoding) {
    rows = entry.encoding->rows.size();
    bytes += entry.encoding->reason.size();
    for (const EncodedRow& row : entry.encoding->rows) bytes += row.payload.bytes.size();
  }
  return bytes + rows * (stream.is_tf ? blocks_bytes + places_bytes : stream.codec ? blocks_bytes : 0);
}

void inspect(Entry& entry, ByteView message, Arena& arena) {
  const Stream& stream = *entry.stream;
  const msg::Stamp stamp = stream.schema != nullptr ? msg::read_stamp(*stream.schema, message) : msg::Stamp{};
  entry.ts = stamp.ts.value_or(entry.reception_ts);
  // One byte more than any frame of the tree has, so that a longer name still matches none.
  const ByteView frame = std::as_bytes(std::span(stamp.frame_id.substr(0, msg::TfTree::frame_bytes_max + 1)));
  if (!frame.empty()) entry.clues.frame = copy_into(arena.take(frame.size()), frame);
  if (stream.own_pose) entry.clues.own_pose = stream.own_pose->read(message);
  if (stream.is_tf) entry.clues.transforms = copy_into(arena.take(message.size()), message);
}

void take_in(Entry& entry, ByteView message, Arena& arena) {
  const Stream& stream = *entry.stream;
  if (entry.is_clue()) {
    entry.encoding.emplace();
    return;
  }
  if (!std::holds_alternative<pose::Function>(*stream.pose)) {
    // The checksum is cheapest now, while the copy is in the cache.
    if (std::optional<Held> payload = plain_payload(stream, message, arena)) {
      entry.encoding.emplace().rows.push_back(make_row(entry.ts, std::move(*payload)));
      return;
    }
    if (!stream.codec || (stream.lz4 && message.size() <= quick_lz4_bytes_max)) {
      if (Encoding encoding = encode(entry, message, {}); !encoding.rows.empty()) {
        entry.encoding = std::move(encoding);
        return;
      }
    }
  }
  entry.raw = copy_into(arena.take_apart(message.size()), message);
}

FunctionResult call(const pose::Function& function, const Entry& entry) {
  try {
    return {.pose = function(entry.raw.bytes, entry.ts)};
  } catch (const std::exception& error) {
    return {.thrown = error.what()};
  } catch (...) {
    return {.thrown = "something that is not a std::exception"};
  }
}

Encoding encode(const Entry& entry, ByteView message, const std::stop_token& stop) {
  const Stream& stream = *entry.stream;
  Encoding result;
  const auto add_row = [&](ByteView part, double ts) {
    Bytes payload = stream.codec ? stream.codec->encode(part, stop) : Bytes(part.begin(), part.end());
    if (payload.size() > store::payload_bytes_max) throw std::length_error("the encoding is too large for a row");
    if (stream.lz4) stream.lz4->note_attempt(part.size(), payload.size());
    payload.shrink_to_fit();  // The budget is charged its size.
    result.rows.push_back(make_row(ts, Held::of(std::move(payload))));
  };
  try {
    const std::vector<Bytes> transforms = stream.is_tf ? msg::split_tf(message) : std::vector<Bytes>();
    result.rows.reserve(transforms.size());
    for (const Bytes& transform : transforms) {
      add_row(transform, msg::read_stamp(*stream.schema, transform).ts.value_or(entry.reception_ts));
    }
    if (transforms.empty()) add_row(message, entry.ts);
  } catch (const std::exception& error) {
    if (!stream.codec) throw;
    return {.cause = cause::codec_failed, .reason = error.what()};
  } catch (...) {
    return {.cause = cause::codec_failed, .reason = "the codec threw something that is not a std::exception"};
  }
  return result;
}

}  // namespace reel::record

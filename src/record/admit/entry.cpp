#include "record/admit/entry.hpp"

#include <stdexcept>

#include "os/causes.hpp"
#include "os/copy.hpp"
#include "store/format/checksum.hpp"

namespace reel::record {

namespace {

Held copy_into(Held room, ByteView bytes) {
  os::copy(bytes, room.bytes.data());
  return room;
}

EncodedRow make_row(double ts, Held payload) { return {ts, store::checksum(ts, payload.bytes), std::move(payload)}; }

/// The message's one row, if that is the message itself, bare or in a frame.
std::optional<Held> plain_payload(const Stream& stream, ByteView message, Arena& arena, codec::Effort effort) {
  if (stream.type.is_tf()) return std::nullopt;
  if (!stream.codec) return copy_into(arena.take(message.size()), message);
  if (stream.built_in == nullptr) return std::nullopt;
  const std::optional<std::size_t> size = stream.built_in->plain_size(
      message, stream.pause ? stream.pause->next_effort(stream.effort_for(effort)) : effort);
  if (!size || *size > store::payload_bytes_max) return std::nullopt;
  Held payload = arena.take(*size);
  stream.built_in->write_plain(message, payload.bytes);
  return payload;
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
  return bytes + rows * (stream.type.is_tf() ? blocks_bytes + places_bytes : stream.codec ? blocks_bytes : 0);
}

void inspect(Entry& entry, ByteView message, Arena& arena) {
  const Stream& stream = *entry.stream;
  const msg::Stamp stamp = stream.type.stamp(message);
  entry.ts = stamp.ts.value_or(entry.reception_ts);
  // One byte more than any frame of the tree has, so that a longer name still matches none.
  const ByteView frame =
      std::as_bytes(std::span(stream.type.tf_frame(stamp.frame_id).substr(0, msg::frame_bytes_max + 1)));
  if (!frame.empty()) entry.clues.frame = copy_into(arena.take(frame.size()), frame);
  if (stream.reads_pose) entry.clues.own_pose = stream.type.pose(message);
  if (stream.type.is_tf()) entry.clues.transforms = copy_into(arena.take(message.size()), message);
}

void take_in(Entry& entry, ByteView message, Arena& arena, codec::Effort effort) {
  const Stream& stream = *entry.stream;
  if (entry.is_clue()) {
    entry.encoding.emplace();
    return;
  }
  if (!std::holds_alternative<pose::Function>(*stream.pose)) {
    // The checksum is cheapest now, while the copy is in the cache.
    if (std::optional<Held> payload = plain_payload(stream, message, arena, effort)) {
      entry.encoding.emplace().rows.push_back(make_row(entry.ts, std::move(*payload)));
      return;
    }
    if (!stream.codec || (stream.pause && message.size() <= stream.built_in->traits().quick_bytes_max)) {
      if (Encoding encoding = encode(entry, message, {}, effort); !encoding.rows.empty()) {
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

Encoding encode(const Entry& entry, ByteView message, const std::stop_token& stop, codec::Effort effort) {
  const Stream& stream = *entry.stream;
  effort = stream.effort_for(effort);
  Encoding result;
  const auto add_row = [&](ByteView part, double ts) {
    Bytes payload = stream.built_in != nullptr ? stream.built_in->encode(stream.type, part, effort)
                    : stream.codec             ? stream.codec->encode(part, stop)
                                               : Bytes(part.begin(), part.end());
    if (payload.size() > store::payload_bytes_max) throw std::length_error("the encoding is too large for a row");
    if (stream.pause) stream.pause->note_attempt(effort, part.size(), payload.size());
    payload.shrink_to_fit();  // The budget is charged its size.
    result.rows.push_back(make_row(ts, Held::of(std::move(payload))));
  };
  try {
    const std::vector<Bytes> transforms = stream.type.split_tf(message);
    result.rows.reserve(transforms.size());
    for (const Bytes& transform : transforms)
      add_row(transform, stream.type.stamp(transform).ts.value_or(entry.reception_ts));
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

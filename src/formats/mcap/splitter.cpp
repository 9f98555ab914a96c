#include "formats/mcap/splitter.hpp"

#include <algorithm>
#include <utility>

namespace reel::formats::mcap {
namespace {

/// Later versions of the format may add fields after a chunk's records.
constexpr std::uint64_t added_bytes_max = 4 * os::kib;
constexpr std::size_t search_step = 4 * os::kib;

/// Whether a search stops to look at it.
bool is_landmark(std::byte byte) {
  const auto op = static_cast<Op>(byte);
  return (op >= Op::schema && op <= Op::message_index) || op == Op::metadata || op == Op::data_end;
}

}  // namespace

std::optional<ChunkHead> ChunkHead::of(ByteView record) {
  FieldReader in(record.first(std::min(record.size(), bytes_max)));
  in.take(head_bytes);
  ChunkHead head{.times = {in.time(), in.time()}, .size = in.u64(), .crc = in.u32()};
  head.compression = in.string();
  head.stored_at = head_bytes + 40 + head.compression.size();
  head.stored_size = in.u64();
  if (!in.ok() || (head.compression.empty() && head.size != head.stored_size)) return std::nullopt;
  return head;
}

Splitter::Splitter(Source& source, std::uint64_t start, std::uint64_t end, const Definitions& known,
                   std::stop_token stop)
    : source_(source), end_(end), known_(known), stop_(std::move(stop)), ahead_(look(start)) {
  if (!ahead_) ahead_ = search(start, end_, false);
}

std::optional<Record> Splitter::next() {
  while (ahead_ && !stop_.stop_requested()) {
    Record record = *ahead_;
    ahead_ = look(record.end);
    if (!record.cut && (ahead_ || record.end == end_ || record.op == Op::footer)) return record;
    record.doubtful = record.cut || may_reach_back(record.end);
    if (record.op != Op::chunk) {
      // Its length may be what is wrong.
      ahead_ = search(record.doubtful ? record.offset + 1 : record.end, end_, false);
      if (record.doubtful) continue;
      return record;
    }
    // Where bytes are missing, the next chunk starts early. This one's own records are for its CRC to judge.
    ahead_ = search(record.offset + 1, record.end, true);
    if (ahead_) return Record{Op::chunk, record.offset, ahead_->offset, true, true};
    ahead_ = search(record.end, end_, false);
    return record;
  }
  return std::nullopt;
}

/// Nothing unless a record seems to start there.
std::optional<Record> Splitter::look(std::uint64_t offset) {
  if (offset >= end_) return std::nullopt;
  const ByteView bytes = source_.at(offset, std::min<std::uint64_t>(ChunkHead::bytes_max, end_ - offset));
  FieldReader in(bytes);
  const Op op = in.op();
  std::uint64_t length = in.u64();
  if (op == Op::none) return std::nullopt;
  const bool is_standard = op <= Op::data_end;
  const Record cut{op, offset, end_, true};
  if (!in.ok()) return is_standard ? std::optional(cut) : std::nullopt;
  const std::uint64_t room = end_ - offset - head_bytes;

  if (op == Op::chunk) {
    const std::optional<ChunkHead> head = ChunkHead::of(bytes);
    if (!head) return length > room && bytes.size() < ChunkHead::bytes_max ? std::optional(cut) : std::nullopt;
    const std::uint64_t fields = head->stored_at - head_bytes;
    if (head->stored_size > room - fields) {
      // A writer that streams its chunks puts in the lengths only afterwards.
      return length == UINT64_MAX || length - fields == head->stored_size ? std::optional(cut) : std::nullopt;
    }
    const std::uint64_t needed = fields + head->stored_size;
    // Zeroed sizes agree with each other, and must not make the records pass for added fields.
    const std::uint64_t added_max = head->stored_size > 0 ? added_bytes_max : head_bytes;
    if (length < needed || length > std::min(room, needed + added_max)) length = needed;
  } else if (op == Op::message) {
    if (length < message_fields_bytes || length > std::min(room, chunk_bytes_max)) {
      const bool is_sized = length >= message_fields_bytes && length <= chunk_bytes_max;
      return is_sized || known_.place_of(in.u16()) ? std::optional(cut) : std::nullopt;
    }
  } else if (length > room) {
    return is_standard && length <= chunk_bytes_max ? std::optional(cut) : std::nullopt;
  } else if (op == Op::footer && length != tail_bytes - head_bytes - magic.size()) {
    return std::nullopt;
  }
  return Record{op, offset, offset + head_bytes + length};
}

/// Whether its first fields agree with its length so well that noise hardly would.
bool Splitter::is_convincing(const Record& record) {
  const ByteView bytes = source_.at(record.offset, ChunkHead::bytes_max);
  FieldReader in(bytes);
  in.op();
  const std::uint64_t length = in.u64();
  const auto has_name = [&] {
    const std::uint32_t size = in.u32();
    const ByteView first = in.take(1);
    return size > 0 && size + std::uint64_t{12} <= length && in.ok() && first[0] > std::byte{' '};
  };
  switch (record.op) {
    case Op::chunk: {
      const std::optional<ChunkHead> head = ChunkHead::of(bytes);
      return head && !head->times.empty() && head->stored_size > 0 &&
             (length == UINT64_MAX || length - head->stored_size == head->stored_at - head_bytes);
    }
    case Op::message:
      return length >= message_fields_bytes && length <= chunk_bytes_max &&
             (known_.place_of(in.u16()) || known_.channels() == 0);
    case Op::message_index:
      return in.take(2).size() == 2 && length % 16 == 6 && in.u32() == length - 6;
    case Op::schema:
      return in.u16() != 0 && has_name();
    case Op::channel:
      return in.take(4).size() == 4 && has_name();
    case Op::metadata:
      return has_name();
    case Op::data_end:
      return length == 4;
    default:
      return record.op == Op::footer;
  }
}

/// The first convincing record that starts in a stretch. Unless it is a chunk, the one after it must convince too.
std::optional<Record> Splitter::search(std::uint64_t from, std::uint64_t to, bool only_chunks) {
  const auto is_wanted = [&](std::byte byte) {
    return only_chunks ? static_cast<Op>(byte) == Op::chunk : is_landmark(byte);
  };
  while (from < to && !stop_.stop_requested()) {
    // Steps end at fixed places, so that each is read once, however many candidates it has.
    const ByteView bytes = source_.at(from, std::min<std::uint64_t>(search_step - from % search_step, to - from));
    if (bytes.empty()) break;
    const auto found = std::ranges::find_if(bytes, is_wanted);
    from += static_cast<std::uint64_t>(found - bytes.begin());
    if (found == bytes.end()) continue;
    const std::optional<Record> record = look(from++);
    if (!record || !is_convincing(*record)) continue;
    if (record->op == Op::chunk) return record;
    if (record->cut) continue;
    if (record->end == end_) return record;
    const std::optional<Record> following = look(record->end);
    if (following && (end_ - record->end < head_bytes + 2 || is_convincing(*following))) return record;
  }
  return std::nullopt;
}

/// Zeros, as a power cut leaves them, have not touched a record that ends in another byte, nor one that an opcode
/// follows. Of other damage nobody can tell.
bool Splitter::may_reach_back(std::uint64_t damage) {
  FieldReader in(source_.at(damage - 1, 1 + head_bytes));
  const ByteView last = in.take(1);
  const Op next = in.op();
  if (!in.ok() || next > Op::data_end || in.u64() != 0) return true;
  return next == Op::none && last[0] == std::byte{0};
}

}  // namespace reel::formats::mcap

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "formats/mcap/file.hpp"
#include "os/error.hpp"

namespace reel::formats::mcap {
namespace {

/// Empty if reel can read it.
std::string obstacle_in(const ChunkHead& head, std::uint64_t stored_bytes) {
  if (!head.compression.empty() && !Decompressor::knows(head.compression)) {
    return fmt::format("is compressed with `{}`, and reel reads only zstd and lz4", os::printable(head.compression));
  }
  const bool is_unfinished = head.stored_size == UINT64_MAX;
  if (stored_bytes <= chunk_bytes_max && (is_unfinished || head.size <= chunk_bytes_max)) return "";
  return fmt::format("holds more than the {} that reel reads at once", os::format_size(chunk_bytes_max));
}

}  // namespace

std::string BlockLoader::load(Block& block, Loaded& into, bool wants_crc) {
  into.messages.clear();
  const auto read = [&](std::uint64_t start, std::uint64_t size, Buffer& buffer) {
    const std::span<std::byte> room = buffer.room(size);
    if (os::read_at(file_.fd.get(), room, start) == size) return ByteView(room);
    throw Error(Errc::damaged, file_.name + " shrank while it was being read; try again once nothing writes to it");
  };
  const std::uint64_t bytes = block.end - block.offset;
  if (!block.is_chunk) {
    const ByteView records = read(block.offset, bytes, into.buffer);
    if (wants_crc) block.crc = crc32(records);
    split(block, {.records = records}, block.offset, into);
    return "";
  }

  const ByteView front = read(block.offset, std::min<std::uint64_t>(bytes, ChunkHead::bytes_max), stored_);
  const std::optional<ChunkHead> head = ChunkHead::of(front);
  if (!head) {
    if (!block.is_last) file_.note_skipped(block.offset, block.end, block.times);
    return "";
  }
  const std::uint32_t front_crc = crc32(front.first(head->stored_at));
  const std::uint64_t start = block.offset + head->stored_at;
  const std::uint64_t size = std::min(head->stored_size, block.end - start);
  if (std::string obstacle = obstacle_in(*head, size); !obstacle.empty()) {
    file_.note(block.offset,
               fmt::format("the chunk at bytes {} to {} of {} {}", block.offset, block.end, file_.name, obstacle),
               block.times);
    return obstacle;
  }
  const bool is_plain = head->compression.empty();
  const ByteView stored = read(start, size, is_plain ? into.buffer : stored_);
  const std::optional<Checked> checked = check(block, *head, stored, into.buffer);
  if (!checked) {
    file_.note_skipped(block.offset, block.end, block.times);
    return "";
  }
  if (wants_crc) {
    const std::uint32_t stored_crc = is_plain && checked->is_verified ? head->crc : crc32(stored);
    block.crc = file_.crc_of(start + size, block.end, join_crcs(front_crc, stored_crc, size));
  }
  split(block, *checked, is_plain ? std::optional(start) : std::nullopt, into);
  return "";
}

/// The records that may be sound. A chunk that fails its check has none, since nothing tells which of them is damaged,
/// unless all that is wrong with it is that the file breaks off there.
std::optional<BlockLoader::Checked> BlockLoader::check(const Block& block, const ChunkHead& head, ByteView stored,
                                                       Buffer& out) {
  const bool is_plain = head.compression.empty();
  const bool is_complete = stored.size() == head.stored_size;
  const auto expand = [&](ByteView bytes) {
    if (is_plain) return Decompressor::Result{bytes, Decompressor::End::whole};
    return decompressor_.run(head.compression, bytes, std::min(head.size, chunk_bytes_max), out);
  };
  if (is_complete) {
    const auto [records, end] = expand(stored);
    // Some writers pad a frame, or leave it open, so the size counts and not how the frame ends.
    const bool is_whole = end != Decompressor::End::broken && records.size() == head.size;
    if (is_whole && head.crc != 0 && crc32(records) == head.crc) return Checked{records, false, true};
    if (is_whole && head.crc == 0) return Checked{records, false, !is_plain && end == Decompressor::End::whole};
  }
  if (!block.is_last) return is_plain && head.crc == 0 ? std::optional(Checked{stored}) : std::nullopt;
  // After a power cut, zeros may stand for the blocks that never reached the disk.
  const ByteView written = is_plain && !is_complete ? stored : without_final_zeros(stored);
  if (is_complete && written.size() == stored.size()) return std::nullopt;
  const auto [records, end] = expand(written);
  return end != Decompressor::End::broken ? std::optional(Checked{records, true}) : std::nullopt;
}

/// `start` is where the records lie in the file. Without one they were compressed, and damage spreads through them.
void BlockLoader::split(const Block& block, const Checked& checked, std::optional<std::uint64_t> start, Loaded& into) {
  const ByteView records = into.records = checked.records;
  into.start = start;
  into.block = block.offset;
  Source source(records);
  Splitter splitter(source, 0, records.size(), file_.definitions);
  bool is_spoilt = false;
  const auto skip = [&](std::uint64_t from, std::uint64_t to) {
    if (start) file_.note_skipped(*start + from, *start + to, block.times);
    is_spoilt = !start;
  };
  const auto define = [&](const Record& record) {
    const ByteView body = records.subspan(record.offset + head_bytes, record.body_bytes());
    if (body.size() > record_bytes_max || !file_.definitions.define(record.op, body)) skip(record.offset, record.end);
  };
  const bool doubts_last = block.doubtful && !checked.is_verified && !checked.is_torn;
  std::vector<Record> deferred;
  std::uint64_t reached = 0;
  while (const std::optional<Record> record = splitter.next()) {
    if (record->cut || record->doubtful || (doubts_last && record->end == records.size())) continue;
    if (record->offset != reached) skip(reached, record->offset);
    reached = record->end;
    if (record->op == Op::message) {
      const auto offset = static_cast<std::uint32_t>(record->offset + head_bytes);
      into.messages.push_back(
          {FieldReader(records.subspan(offset + 6U)).time(), offset, static_cast<std::uint32_t>(record->body_bytes())});
    } else if (record->op == Op::schema || record->op == Op::channel) {
      start ? define(*record) : deferred.push_back(*record);
    }
  }
  if (reached != records.size() && !checked.is_torn) skip(reached, records.size());
  if (is_spoilt) into.messages.clear();
  if (!is_spoilt) std::ranges::for_each(deferred, define);
  if (is_spoilt) file_.note_skipped(block.offset, block.end, block.times);
  drop_orphans(block, into);
}

/// A message of an unknown channel is itself damaged, unless earlier damage may have taken that channel's record.
void BlockLoader::drop_orphans(const Block& block, Loaded& loaded) {
  Definitions& definitions = file_.definitions;
  const bool adopts = !definitions.is_published() && file_.data_limit == file_.size && !file_.contents.damage.empty();
  const std::size_t orphans = std::erase_if(loaded.messages, [&](const Loaded::Message& message) {
    const std::uint16_t id = FieldReader(loaded.records.subspan(message.offset)).u16();
    if (!definitions.place_of(id) && adopts && definitions.channels() < channels_max) definitions.adopt(id);
    return !definitions.place_of(id);
  });
  if (orphans == 0) return;
  file_.note(block.offset + 1,
             fmt::format("bytes {} to {} of {} hold {} of no known channel", block.offset, block.end, file_.name,
                         os::format_count(orphans, "message")),
             block.times);
}

}  // namespace reel::formats::mcap

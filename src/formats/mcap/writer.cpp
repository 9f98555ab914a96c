#include "formats/mcap/writer.hpp"

#include <algorithm>
#include <cassert>
#include <new>
#include <numeric>

#include <fmt/format.h>
#include <zstd.h>

#include "os/copy.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/error.hpp"

namespace reel::formats {
namespace {

using mcap::magic;
using mcap::Op;

constexpr std::string_view compression = "zstd";
/// A reader decompresses a whole chunk to seek.
constexpr std::size_t chunk_bytes = 2 * os::mib;

/// Appends little-endian fields to a buffer.
class Fields {
 public:
  explicit Fields(Bytes& out) : out_(out) {}

  Fields& u16(std::uint64_t value) { return number(value, 2); }
  Fields& u32(std::uint64_t value) { return number(value, 4); }
  Fields& u64(std::uint64_t value) { return number(value, 8); }
  Fields& op(Op code) { return number(static_cast<std::uint8_t>(code), 1); }
  Fields& raw(ByteView bytes) {
    out_.insert(out_.end(), bytes.begin(), bytes.end());
    return *this;
  }
  Fields& sized(ByteView bytes) { return u32(bytes.size()).raw(bytes); }
  Fields& string(std::string_view text) { return sized(os::bytes_of(text)); }
  Fields& properties(const mcap::Properties& map) {
    Bytes entries;
    for (const auto& [key, value] : map) Fields(entries).string(key).string(value);
    return sized(entries);
  }

  /// Appends a record whose fields `fill` appends, and which `following` more bytes will complete.
  template <typename Fill>
  void record(Op code, const Fill& fill, std::size_t following = 0) {
    op(code).u64(0);
    const std::size_t start = out_.size();
    fill(*this);
    os::put_little_endian(&out_[start - 8], out_.size() - start + following, 8);
  }

 private:
  Fields& number(std::uint64_t value, std::size_t size) {
    out_.resize(out_.size() + size);
    os::put_little_endian(&out_[out_.size() - size], value, size);
    return *this;
  }

  Bytes& out_;
};

template <typename Fill>
Bytes make_record(Op code, const Fill& fill, std::size_t following = 0) {
  Bytes out;
  Fields(out).record(code, fill, following);
  return out;
}

void require_id(std::size_t id) {
  if (id > UINT16_MAX) throw Error(Errc::limit_exceeded, "MCAP holds at most 65,535 channels; choose fewer streams");
}

}  // namespace

McapWriter::McapWriter(os::OutputFile& file, std::string_view profile, std::string_view version)
    : file_(file), context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  const std::string library = fmt::format("{}{}", mcap::own_library, version);
  write(os::bytes_of(magic));
  write(make_record(Op::header, [&](Fields& out) { out.string(profile).string(library); }));
}

std::uint16_t McapWriter::add_schema(std::string_view name, std::string_view encoding, std::string_view text) {
  require_id(schema_count_ + 1U);
  const std::uint16_t id = ++schema_count_;
  const Bytes record =
      make_record(Op::schema, [&](Fields& out) { out.u16(id).string(name).string(encoding).string(text); });
  for (Bytes* to : {&schemas_, &filling_.records}) Fields(*to).raw(record);
  return id;
}

std::uint16_t McapWriter::add_channel(std::uint16_t schema, std::string_view topic, std::string_view encoding,
                                      const mcap::Properties& metadata) {
  require_id(counts_.size() + 1);
  counts_.push_back(0);
  const auto id = static_cast<std::uint16_t>(counts_.size());
  const Bytes record = make_record(
      Op::channel, [&](Fields& out) { out.u16(id).u16(schema).string(topic).string(encoding).properties(metadata); });
  for (Bytes* to : {&channels_, &filling_.records}) Fields(*to).raw(record);
  return id;
}

void McapWriter::add_message(std::uint16_t channel, const Envelope& envelope,
                             const std::function<void(Bytes&)>& append) {
  const auto log_time = static_cast<std::uint64_t>(envelope.reception_ns);
  assert(channel >= 1 && channel <= counts_.size());
  Fields(filling_.indexes[channel]).u64(log_time).u64(filling_.records.size());
  Fields(filling_.records).record(Op::message, [&](Fields& out) {
    out.u16(channel).u32(envelope.sequence).u64(log_time).u64(static_cast<std::uint64_t>(envelope.publish_ns));
    append(filling_.records);
  });
  ++counts_[channel - 1];
  filling_.start_time = std::min(filling_.start_time, log_time);
  filling_.end_time = std::max(filling_.end_time, log_time);
  if (filling_.records.size() >= chunk_bytes) send_chunk();
}

void McapWriter::send_chunk() {
  if (writing_.valid()) writing_.get();
  if (filling_.indexes.empty()) return;
  ++chunk_count_;
  start_time_ = std::min(start_time_, filling_.start_time);
  end_time_ = std::max(end_time_, filling_.end_time);
  std::swap(filling_, leaving_);
  filling_.records.clear();
  filling_ = {.records = std::move(filling_.records)};
  writing_ = std::async(std::launch::async, [this] { write_chunk(); });
}

void McapWriter::write_chunk() {
  const Chunk& chunk = leaving_;
  compressed_.resize(std::max(compressed_.size(), ZSTD_compressBound(chunk.records.size())));
  const std::size_t size = ZSTD_compress2(context_.get(), compressed_.data(), compressed_.size(), chunk.records.data(),
                                          chunk.records.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(Errc::codec_failed, fmt::format("zstd failed: {}; free some memory", ZSTD_getErrorName(size)));
  }
  const std::uint64_t start = file_.size();
  const auto head = [&](Fields& out) {
    out.u64(chunk.start_time).u64(chunk.end_time).u64(chunk.records.size()).u32(mcap::crc32(chunk.records));
    out.string(compression).u64(size);
  };
  write(make_record(Op::chunk, head, size));
  write(std::span(compressed_).first(size));
  const std::uint64_t indexes_start = file_.size();
  Bytes offsets;
  for (const auto& index : chunk.indexes) {
    Fields(offsets).u16(index.first).u64(file_.size());
    write(make_record(Op::message_index, [&](Fields& out) { out.u16(index.first).sized(index.second); }));
  }
  Fields(chunk_indexes_).record(Op::chunk_index, [&](Fields& out) {
    out.u64(chunk.start_time).u64(chunk.end_time).u64(start).u64(indexes_start - start).sized(offsets);
    out.u64(file_.size() - indexes_start).string(compression).u64(size).u64(chunk.records.size());
  });
}

void McapWriter::write(ByteView bytes) {
  crc_ = mcap::crc32(bytes, crc_);
  file_.write(bytes);
}

Bytes McapWriter::statistics(std::size_t metadata_count) const {
  Bytes by_channel;
  for (std::size_t i = 0; i < counts_.size(); ++i) Fields(by_channel).u16(i + 1).u64(counts_[i]);
  return make_record(Op::statistics, [&](Fields& out) {
    out.u64(std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0})).u16(schema_count_).u32(counts_.size());
    out.u32(0).u32(metadata_count).u32(chunk_count_);  // Attachments, metadata and chunks.
    out.u64(std::min(start_time_, end_time_)).u64(end_time_).sized(by_channel);
  });
}

void McapWriter::finish(const mcap::Metadata& metadata) {
  send_chunk();
  if (writing_.valid()) writing_.get();
  write(filling_.records);  // Channels that no message has followed.
  Bytes metadata_indexes;
  for (const auto& entry : metadata) {
    const Bytes record =
        make_record(Op::metadata, [&](Fields& out) { out.string(entry.first).properties(entry.second); });
    Fields(metadata_indexes).record(Op::metadata_index, [&](Fields& out) {
      out.u64(file_.size()).u64(record.size()).string(entry.first);
    });
    write(record);
  }
  write(make_record(Op::data_end, [&](Fields& out) { out.u32(crc_); }));

  crc_ = 0;
  const std::uint64_t summary_start = file_.size();
  Bytes offsets;
  const auto write_group = [&](Op code, const Bytes& records) {
    if (records.empty()) return;
    Fields(offsets).record(Op::summary_offset,
                           [&](Fields& out) { out.op(code).u64(file_.size()).u64(records.size()); });
    write(records);
  };
  write_group(Op::schema, schemas_);
  write_group(Op::channel, channels_);
  write_group(Op::statistics, statistics(metadata.size()));
  write_group(Op::chunk_index, chunk_indexes_);
  write_group(Op::metadata_index, metadata_indexes);
  const std::uint64_t offsets_start = file_.size();
  write(offsets);
  write(make_record(Op::footer, [&](Fields& out) { out.u64(summary_start).u64(offsets_start); }, sizeof crc_));
  Bytes crc;
  Fields(crc).u32(crc_);
  write(crc);
  write(os::bytes_of(magic));
  file_.flush();
}

}  // namespace reel::formats

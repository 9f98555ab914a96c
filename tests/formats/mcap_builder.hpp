// MCAP files for tests, in each of the format's layouts, written without the product's help.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <libdeflate.h>
#include <lz4frame.h>
#include <zstd.h>

namespace reel::test {

struct McapMessage {
  std::uint16_t channel = 1;  ///< Its topic is `/tN`.
  std::int64_t time = 0;      ///< It is published 7 ns earlier, and has the sequence number `time % 1000`.
  std::string data;

  bool operator==(const McapMessage&) const = default;
};

struct McapLayout {
  std::size_t per_chunk = 10;  ///< 0 for no chunks.
  std::string compression;
  bool crcs = true;
  bool indexes = true;
  bool summary = true;
  std::string library = "test";
};

struct McapFile {
  std::string bytes;
  std::vector<std::size_t> chunks;  ///< Where each starts.
  std::size_t data_end = 0;
};

namespace mcap {

inline std::string number(std::uint64_t value, std::size_t size) {
  std::string out;
  for (; size > 0; --size, value >>= 8U) out += static_cast<char>(value);
  return out;
}
inline std::string sized(const std::string& text) { return number(text.size(), 4) + text; }
inline std::string record(int op, const std::string& body) { return number(op, 1) + number(body.size(), 8) + body; }
inline std::string crc(std::string_view bytes, bool wanted) {
  return number(wanted ? libdeflate_crc32(0, bytes.data(), bytes.size()) : 0, 4);
}

inline std::string schema() {
  return record(3, number(1, 2) + sized("pkg/msg/T") + sized("ros2msg") + sized("uint8 a\n"));
}
inline std::string channel(std::uint16_t id) {
  const std::string keys = sized("offered_qos_profiles") + sized(id == 2 ? "- durability: 1" : "") +
                           sized("topic_type_hash") + sized("RIHS01_ab") + sized("own") + sized("key");
  return record(4, number(id, 2) + number(1, 2) + sized("/t" + std::to_string(id)) + sized("cdr") + sized(keys));
}
inline std::string message(const McapMessage& one) {
  return record(5, number(one.channel, 2) + number(one.time % 1000, 4) + number(one.time, 8) + number(one.time - 7, 8) +
                       one.data);
}

inline std::string compress(const std::string& compression, const std::string& records) {
  std::string out(2 * records.size() + 256, '\0');
  if (compression == "zstd") {
    out.resize(ZSTD_compress(out.data(), out.size(), records.data(), records.size(), 1));
  } else if (compression == "lz4") {
    out.resize(LZ4F_compressFrame(out.data(), out.size(), records.data(), records.size(), nullptr));
  } else {
    return records;
  }
  return out;
}

}  // namespace mcap

inline McapFile build_mcap(const std::vector<McapMessage>& messages, const McapLayout& layout = {}) {
  using namespace mcap;
  const std::string magic = "\x89MCAP0\r\n";
  McapFile file{magic + record(1, sized("ros2") + sized(layout.library))};
  std::string& out = file.bytes;
  std::map<std::uint16_t, std::uint64_t> counts;
  std::map<std::uint16_t, std::string> indexes;
  std::string records = schema();
  std::string chunk_indexes;
  const auto times = [&](std::size_t from, std::size_t to) {
    if (from == to) return number(0, 16);
    const auto [first, last] =
        std::minmax_element(&messages[from], &messages[to - 1] + 1, [](auto& a, auto& b) { return a.time < b.time; });
    return number(first->time, 8) + number(last->time, 8);
  };
  for (std::size_t i = 0, from = 0; i < messages.size(); ++i) {
    if (counts[messages[i].channel]++ == 0) records += channel(messages[i].channel);
    indexes[messages[i].channel] += number(messages[i].time, 8) + number(records.size(), 8);
    records += message(messages[i]);
    if (layout.per_chunk == 0 || (i + 1 - from < layout.per_chunk && i + 1 < messages.size())) continue;
    const std::string stored = compress(layout.compression, records);
    const std::string head = times(from, i + 1) + number(records.size(), 8) + crc(records, layout.crcs) +
                             sized(layout.compression) + number(stored.size(), 8);
    file.chunks.push_back(out.size());
    out += record(6, head + stored);
    chunk_indexes +=
        record(8, times(from, i + 1) + number(file.chunks.back(), 8) + number(out.size() - file.chunks.back(), 8) +
                      number(0, 12) + sized(layout.compression) + number(stored.size(), 8) + number(records.size(), 8));
    for (const auto& [id, entries] : indexes) out += layout.indexes ? record(7, number(id, 2) + sized(entries)) : "";
    indexes.clear();
    records.clear();
    from = i + 1;
  }
  out += records;
  const std::string metadata = record(12, sized("robot") + sized(sized("serial") + sized("42")));
  const std::string metadata_index = record(13, number(out.size(), 8) + number(metadata.size(), 8) + sized("robot"));
  out += metadata;
  file.data_end = out.size();
  out += record(15, crc(out, layout.crcs));
  const std::size_t summary = out.size();
  std::size_t offsets = 0;
  if (layout.summary) {
    std::string by_channel;
    out += schema();
    for (const auto& [id, count] : counts) {
      out += channel(id);
      by_channel += number(id, 2) + number(count, 8);
    }
    const std::string group = record(14, number(8, 1) + number(out.size(), 8) + number(chunk_indexes.size(), 8));
    out += chunk_indexes + metadata_index;
    out += record(11, number(messages.size(), 8) + number(1, 2) + number(counts.size(), 4) + number(0, 4) +
                          number(1, 4) + number(file.chunks.size(), 4) + times(0, messages.size()) + sized(by_channel));
    offsets = out.size();
    out += group;
  }
  out += number(2, 1) + number(20, 8) + number(layout.summary ? summary : 0, 8) + number(offsets, 8);
  out += crc(std::string_view(out).substr(summary), layout.crcs) + magic;
  return file;
}

}  // namespace reel::test

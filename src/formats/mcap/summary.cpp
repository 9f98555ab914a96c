#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "formats/mcap/file.hpp"

namespace reel::formats::mcap {
namespace {

/// The chunk indexes make a summary grow with its file. A larger one is opened without reading them for its CRC.
constexpr std::uint64_t checked_bytes_max = 256 * os::kib;

struct Footer {
  std::uint64_t summary = 0;
  std::uint64_t offsets = 0;
  std::uint32_t crc = 0;
  bool is_sound = false;
};

Footer footer_of(const File& file) {
  Source source = file.source();
  const std::uint64_t start = file.size - tail_bytes;
  FieldReader in(source.at(start, tail_bytes));
  const bool is_footer = in.op() == Op::footer && in.u64() == tail_bytes - head_bytes - magic.size();
  Footer footer{in.u64(), in.u64(), in.u32()};
  if (footer.offsets == 0) footer.offsets = start;
  footer.is_sound = is_footer && footer.summary <= footer.offsets && footer.offsets <= start;
  return footer;
}

class SummaryReader {
 public:
  SummaryReader(File& file, const Footer& footer) : file_(file), footer_(footer), source_(file.source()) {}

  /// False if it is malformed.
  [[nodiscard]] bool read() {
    const auto [indexes, indexes_end] = chunk_indexes();
    for (std::uint64_t offset = footer_.summary; offset < footer_.offsets;) {
      FieldReader head(source_.at(offset, head_bytes));
      const Op op = head.op();
      const std::uint64_t length = head.u64();
      if (op == Op::chunk_index && offset == indexes) {
        offset = indexes_end;
        continue;
      }
      offset += head_bytes;
      if (op == Op::none || offset > footer_.offsets || length > std::min(record_bytes_max, footer_.offsets - offset)) {
        return false;
      }
      if (!take(op, source_.at(offset, length))) return false;
      offset += length;
    }
    return true;
  }

  /// Fills in the contents, unless the summary leaves something out that only the data can tell.
  [[nodiscard]] bool fill() {
    Definitions& definitions = file_.definitions;
    const auto add = [](std::uint64_t sum, const auto& entry) { return sum + entry.second; };
    if (!file_.promised || std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0}, add) != *file_.promised ||
        definitions.channels() < channels_ || !definitions.has_all_schemas() || metadata_found_ < metadata_ ||
        times_.empty() ||
        !std::ranges::all_of(
            counts_, [&](const auto& entry) { return definitions.place_of(entry.first).has_value(); })) {
      return false;
    }
    Log::Contents& contents = file_.contents;
    contents.channels.resize(definitions.channels());
    for (const auto& [id, count] : counts_) contents.channels[*definitions.place_of(id)].messages = count;
    if (*file_.promised > 0) std::tie(contents.first_ns, contents.last_ns) = std::pair(times_.first, times_.last);
    note_attachments(file_, attachments_);
    return true;
  }

 private:
  /// Where they start and end, if the summary offsets tell.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> chunk_indexes() {
    FieldReader in(source_.at(footer_.offsets, std::min(8 * os::kib, file_.size - tail_bytes - footer_.offsets)));
    while (in.op() == Op::summary_offset) {
      FieldReader group(in.take(in.u64()));
      const Op op = group.op();
      const std::uint64_t start = group.u64();
      const std::uint64_t size = group.u64();
      if (op == Op::chunk_index && size > 0 && start < footer_.offsets && size <= footer_.offsets - start) {
        return {start, start + size};
      }
    }
    return {};
  }

  [[nodiscard]] bool take(Op op, ByteView body) {
    FieldReader in(body);
    if (op == Op::schema || op == Op::channel) return file_.definitions.define(op, body);
    if (op == Op::metadata_index) {
      metadata_found_ += read_metadata(in.u64()) ? 1 : 0;
    } else if (op == Op::statistics) {
      file_.promised = in.u64();
      in.u16();  // Schemas.
      channels_ = in.u32();
      attachments_ = in.u32();
      metadata_ = in.u32();
      in.u32();  // Chunks.
      times_ = {in.time(), in.time()};
      if (*file_.promised == 0) times_ = {0, 0};
      for (FieldReader counts(in.sized()); !counts.empty();) {
        const std::uint16_t id = counts.u16();
        counts_[id] = counts.u64();
      }
    }
    return in.ok() && op != Op::message && op != Op::chunk && op != Op::footer;
  }

  [[nodiscard]] bool read_metadata(std::uint64_t offset) {
    if (offset < metadata_end_) return false;  // Else many entries could have one large record read over and over.
    Source source = file_.source();
    FieldReader head(source.at(offset, head_bytes));
    if (head.op() != Op::metadata) return false;
    const std::uint64_t length = head.u64();
    if (length > record_bytes_max) return false;
    metadata_end_ = offset + head_bytes + length;
    return file_.definitions.add_metadata(source.at(offset + head_bytes, length));
  }

  File& file_;
  Footer footer_;
  Source source_;
  std::map<std::uint16_t, std::uint64_t> counts_;
  TimeRange times_;
  std::uint64_t channels_ = 0;
  std::uint64_t attachments_ = 0;
  std::uint64_t metadata_ = 0;
  std::uint64_t metadata_found_ = 0;
  std::uint64_t metadata_end_ = 0;
};

}  // namespace

bool read_summary(File& file) {
  if (!file.has_end) return false;
  const Footer footer = footer_of(file);
  if (footer.is_sound && footer.summary == 0) return false;
  SummaryReader reader(file, footer);
  const bool is_large = file.size - footer.summary > checked_bytes_max;
  if (!footer.is_sound || !(is_large || summary_matches_crc(file)) || !reader.read()) {
    file.summary_damaged = true;
    file.promised.reset();
    file.definitions = Definitions(file.name);
    return false;
  }
  file.summary_unchecked = is_large;
  file.data_limit = footer.summary;
  if (reader.fill()) return true;
  file.definitions.forget_metadata();
  return false;
}

bool summary_matches_crc(const File& file) {
  const Footer footer = footer_of(file);
  return footer.crc == 0 || file.crc_of(footer.summary, file.size - magic.size() - sizeof footer.crc) == footer.crc;
}

void note_attachments(File& file, std::uint64_t count) {
  if (count == 0) return;
  file.contents.notices.push_back(fmt::format("{} has {}, which reel leaves out; `mcap get attachment` extracts them",
                                              file.name, os::format_count(count, "attachment")));
}

}  // namespace reel::formats::mcap

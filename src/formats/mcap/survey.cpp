#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "formats/mcap/file.hpp"
#include "reel/error.hpp"

namespace reel::formats::mcap {
namespace {

/// Messages outside chunks are read about so many bytes at a time.
constexpr std::uint64_t run_bytes = 256 * os::kib;

class Surveyor {
 public:
  Surveyor(File& file, const std::stop_token& stop)
      : file_(file),
        stop_(stop),
        source_(file.source()),
        loader_(file),
        counts_(!file.definitions.is_published()),
        keeps_order_(file.is_own),
        reached_(file.has_start ? magic.size() : 0) {}

  [[nodiscard]] Plan run() {
    Splitter splitter(source_, reached_, file_.data_limit, file_.definitions, stop_);
    bool has_footer = false;
    while (const std::optional<Record> record = splitter.next()) {
      const bool is_adjacent = record->offset == reached_;
      const bool continues_run = record->op == Op::message && !plan_.blocks.empty() && !plan_.blocks.back().is_chunk &&
                                 plan_.blocks.back().end == record->offset && plan_.blocks.back().memory < run_bytes;
      if (!is_adjacent || (record->op != Op::message_index && !continues_run)) finish_block();
      if (!is_adjacent) skip(reached_, record->offset);
      reached_ = record->end;
      ends_in_chunk_ = record->cut;
      has_footer = record->op == Op::footer;
      if (has_footer) break;
      take(*record);
    }
    if (stop_.stop_requested()) return std::move(plan_);
    if (is_open_) plan_.blocks.back().is_last = !file_.has_end && plan_.blocks.back().end == reached_;
    finish_block();
    if (!has_readable_ && !obstacle_.empty()) {
      throw Error(Errc::limit_exceeded, fmt::format("each chunk of {} {}; have its writer use zstd and smaller chunks, "
                                                    "or rewrite it with `mcap compress`",
                                                    file_.name, obstacle_));
    }
    if (counts_) {
      if (!all_.empty()) std::tie(file_.contents.first_ns, file_.contents.last_ns) = std::pair(all_.first, all_.last);
      note_attachments(file_, attachments_);
    }
    note_end(has_footer);
    if (!keeps_order_) order_by_time();
    return std::move(plan_);
  }

 private:
  void take(const Record& record) {
    const auto body = [&] {
      return record.body_bytes() > record_bytes_max ? ByteView()
                                                    : source_.at(record.offset + head_bytes, record.body_bytes());
    };
    bool is_sound = true;
    if (record.op == Op::message) {
      add_message(record);
    } else if (record.op == Op::chunk) {
      add_chunk(record);
    } else if (record.op == Op::message_index) {
      if (is_open_ && !counts_ && !keeps_order_) add_index(body());
    } else if (record.op == Op::schema || record.op == Op::channel) {
      is_sound = file_.definitions.define(record.op, body());
    } else if (record.op == Op::metadata) {
      is_sound = !counts_ || file_.definitions.add_metadata(body());
    } else if (record.op == Op::attachment) {
      ++attachments_;
    } else if (record.op == Op::data_end) {
      plan_.data_end = record.offset;
      plan_.data_crc = FieldReader(body()).u32();
    }
    if (!is_sound) skip(record.offset, record.end);
  }

  Block& start_block(const Record& record) {
    if (plan_.blocks.size() == chunks_max) {
      throw Error(Errc::limit_exceeded, fmt::format("{} has more than {}; `mcap compress` rewrites it with fewer",
                                                    file_.name, os::format_count(chunks_max, "chunk")));
    }
    is_open_ = true;
    seen_ = {};
    return plan_.blocks.emplace_back(Block{.offset = record.offset, .end = record.end});
  }

  void add_message(const Record& record) {
    Block& block = is_open_ ? plan_.blocks.back() : start_block(record);
    block.end = record.end;
    block.memory = static_cast<std::uint32_t>(block.end - block.offset);
    FieldReader in(source_.at(record.offset + head_bytes, message_fields_bytes));
    const std::uint16_t channel = in.u16();
    in.u32();
    const std::int64_t time = in.time();
    block.times.add(time);
    if (!counts_) see(channel, time);
  }

  void add_chunk(const Record& record) {
    Block& block = start_block(record);
    block.is_chunk = true;
    block.doubtful = record.doubtful;
    if (const std::optional<ChunkHead> head = ChunkHead::of(source_.at(record.offset, ChunkHead::bytes_max))) {
      block.memory = static_cast<std::uint32_t>(std::min(head->size, chunk_bytes_max));
      // Zero stands for no messages, or for a chunk that was not finished.
      if (head->times.last != 0) block.times = head->times;
    }
  }

  void add_index(ByteView body) {
    FieldReader in(body);
    const std::uint16_t channel = in.u16();
    index_.clear();
    for (FieldReader entries(in.sized()); !entries.empty();) {
      const std::int64_t time = entries.time();
      index_.emplace_back(entries.u64(), time);
    }
    if (!std::ranges::is_sorted(index_)) std::ranges::sort(index_);  // Some writers list them by time.
    for (const auto& [offset, time] : index_) see(channel, time);
  }

  /// Loads the last block, unless its indexes have told enough and another has shown that reel can read the file.
  void finish_block() {
    if (!std::exchange(is_open_, false)) return;
    Block& block = plan_.blocks.back();
    const bool is_known = !counts_ && (keeps_order_ || !seen_.empty());
    if (!is_known || !has_readable_) {
      std::string obstacle = loader_.load(block, loaded_);
      has_readable_ = has_readable_ || obstacle.empty();
      if (!obstacle.empty()) obstacle_ = std::move(obstacle);
    }
    if (!is_known) {
      for (const Loaded::Message& message : loaded_.messages) count(message);
      block.memory = loaded_.messages.empty() ? 0 : static_cast<std::uint32_t>(loaded_.records.size());
    }
    if (!seen_.empty()) block.times = seen_;
    if (block.times.empty()) block.times = {latest_, latest_};
    // The damage before it has cost messages up to its first.
    for (; untimed_ < file_.contents.damage.size() && untimed_ < gaps_end_; ++untimed_) {
      Damage& damage = file_.contents.damage[untimed_];
      const double ts = static_cast<double>(block.times.first) / 1e9;
      damage.first_ts = plan_.blocks.size() == 1 ? ts : std::min(damage.first_ts, ts);
      damage.last_ts = std::max(damage.last_ts, ts);
    }
    latest_ = block.times.last;
  }

  void count(const Loaded::Message& message) {
    const std::uint16_t id = FieldReader(loaded_.records.subspan(message.offset)).u16();
    see(id, message.time);
    if (!counts_) return;
    std::deque<Channel>& channels = file_.contents.channels;
    channels.resize(file_.definitions.channels());
    Channel& channel = channels[*file_.definitions.place_of(id)];
    if (channel.messages++ == 0) channel.first_ns = channel.last_ns = message.time;
    channel.first_ns = std::min(channel.first_ns, message.time);
    channel.last_ns = std::max(channel.last_ns, message.time);
    channel.bytes += message.size - message_fields_bytes;
    channel.largest_bytes = std::max(channel.largest_bytes, message.size - message_fields_bytes);
  }

  void see(std::uint16_t channel, std::int64_t time) {
    if (channel >= last_times_.size()) last_times_.resize(channel + std::size_t{1}, INT64_MIN);
    // A clock was set back, so sorting would shuffle the times before that into those after it.
    if (time < std::exchange(last_times_[channel], time)) keeps_order_ = true;
    seen_.add(time);
    all_.add(time);
  }

  void skip(std::uint64_t start, std::uint64_t end) {
    if (untimed_ == gaps_end_) untimed_ = file_.contents.damage.size();
    file_.note_skipped(start, end, {latest_, latest_});
    gaps_end_ = file_.contents.damage.size();
  }

  void note_end(bool has_footer) {
    const TimeRange times{std::min(latest_, file_.contents.last_ns), std::max(latest_, file_.contents.last_ns)};
    if (has_footer && reached_ + magic.size() < file_.size &&
        os::text_of(source_.at(reached_, magic.size())) == magic) {
      const std::uint64_t rest = file_.size - reached_ - magic.size();
      file_.note(file_.size, fmt::format("{} goes on for {} after its footer", file_.name, os::format_size(rest)),
                 times);
    } else if (!file_.has_end) {
      std::string rest =
          ends_in_chunk_ ? fmt::format(", within the chunk that starts at {}", plan_.blocks.back().offset) : "";
      if (!has_footer && reached_ < file_.size) rest = fmt::format(", and has no whole record after byte {}", reached_);
      file_.note(file_.size, fmt::format("{} is cut short at byte {}{}", file_.name, file_.size, rest), times);
    } else if (!has_footer && reached_ < file_.data_limit) {
      file_.note_skipped(reached_, file_.data_limit, times);
    }
    if ((file_.summary_damaged && file_.contents.damage.empty()) ||
        (file_.summary_unchecked && !summary_matches_crc(file_))) {
      file_.note(file_.size, fmt::format("the summary of {} is damaged", file_.name), times);
    }
  }

  void order_by_time() {
    const std::vector<Block>& blocks = plan_.blocks;
    std::vector<std::uint32_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return blocks[index].times.first; });
    using Open = std::pair<std::int64_t, std::uint32_t>;  // Its last time, and its memory.
    std::priority_queue<Open, std::vector<Open>, std::greater<>> open;
    std::uint64_t bytes = 0;
    for (const std::uint32_t index : order) {
      for (; !open.empty() && open.top().first <= blocks[index].times.first; open.pop()) bytes -= open.top().second;
      if (bytes > open_bytes_max) {
        return file_.contents.notices.push_back(
            fmt::format("{} is read in the file's order, since more than {} of its chunks overlap in time; `mcap sort` "
                        "orders it by time",
                        file_.name, os::format_size(open_bytes_max)));
      }
      open.emplace(blocks[index].times.last, blocks[index].memory);
      bytes += blocks[index].memory;
    }
    plan_.by_time = std::move(order);
  }

  File& file_;
  std::stop_token stop_;
  Source source_;
  BlockLoader loader_;
  Loaded loaded_;
  Plan plan_;
  bool counts_;       ///< No summary has told the channels' totals.
  bool keeps_order_;  ///< The file's.
  std::uint64_t reached_;
  bool is_open_ = false;  ///< More of the last block, or its indexes, may follow.
  bool ends_in_chunk_ = false;
  bool has_readable_ = false;
  std::string obstacle_;
  std::uint64_t attachments_ = 0;
  TimeRange seen_;  ///< In the last block.
  TimeRange all_;
  std::int64_t latest_ = 0;               ///< The last finished block's.
  std::vector<std::int64_t> last_times_;  ///< By channel id.
  std::vector<std::pair<std::uint64_t, std::int64_t>> index_;
  /// The entries of the damage that still wait for the time of the next message.
  std::size_t untimed_ = 0;
  std::size_t gaps_end_ = 0;
};

}  // namespace

Plan survey(File& file, const std::stop_token& stop) { return Surveyor(file, stop).run(); }

}  // namespace reel::formats::mcap

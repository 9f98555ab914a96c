#include "formats/mcap/reader.hpp"

#include <algorithm>
#include <cassert>
#include <chrono>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "formats/mcap/file.hpp"

namespace reel::formats {
namespace mcap {
namespace {

/// Merges the blocks that overlap in time, or gives one after the other.
class McapWalk final : public Walk {
 public:
  McapWalk(File& file, std::optional<Plan>& plan, std::stop_token stop)
      : file_(file), plan_(plan), stop_(std::move(stop)), loader_(file) {}

  [[nodiscard]] const LogMessage* next() override {
    if (!plan_) {
      Plan plan = survey(file_, stop_);
      if (stop_.stop_requested()) return nullptr;
      plan_ = std::move(plan);
    }
    leave_message();
    while (!stop_.stop_requested() && is_block_due()) open_block();
    if (stop_.stop_requested()) return nullptr;
    if (open_.empty()) {
      check_totals();
      return nullptr;
    }
    const Open& first = open_.front();
    const Loaded::Message& message = first.loaded->messages[first.position];
    const ByteView body = first.loaded->records.subspan(message.offset, message.size);
    FieldReader in(body);
    message_.channel = *file_.definitions.place_of(in.u16());
    const std::uint32_t sequence = in.u32();
    message_.envelope = Envelope{.reception_ns = in.time(), .publish_ns = in.time(), .sequence = sequence};
    message_.time = std::chrono::microseconds(message.time / 1000);
    payload_ = body.subspan(message_fields_bytes);
    message_.size = payload_.size();
    const std::optional<std::uint64_t> start = first.loaded->start;
    message_.spot = {.block = start ? 0 : first.loaded->block + 1,
                     .offset = start.value_or(0) + message.offset + message_fields_bytes};
    ++given_;
    stands_ = true;
    return &message_;
  }

  [[nodiscard]] ByteView load(std::size_t /*bytes*/) override {
    assert(stands_);
    return payload_;
  }

 private:
  struct Open {
    std::pair<std::int64_t, std::size_t> key;  ///< The time of its next message, and its index in the file.
    std::size_t position = 0;
    std::unique_ptr<Loaded> loaded;
  };

  void leave_message() {
    if (!std::exchange(stands_, false)) return;
    std::ranges::pop_heap(open_, std::greater(), &Open::key);
    Open& left = open_.back();
    if (++left.position < left.loaded->messages.size()) {
      left.key.first = left.loaded->messages[left.position].time;
      std::ranges::push_heap(open_, std::greater(), &Open::key);
      return;
    }
    open_bytes_ -= left.loaded->records.size();
    spare_ = std::move(left.loaded);
    open_.pop_back();
  }

  [[nodiscard]] bool is_block_due() const {
    if (opened_ == plan_->blocks.size()) return false;
    if (open_.empty()) return true;
    // The survey has ruled out so many bytes, unless the indexes lie.
    if (plan_->by_time.empty() || open_bytes_ > open_bytes_max) return false;
    const std::size_t index = plan_->by_time[opened_];
    return std::pair(plan_->blocks[index].times.first, index) < open_.front().key;
  }

  void open_block() {
    const bool by_time = !plan_->by_time.empty();
    const std::size_t index = by_time ? plan_->by_time[opened_] : opened_;
    Block& block = plan_->blocks[index];
    // Many small blocks may be open at once, and must not each inherit a large one's memory.
    if (!spare_ || (!open_.empty() && spare_->buffer.capacity() / 4 > block.memory))
      spare_ = std::make_unique<Loaded>();
    loader_.load(block, *spare_, plan_->data_crc != 0);
    ++opened_;
    std::vector<Loaded::Message>& messages = spare_->messages;
    if (messages.empty()) return;
    if (by_time && !std::ranges::is_sorted(messages, {}, &Loaded::Message::time)) {
      std::ranges::stable_sort(messages, {}, &Loaded::Message::time);
    }
    open_bytes_ += spare_->records.size();
    open_.push_back({{messages.front().time, index}, 0, std::move(spare_)});
    std::ranges::push_heap(open_, std::greater(), &Open::key);
  }

  /// Finds the damage that leaves all records well-formed.
  void check_totals() {
    const std::uint32_t expected = std::exchange(plan_->data_crc, 0);
    if (!file_.contents.damage.empty()) return;
    if (file_.promised && given_ < *file_.promised) {
      return file_.note(file_.size, fmt::format("{} lacks {} that its summary counts", file_.name,
                                                os::format_count(*file_.promised - given_, "message")));
    }
    if (expected == 0) return;
    std::uint32_t crc = 0;
    std::uint64_t reached = 0;
    for (const Block& block : plan_->blocks) {
      crc = join_crcs(file_.crc_of(reached, block.offset, crc), block.crc, block.end - block.offset);
      reached = block.end;
    }
    if (file_.crc_of(reached, plan_->data_end, crc) == expected) return;
    file_.note(
        file_.size,
        fmt::format("{} does not match its CRC, so any message that no chunk's CRC covers may be altered", file_.name));
  }

  File& file_;
  std::optional<Plan>& plan_;
  std::stop_token stop_;
  BlockLoader loader_;
  std::vector<Open> open_;  ///< A heap, with the earliest in front.
  std::unique_ptr<Loaded> spare_;
  std::size_t opened_ = 0;
  std::uint64_t open_bytes_ = 0;
  std::uint64_t given_ = 0;
  bool stands_ = false;  ///< On the message of the block in front.
  LogMessage message_;
  ByteView payload_;
};

class McapLog final : public Log {
 public:
  McapLog(const std::filesystem::path& path, const std::stop_token& stop) : file_(path) {
    if (!read_summary(file_)) plan_ = survey(file_, stop);
    file_.definitions.publish(file_.contents);
  }

  [[nodiscard]] const Contents& contents() const override { return file_.contents; }
  [[nodiscard]] std::unique_ptr<Walk> walk(std::stop_token stop) override {
    return std::make_unique<McapWalk>(file_, plan_, std::move(stop));
  }

 private:
  File file_;
  std::optional<Plan> plan_;  ///< With a sound summary, the first walk makes it.
};

}  // namespace
}  // namespace mcap

std::unique_ptr<Log> open_mcap(const std::filesystem::path& path, const std::stop_token& stop) {
  return std::make_unique<mcap::McapLog>(path, stop);
}

}  // namespace reel::formats

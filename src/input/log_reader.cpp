// The messages of a bag or a log as rows.

#include <algorithm>
#include <chrono>
#include <limits>

#include <fmt/format.h>

#include "formats/rosbag2/bag.hpp"
#include "input/log_input.hpp"
#include "store/format/totals.hpp"

namespace reel::input {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Enough for a header at the start of a message.
constexpr std::size_t head_bytes = 4096;

}  // namespace

class LogInput::MessageReader final : public Reader {
 public:
  MessageReader(LogInput& input, const Selection& selection, store::ReaderOptions options)
      : input_(input),
        filter_(selection),
        options_(std::move(options)),
        walk_(input.log_->walk(options_.stop)),
        extent_{.time_min = -infinity, .time_max = -infinity} {
    for (const Stream& stream : input.streams()) rows_ += stream.rows;
  }

  [[nodiscard]] const store::Item* next() override {
    while (!ended_) {
      const formats::LogMessage* message = walk_->next();
      if (message == nullptr) {
        finish();
        break;
      }
      step(*message);
      if (!admit()) continue;
      describe(*message);
      return &item_;
    }
    return nullptr;
  }

  [[nodiscard]] Row load() override {
    if (!payload_) payload_ = walk_->load();
    Row row = row_;
    row.payload = *payload_;
    return row;
  }

  [[nodiscard]] const store::Extent& extent() const override { return extent_; }

 private:
  /// All streams make up the time line and the tally, whichever are taken.
  void step(const formats::LogMessage& message) {
    const std::size_t place = input_.place_of(message.channel);
    while (taken_.size() <= place) {
      taken_.push_back(filter_.takes(input_.streams_[taken_.size()].label()));
      tally_.streams.emplace_back();
    }
    item_ = {.key = {.stream = place, .id = walked_++},
             .row = &row_,
             .time = message.envelope ? seconds_of(message.envelope->reception_ns)
                                      : std::chrono::duration<double>(message.time).count(),
             .exact_time = message.time,
             .elapsed = timeline_.advance(message.time)};
    extent_.reached = item_.elapsed;
    store::add_row(tally_.streams[place], item_.time, message.size, true);
    if (!options_.progress || os::coarse_now() < progress_due_) return;
    progress_due_ = os::coarse_now() + os::tick;
    const auto walked = static_cast<double>(walked_);
    options_.progress(
        std::max(walked / std::max(static_cast<double>(rows_), walked), filter_.share_before(item_.elapsed)));
  }

  [[nodiscard]] bool admit() {
    if (filter_.is_early(item_.elapsed)) {
      extent_.time_min = extent_.last_before[item_.key.stream] = item_.time;
      item_.repeat = true;
      return options_.context.contains(item_.key);
    }
    extent_.time_min = std::min(extent_.time_min, item_.time);
    extent_.time_max = std::max(extent_.time_max, item_.time);
    ended_ = filter_.is_late(item_.elapsed);
    if (ended_) {
      extent_.first_after[item_.key.stream] = item_.time;
      return false;
    }
    extent_.length = item_.elapsed - filter_.start();
    return taken_[item_.key.stream];
  }

  void describe(const formats::LogMessage& message) {
    // A copy, since the walk's own need not outlast a load.
    const formats::LogMessage kept = message;
    const StreamReport& about = input_.streams_[item_.key.stream].about;
    if (input_.log_->contents().channels[kept.channel].latched) item_.writer = kept.channel + 1;
    payload_.reset();
    address_ = {kept.spot.file, kept.spot.block, kept.spot.offset, kept.size};
    item_.address = &address_;
    row_ = {.stream = about.name,
            .topic = about.topic,
            .type = about.type,
            .codec = about.codec,
            .arrival = static_cast<std::uint64_t>(item_.key.id),
            .ts = stamp_of(kept).value_or(item_.time),
            .reception_ts = item_.time,
            .repeat = item_.repeat,
            .envelope = kept.envelope};
  }

  /// Loads all of a large message only if its start has no stamp.
  [[nodiscard]] std::optional<double> stamp_of(const formats::LogMessage& message) {
    const msg::MessageType& type = input_.type_of(item_.key.stream);
    if (type.schema() == nullptr) return std::nullopt;
    const ByteView head = walk_->load(head_bytes);
    if (head.size() == message.size) payload_ = head;
    const std::optional<double> ts = type.stamp(head).ts;
    address_.head = ts || payload_ ? head : payload_.emplace(walk_->load());
    return ts || head.size() == message.size ? ts : type.stamp(address_.head).ts;
  }

  void finish() {
    ended_ = true;
    if (options_.stop.stop_requested()) return;
    extent_.time_max = infinity;
    extent_.end_part = 1;
    tally_.duration_s = os::to_seconds(extent_.reached);
    input_.tally_ = std::move(tally_);
  }

  LogInput& input_;
  store::SelectionFilter filter_;
  store::ReaderOptions options_;
  std::unique_ptr<formats::Walk> walk_;
  store::Extent extent_;
  store::Timeline timeline_;
  std::vector<bool> taken_;  ///< By place.
  Tally tally_;
  Row row_;
  store::Item item_;
  store::Address address_;
  std::optional<ByteView> payload_;
  bool ended_ = false;

  std::uint64_t rows_ = 0;
  std::int64_t walked_ = 0;
  os::Time progress_due_;
};

std::unique_ptr<Reader> LogInput::read(const Selection& selection, store::ReaderOptions options) {
  if (options.follow) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} is a bag or a log, and only a recording can be followed; read it without --follow, "
                            "as far as it is written",
                            name()));
  }
  if (may_be_compressed_) {
    // Not on opening: finding an MCAP file's first message takes all its indexes, and report() needs none.
    formats::refuse_compressed_messages(*log_, path(), options.stop);
    may_be_compressed_ = options.stop.stop_requested();
  }
  return std::make_unique<MessageReader>(*this, selection, std::move(options));
}

}  // namespace reel::input

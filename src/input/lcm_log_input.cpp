#include <algorithm>
#include <exception>
#include <map>

#include <fmt/format.h>

#include "formats/lcm_log/lcm_log.hpp"
#include "input/recording_input.hpp"
#include "os/text.hpp"
#include "store/format/stream_names.hpp"

namespace reel::input {
namespace {

/// Each channel costs a publisher, with its shared memory and descriptors.
constexpr std::size_t channels_max = 4096;

/// Its streams have no codec: a payload is the message as it was sent.
class LcmLogInput final : public Input {
 public:
  LcmLogInput(const std::filesystem::path& file, const OpenOptions& options) : Input(file, options), log_(file) {
    const std::stop_token& stop = options.stop;
    try {
      for (auto event = log_.next(); event && !stop.stop_requested(); event = log_.next()) count(*event);
    } catch (const Error& error) {
      if (error.code() != Errc::damaged || events_ == 0) throw;
      damage_ = std::current_exception();
    }
    if (events_ == 0 && !stop.stop_requested()) {
      throw Error(Errc::damaged, name() + " is empty; name a recording, or a file that lcm-logger wrote");
    }
  }

  [[nodiscard]] bool is_latched(std::size_t /*place*/) override { return false; }
  [[nodiscard]] bool is_ros() override { return false; }
  [[nodiscard]] Verification verify(const std::function<void(double)>& /*progress*/) override { return {}; }
  [[nodiscard]] std::optional<Report> report() override { return std::nullopt; }
  [[nodiscard]] std::optional<Report> ledger() override { return std::nullopt; }
  void each_loss(const std::function<void(const Loss&)>& /*visit*/) override {}
  void read_by_time(const ReadOptions& /*options*/, const std::function<bool(Row&)>& /*visit*/) override {}
  [[nodiscard]] const std::deque<Stream>& streams() override { return streams_; }

  [[nodiscard]] std::vector<std::size_t> message_sizes(const store::SelectionFilter& /*filter*/,
                                                       codec::Decoder& /*decoder*/,
                                                       const std::stop_token& /*stop*/) override {
    return sizes_;
  }

  [[nodiscard]] std::unique_ptr<Reader> read(const Selection& selection, store::ReaderOptions options) override {
    return std::make_unique<EventReader>(*this, selection, std::move(options));
  }

 private:
  class EventReader final : public Reader {
   public:
    EventReader(LcmLogInput& input, const Selection& selection, store::ReaderOptions options)
        : input_(input), filter_(selection), options_(std::move(options)), log_(input.log_) {
      log_.rewind();
      for (const Stream& stream : input.streams_) taken_.push_back(filter_.takes(stream.label()));
    }

    [[nodiscard]] const store::Item* next() override {
      while (walked_ < input_.events_ && !options_.stop.stop_requested()) {
        ++walked_;
        event_ = log_.next().value_or(formats::LcmEvent{});
        const auto place = input_.places_.find(event_.channel);
        if (place == input_.places_.end()) {
          throw Error(Errc::damaged,
                      input_.name() + " changed while it was being read; try again once nothing writes to it");
        }
        const std::chrono::microseconds time(event_.time_us);
        const os::Duration elapsed = extent_.reached = timeline_.advance(time);
        if (filter_.is_late(elapsed)) return nullptr;
        if (options_.progress && walked_ % 256 == 0) {
          options_.progress(std::max(static_cast<double>(walked_) / static_cast<double>(input_.events_),
                                     filter_.share_before(elapsed)));
        }
        if (filter_.is_early(elapsed) || !taken_[place->second]) continue;
        const StreamReport& about = input_.streams_[place->second].about;
        const double ts = std::chrono::duration<double>(time).count();
        row_ = {.stream = about.name, .topic = about.topic, .type = about.type, .ts = ts, .reception_ts = ts};
        item_ = {.key = {.stream = place->second}, .row = &row_, .time = ts, .exact_time = time, .elapsed = elapsed};
        return &item_;
      }
      if (input_.damage_ && walked_ == input_.events_) std::rethrow_exception(input_.damage_);
      return nullptr;
    }

    [[nodiscard]] Row load() override {
      if (payload_.size() < event_.size) payload_.resize(event_.size);
      log_.read(event_, payload_);
      row_.payload = std::span(payload_).first(event_.size);
      return row_;
    }

    [[nodiscard]] const store::Extent& extent() const override { return extent_; }

   private:
    const LcmLogInput& input_;
    store::SelectionFilter filter_;
    store::ReaderOptions options_;
    formats::LcmLogReader log_;
    std::vector<bool> taken_;
    std::uint64_t walked_ = 0;
    store::Timeline timeline_;
    store::Extent extent_;
    formats::LcmEvent event_;
    Row row_;
    store::Item item_;
    Bytes payload_;
  };

  void count(const formats::LcmEvent& event) {
    const auto [place, is_new] = places_.try_emplace(event.channel, streams_.size());
    if (places_.size() > channels_max) {
      throw Error(Errc::limit_exceeded,
                  fmt::format("{} has more than {} channels; split it with lcm-logfilter", name(), channels_max));
    }
    if (is_new) {
      os::TopicName split = os::split_channel(event.channel);
      if (split.topic.empty() || split.type.empty()) split = {event.channel, ""};  // So that the two give it back.
      streams_.push_back({.about = {.name = store::plain_stream_name(split.topic),
                                    .topic = std::string(split.topic),
                                    .type = std::string(split.type)}});
      sizes_.push_back(0);
    }
    sizes_[place->second] = std::max(sizes_[place->second], event.size);
    ++events_;
  }

  formats::LcmLogReader log_;  ///< Readers copy it, so that a play in a loop outlasts the file's name.
  std::deque<Stream> streams_;
  std::vector<std::size_t> sizes_;             ///< Of each one's largest message.
  std::map<std::string, std::size_t> places_;  ///< By channel.
  std::uint64_t events_ = 0;
  std::exception_ptr damage_;  ///< What follows the last event.
};

}  // namespace

std::unique_ptr<Input> open(const std::filesystem::path& path, const OpenOptions& options) {
  if (is_recording(path)) return std::make_unique<RecordingInput>(path, options);
  return std::make_unique<LcmLogInput>(path, options);
}

}  // namespace reel::input

// An LCM log behind the interface of all logs.

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "formats/counting.hpp"
#include "formats/lcm_log/lcm_log.hpp"
#include "os/text.hpp"

namespace reel::formats {
namespace {

class LcmLog final : public Log {
 public:
  LcmLog(const std::filesystem::path& path, const std::stop_token& stop) : reader_(path) {
    std::vector<Damage> damage;
    std::uint64_t end = 0;
    std::int64_t last_ns = 0;
    while (const std::optional<LcmEvent> event = reader_.next(stop)) {
      const std::int64_t time_ns = std::clamp(event->time_us, INT64_MIN / 1000, INT64_MAX / 1000) * 1000;
      if (event->start > end && damage.size() <= damage_max) {
        damage.push_back(damage_between(fmt::format("bytes {} to {} of {} are damaged", end, event->start, name()),
                                        events_ == 0 ? time_ns : last_ns, time_ns));
      }
      count_message(contents_, place_of(event->channel), time_ns, event->size, events_++ == 0);
      end = event->offset + event->size;
      last_ns = time_ns;
    }
    if (stop.stop_requested()) return;
    if (events_ == 0) {
      throw Error(Errc::damaged, reader_.size() == 0
                                     ? name() + " is empty; name a recording, a bag, or a file that lcm-logger wrote"
                                     : name() + " is cut short or damaged, and has no whole event; copy it again");
    }
    if (end < reader_.size()) {
      damage.push_back(damage_between(
          fmt::format("{} is cut short: bytes {} to {} hold no whole event", name(), end, reader_.size()), last_ns,
          last_ns));
    }
    for (Damage& one : damage) add_damage(contents_, std::move(one), name());
  }

  [[nodiscard]] const Contents& contents() const override { return contents_; }
  [[nodiscard]] std::unique_ptr<Walk> walk(std::stop_token stop) override {
    return std::make_unique<EventWalk>(*this, std::move(stop));
  }

 private:
  class EventWalk final : public Walk {
   public:
    EventWalk(const LcmLog& log, std::stop_token stop) : log_(log), reader_(log.reader_), stop_(std::move(stop)) {
      reader_.rewind();
    }

    [[nodiscard]] const LogMessage* next() override {
      if (walked_ == log_.events_) return nullptr;
      event_ = reader_.next(stop_).value_or(LcmEvent{});
      if (stop_.stop_requested()) return nullptr;
      const auto place = log_.places_.find(event_.channel);
      if (place == log_.places_.end()) throw changed(log_.name());
      ++walked_;
      message_ = {.channel = place->second,
                  .time = std::chrono::microseconds(event_.time_us),
                  .size = event_.size,
                  .spot = {.offset = event_.offset}};
      return &message_;
    }

    [[nodiscard]] ByteView load(std::size_t bytes) override {
      bytes = std::min(bytes, event_.size);
      if (payload_.size() < bytes) payload_.resize(bytes);
      reader_.read({.size = bytes, .offset = event_.offset}, payload_);
      return ByteView(payload_).first(bytes);
    }

   private:
    const LcmLog& log_;
    LcmLogReader reader_;
    std::stop_token stop_;
    std::uint64_t walked_ = 0;
    LcmEvent event_;
    LogMessage message_;
    Bytes payload_;
  };

  [[nodiscard]] const std::string& name() const { return reader_.name(); }

  std::size_t place_of(const std::string& channel) {
    const auto [place, is_new] = places_.try_emplace(channel, places_.size());
    if (!is_new) return place->second;
    if (places_.size() > channels_max) {
      throw Error(Errc::limit_exceeded,
                  fmt::format("{} has more than {} channels; split it with lcm-logfilter", name(), channels_max));
    }
    os::TopicName split = os::split_channel(channel);
    if (split.topic.empty() || split.type.empty()) split = {channel, ""};  // So that the two give it back.
    contents_.channels.push_back({.topic = std::string(split.topic), .type = std::string(split.type)});
    return place->second;
  }

  LcmLogReader reader_;  ///< Walks copy it, so that a play in a loop outlasts the file's name.
  Contents contents_;
  std::map<std::string, std::size_t> places_;  ///< By channel.
  std::uint64_t events_ = 0;
};

}  // namespace

std::unique_ptr<Log> open_lcm_log(const std::filesystem::path& path, const std::stop_token& stop) {
  return std::make_unique<LcmLog>(path, stop);
}

}  // namespace reel::formats

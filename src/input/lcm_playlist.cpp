#include <algorithm>
#include <exception>
#include <map>

#include <fmt/format.h>

#include "formats/lcm_log/lcm_log.hpp"
#include "input/playlist.hpp"
#include "os/error.hpp"
#include "shm/interest.hpp"
#include "store/format/stream_names.hpp"
#include "store/format/timeline.hpp"

namespace reel::replay {
namespace {

/// Each channel costs a publisher, with its shared memory and descriptors.
constexpr std::size_t channels_max = 4096;

Track track_for(const std::string& channel) {
  shm::TopicName name = shm::split_channel(channel);
  if (name.topic.empty() || name.type.empty()) name = {channel, ""};  // So that the two give the channel back.
  return {
      .name = store::plain_stream_name(name.topic), .topic = std::string(name.topic), .type = std::string(name.type)};
}

class LcmPlaylist final : public Playlist {
 public:
  LcmPlaylist(const std::filesystem::path& file, PlaylistOptions options)
      : name_(os::printable(file.string())), options_(std::move(options)), filter_(options_.select), log_(file) {
    try {
      for (auto event = log_.next(); event && !options_.stop.stop_requested(); event = log_.next()) count(*event);
    } catch (const Error& error) {
      if (error.code() != Errc::damaged || events_ == 0) throw;
      damage_ = std::current_exception();
    }
    if (options_.stop.stop_requested()) return;
    if (events_ == 0)
      throw Error(Errc::damaged, name_ + " is empty; name a recording, or a file that lcm-logger wrote");
    for (Track& track : tracks_) track.selected = filter_.takes(track.label());
    filter_.require_matches(labels(), name_);
    log_.rewind();
  }

  [[nodiscard]] const std::deque<Track>& tracks() const override { return tracks_; }

  [[nodiscard]] std::optional<Cue> next() override {
    while (given_ < events_ && !options_.stop.stop_requested()) {
      ++given_;
      current_ = log_.next().value_or(formats::LcmEvent{});
      const auto track = track_of_.find(current_.channel);
      if (track == track_of_.end()) {
        throw Error(Errc::damaged, name_ + " changed while it was being read; try again once nothing writes to it");
      }
      const std::chrono::microseconds time(current_.time_us);
      reached_ = timeline_.advance(time);
      if (filter_.is_late(reached_)) return std::nullopt;
      if (options_.progress && given_ % 256 == 0) {
        options_.progress(
            std::max(static_cast<double>(given_) / static_cast<double>(events_), filter_.share_before(reached_)));
      }
      if (!filter_.is_early(reached_) && tracks_[track->second].selected) return Cue{track->second, time, reached_};
    }
    if (damage_ && given_ == events_) std::rethrow_exception(damage_);
    return std::nullopt;
  }

  [[nodiscard]] ByteView read() override {
    if (payload_.size() < current_.size) payload_.resize(current_.size);
    log_.read(current_, payload_);
    return std::span(payload_).first(current_.size);
  }

  void rewind() override {
    log_.rewind();
    given_ = 0;
    timeline_ = {};
  }

  [[nodiscard]] os::Duration reached() const override { return reached_; }

 private:
  void count(const formats::LcmEvent& event) {
    const auto [entry, is_new] = track_of_.try_emplace(event.channel, tracks_.size());
    if (is_new) tracks_.push_back(track_for(event.channel));
    if (tracks_.size() > channels_max) {
      throw Error(Errc::limit_exceeded,
                  fmt::format("{} has more than {} channels; split it with lcm-logfilter", name_, channels_max));
    }
    Track& track = tracks_[entry->second];
    track.message_bytes = std::max(track.message_bytes, event.size);
    ++events_;
  }

  std::string name_;
  PlaylistOptions options_;
  store::SelectionFilter filter_;
  formats::LcmLogReader log_;
  std::deque<Track> tracks_;
  std::map<std::string, std::size_t> track_of_;
  std::uint64_t events_ = 0;
  std::exception_ptr damage_;  ///< What follows the last of them.

  std::uint64_t given_ = 0;
  store::Timeline timeline_;
  os::Duration reached_{0};
  formats::LcmEvent current_;
  Bytes payload_;
};

}  // namespace

std::unique_ptr<Playlist> open_lcm_playlist(const std::filesystem::path& file, PlaylistOptions options) {
  return std::make_unique<LcmPlaylist>(file, std::move(options));
}

}  // namespace reel::replay

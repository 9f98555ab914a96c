#pragma once

#include <chrono>

#include "input/input.hpp"
#include "msg/message_type.hpp"
#include "os/text.hpp"

namespace reel::input {

/// The messages of one topic and type.
struct Track {
  std::string name;  ///< Of its stream.
  std::string topic;
  msg::MessageType type;  ///< As Input::type_of() gives it.
  msg::Description description;
  std::string unknown_codec;      ///< If set, its messages come as they are stored, in this codec.
  std::size_t message_bytes = 0;  ///< Usually enough for any of them.
  bool selected = false;
  bool latched = false;

  [[nodiscard]] store::StreamLabel label() const { return {name, topic, type.name()}; }
  /// Whether it holds a robot's fixed transforms.
  [[nodiscard]] bool is_static_tf() const;
  /// Whether ROS 2 needs it transient-local, although no recorded QoS says so.
  [[nodiscard]] bool is_latched_unsaid() const;
  /// What it was sent on.
  [[nodiscard]] os::TopicName channel() const {
    return {topic, description.bare_channel ? std::string_view() : type.name()};
  }
};

/// A message, without its payload.
struct Cue {
  std::size_t track = 0;              ///< An index into tracks().
  std::chrono::microseconds time{0};  ///< Of its arrival, on a wall clock that may step; for context, the window's.
  os::Duration elapsed{0};            ///< As a Selection counts it; the window's start for context from before that.
  std::optional<Envelope> envelope;
  std::uint64_t writer = 0;  ///< As in store::Item.
  bool repeat = false;
};

struct PlaylistOptions {
  Selection select;
  codec::Decoder::Jpeg jpeg = codec::Decoder::Jpeg::keep;
  std::vector<std::shared_ptr<const Codec>> codecs;
  std::stop_token stop;  ///< A request ends the playlist.
  std::function<void(double)> progress;
  bool measure = false;  ///< Fill in Track::message_bytes, which may take some reading.
};

/// An input's messages as they were sent: decoded, with the rows of a tf message joined again, and with those that were
/// set aside. Checksums are compared. Use from one thread at a time. Calls throw Error.
class Playlist {
 public:
  /// `input` must outlive it.
  Playlist(Input& input, PlaylistOptions options);

  /// One for each of the input's streams.
  [[nodiscard]] const std::deque<Track>& tracks() const { return tracks_; }
  [[nodiscard]] const PlaylistOptions& options() const { return options_; }
  /// The next selected message in arrival order, or nothing at the end.
  [[nodiscard]] std::optional<Cue> next();
  /// The message of the last cue. It is valid until the next.
  [[nodiscard]] ByteView read() { return is_ahead_ ? ByteView(joined_) : load(); }
  /// Goes on from that place on the time line, or from the window's start if that is later. Its context comes first.
  void seek(os::Duration place);
  /// What the window covered, once next() has given nothing.
  [[nodiscard]] const store::Extent& extent() const { return reader_->extent(); }
  /// The error for a playlist that has ended without a cue.
  [[nodiscard]] Error nothing_selected() const { return input_.nothing_selected(options_.select, *reader_); }

 private:
  [[nodiscard]] bool is_past_window() const { return filter_.is_late(rest_.start); }
  [[nodiscard]] std::chrono::microseconds time_of(const store::Item& item);
  void add_tracks();
  void join_transforms(const msg::MessageType& type);
  [[nodiscard]] ByteView load();

  Input& input_;
  PlaylistOptions options_;
  store::SelectionFilter filter_;
  codec::Decoder decoder_;
  Selection rest_;  ///< Of the window, from the last seek on.
  std::optional<store::ReaderOptions> reading_;
  std::unique_ptr<Reader> reader_;
  std::deque<Track> tracks_;
  const store::Item* item_ = nullptr;
  std::optional<double> start_time_;
  std::optional<double> last_time_;  ///< Of the last cue, from the first ordinary one on.
  bool is_ahead_ = false;            ///< The last cue's message is in `joined_`, and `item_` is the next one's.
  Bytes joined_;
  std::string number_;
};

}  // namespace reel::input

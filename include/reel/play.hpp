#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "reel/bytes.hpp"
#include "reel/codec.hpp"
#include "reel/recorder_options.hpp"
#include "reel/selection.hpp"

namespace reel {
namespace replay {
class Pacer;
}

/// A message that a step has sent. A plain value.
struct Sent {
  std::string stream;
  std::string topic;  ///< As it was recorded.
  std::string type;
  std::string definition;  ///< For Schema::of(). Empty if the type is unknown.
  double ts = 0;           ///< Its stamp as it was sent, else its arrival, in Unix seconds.
  Bytes message;           ///< Before any translation for ROS 2.
};

/// Steers one play at a time. Every member may be called from any thread, also before the play begins, and none waits.
class PlayControl {
 public:
  PlayControl();
  PlayControl(const PlayControl&) = delete;
  PlayControl& operator=(const PlayControl&) = delete;
  ~PlayControl();

  void pause();
  /// The play goes on from where it stands, and does not hurry to catch up.
  void resume();
  /// Pauses, and lets one more message go.
  void step();
  /// Pauses once the next message of `stream`, a name or a topic, has gone. Those before it keep their timing, but for
  /// silences. With an empty name it is step(). The future has that message; nothing if the play has ended, resumed or
  /// sought first, or if pause() has cut the step to a stream short; and Error(not_found) if no such stream is played.
  std::future<std::optional<Sent>> step_to(std::string_view stream);
  /// Goes on from `position`, or from the window's start, and sends the context of that place first. A pause stays.
  /// The place is found by a walk from the start of the file. One past the window's end ends the play or its lap.
  void seek(std::chrono::nanoseconds position);
  /// Ends the wait for the next message.
  void skip_silence();
  /// Replaces PlayOptions::speed. Throws Error(invalid_argument) unless it is above 0.
  void set_speed(double speed);

  [[nodiscard]] bool paused() const;
  /// The time of the latest message or seek, as a Selection counts it.
  [[nodiscard]] std::chrono::nanoseconds position() const;
  /// How much of the recording's time is left until the next message.
  [[nodiscard]] std::chrono::nanoseconds silence() const;
  [[nodiscard]] double speed() const;

 private:
  friend class replay::Pacer;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct PlayOptions {
  /// 2 is twice as fast as recorded. Above 0, a full queue costs its subscriber the message, as it would live.
  /// 0 is as fast as the queued subscribers take the messages, and loses none; LCM cannot tell, and goes flat out.
  double speed = 1;
  /// The last tf and camera info before the window are played first.
  Selection select;
  /// Start over at the end, until a stop is requested.
  bool loop = false;
  /// Streams that look like commands are held back, unless they are named letter for letter here or in `select`.
  std::vector<std::string> allow;
  /// Send JPEG frames as `rgb8`, and not as the image with the encoding `jpeg` that is stored.
  bool decode_jpeg = false;
  /// For the streams whose codec has the same id(). They come before the built-in ones.
  std::vector<std::shared_ptr<const Codec>> codecs;

  Transport to = Transport::shm;
  LcmOptions lcm;
  ZenohOptions zenoh;

  std::shared_ptr<PlayControl> control;
  /// Told, on the calling thread, of what is held back or skipped before the first message is played, and of damage
  /// that shows later.
  std::function<void(LogLevel, std::string_view)> on_log;
  /// Ends the play. Any thread may request it.
  std::stop_token stop;
  /// As in RecorderOptions. They tell which channels without a `#type` carry commands.
  std::vector<std::filesystem::path> types;
  /// Damage in a bag or a log only sets PlayReport::input_damaged, and does not end a loop.
  bool accept_damage = false;

  Ros2Options ros2;
  /// Also publish the recording's time on `/clock`, for ROS 2 nodes that use simulated time.
  bool clock = false;
  /// The topic to play on, by the topic or stream that it replaces. Commands are judged by both names.
  std::map<std::string, std::string> remap;
  /// Shift the messages' stamps to the present. They keep rising through loops and seeks.
  bool restamp = false;
  /// A longer silence of all the streams that are played takes only this long.
  std::optional<std::chrono::nanoseconds> silence_max;
};

/// A topic of the file that cannot be published: its name is unusable, it is live with another type, or its codec is
/// unknown.
struct SkippedTopic {
  std::string topic;
  std::string reason;
  std::uint64_t messages = 0;
};

struct PlayReport {
  std::uint64_t published = 0;           ///< Messages.
  std::uint64_t bytes = 0;               ///< Of their payloads.
  std::chrono::nanoseconds duration{0};  ///< How long the play took.
  bool stopped = false;                  ///< A stop request ended the play before the end of the file.
  std::vector<SkippedTopic> skipped;
  std::vector<std::string> held_back;  ///< The streams that look like commands.
  bool input_damaged = false;          ///< Stretches of a bag or an LCM log were skipped, or its end is missing.
};

/// Publishes the messages of `file`, which is a recording, a folder of its parts, a bag or an LCM log, under their
/// topics, in the order and on the timing of their arrival. It blocks until the last is published or a stop is
/// requested. Subscribe first: nothing waits for subscribers to appear. Where the file uses one name with several
/// types, shared memory gets the further ones on the topic `/name#type`. Throws Error. Of a damaged recording, it first
/// plays the good part, and of a damaged bag or log all the whole messages. On Zenoh, the code is messages_lost if a
/// subscriber stalled and was cut off. Several plays may run at once. It starts no thread, except for those of Zenoh
/// and DDS.
[[nodiscard]] PlayReport play(const std::filesystem::path& file, const PlayOptions& options = {});

}  // namespace reel

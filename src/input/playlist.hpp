#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "reel/codec.hpp"
#include "reel/error.hpp"
#include "store/read/selection_filter.hpp"

namespace reel::replay {

/// The messages of one topic and type.
struct Track {
  std::string name;  ///< Of its stream.
  std::string topic;
  std::string type;
  std::string schema;             ///< In LCM's type language, if the file has it.
  std::string unknown_codec;      ///< If set, its messages come as they are stored, in this codec.
  std::size_t message_bytes = 0;  ///< Usually enough for any of them.
  bool selected = false;

  [[nodiscard]] store::StreamLabel label() const { return {name, topic, type}; }
};

/// A message, without its payload.
struct Cue {
  std::size_t track = 0;              ///< An index into tracks().
  std::chrono::microseconds time{0};  ///< Of its arrival, on a wall clock that may step; for context, the window's.
  os::Duration elapsed{0};            ///< As a Selection counts it; the window's start for context from before that.
};

struct PlaylistOptions {
  Selection select;
  bool decode_jpeg = false;
  std::vector<std::shared_ptr<const Codec>> codecs;
  std::stop_token stop;  ///< A request ends the playlist.
  std::function<void(double)> progress;
};

/// The messages of a file as they were sent, whatever its format. Use from one thread at a time. Calls throw Error.
class Playlist {
 public:
  virtual ~Playlist() = default;

  /// It grows if a recording that is being written shows a new stream.
  [[nodiscard]] virtual const std::deque<Track>& tracks() const = 0;
  [[nodiscard]] std::vector<store::StreamLabel> labels() const;
  /// The next selected message in arrival order, or nothing at the end.
  [[nodiscard]] virtual std::optional<Cue> next() = 0;
  /// The message of the last cue. It is valid until the next.
  [[nodiscard]] virtual ByteView read() = 0;
  virtual void rewind() = 0;
  /// How far into the file it has got, whatever is selected.
  [[nodiscard]] virtual os::Duration reached() const = 0;
};

/// Whether `file` is to be read as an LCM log rather than as a recording.
[[nodiscard]] bool is_lcm_log(const std::filesystem::path& file);

/// Damage is thrown by next(), after the events before it. Opening reads every event's header.
[[nodiscard]] std::unique_ptr<Playlist> open_lcm_playlist(const std::filesystem::path& file, PlaylistOptions options);
/// With the messages that were set aside, and with the rows of a tf message joined again. Checksums are compared.
[[nodiscard]] std::unique_ptr<Playlist> open_recording_playlist(const std::filesystem::path& file,
                                                                PlaylistOptions options);
/// Whichever of the two fits.
[[nodiscard]] std::unique_ptr<Playlist> open_playlist(const std::filesystem::path& file, PlaylistOptions options);

/// For a selection that has turned out to hold no message, in a file of which `reached` was read.
[[nodiscard]] Error nothing_selected(const std::filesystem::path& file, const Selection& selection,
                                     os::Duration reached);

}  // namespace reel::replay

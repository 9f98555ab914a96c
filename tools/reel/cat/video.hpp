#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "codec/preview.hpp"
#include "os/program.hpp"
#include "reel/recording.hpp"
#include "store/files/atomic_output.hpp"

namespace reel::cli {

/// An MP4 file that ffmpeg makes of one camera's frames, each shown at its own time. Calls throw Error.
class Video {
 public:
  /// The file carries `comment`.
  Video(const std::filesystem::path& file, const std::filesystem::path& input, bool overwrite,
        const std::string& comment);

  /// A frame of another size than the first is scaled to that.
  void add(const Row& row, const msg::Pixels& pixels);
  /// Gives the file its name, and returns a sentence about it.
  [[nodiscard]] std::string finish();

 private:
  void advance(const Row& row);

  store::AtomicOutput output_;
  os::Program ffmpeg_;
  /// Of the first frame that has any, so that a colour keeps its meaning.
  std::optional<codec::Preview::Range> depths_;
  double white_ = 0;  ///< It only rises, so that the picture does not flicker.
  std::uint64_t frames_ = 0;
  double anchor_ts_ = 0;    ///< The stamp that later ones count from,
  double anchor_time_ = 0;  ///< and its time in the video.
  double last_arrival_ = 0;
  double time_ = 0;          ///< Of the last frame in the video, in seconds,
  std::int64_t ticks_ = -1;  ///< and as ffmpeg was told.
};

}  // namespace reel::cli

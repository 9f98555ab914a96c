#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cat/entry.hpp"
#include "cat/printer.hpp"
#include "cat/sensor_file.hpp"
#include "cat/video.hpp"
#include "input/input.hpp"

namespace reel::cli {

/// Writes the images, the video and the clouds that the flags ask for. Calls throw Error.
class Extractor {
 public:
  /// It adds the streams of which it logs an error to `troubled`. The arguments must outlive it.
  Extractor(const CatFlags& flags, input::Input& input, std::set<std::string>& troubled)
      : flags_(flags), input_(input), troubled_(troubled) {}

  /// Leaves the streams out of `selection` that have nothing to write. Call it first.
  void narrow(Selection& selection);
  /// Names a stream whose pictures cannot be read.
  [[nodiscard]] bool takes(std::string_view stream, const msg::MessageType& type);
  /// Sets the entry's file, or its problem.
  void write(const msg::MessageType& type, CatEntry& entry);
  /// Gives a sentence about the video, if there is one.
  [[nodiscard]] std::string finish() { return video_ ? video_->finish() : ""; }

 private:
  void start_video(const std::vector<std::string>& cameras);
  [[nodiscard]] std::string save(const std::filesystem::path& folder, const std::string& name,
                                 const SensorFile& file) const;

  const CatFlags& flags_;
  input::Input& input_;
  std::set<std::string>& troubled_;
  std::map<std::string, std::uint64_t> counts_;  ///< Of each stream's rows.
  std::optional<Video> video_;
  std::string filmed_;  ///< The video's stream.
};

}  // namespace reel::cli

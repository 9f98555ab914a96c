// ffmpeg gets PPM pictures in the container IVF, which is the simplest that gives each frame a time: a header of 32
// bytes, and 12 before each frame.

#include "cat/video.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "os/copy.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "store/format/timeline.hpp"

namespace reel::cli {
namespace {

/// MPEG-4, which an ffmpeg without H.264 falls back on, takes no more than 65,535.
constexpr int ticks_per_s = 60'000;
/// What x264 takes.
constexpr int side_max = 8192;
/// A stamp that goes back further is of a clock that has been set.
constexpr double stray_max_s = 1;

/// ffmpeg 4.4, which JetPack has, knows only the old name, and 9 only the new one.
const char* timing_option() {
  try {
    os::Program({"ffmpeg", "-fps_mode", "passthrough", "-version"}, "ffmpeg").finish();
    return "-fps_mode";
  } catch (const Error&) {
    return "-vsync";
  }
}

std::vector<std::string> command_for(const std::filesystem::path& file, const std::string& comment) {
  // Players want 4:2:0, which wants even sizes. Without B-frames, each frame lasts until the next.
  std::istringstream words(fmt::format(
      "ffmpeg -loglevel error -xerror -f ivf -c:v ppm -i pipe:0 -vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p "
      "{} passthrough -enc_time_base 1/{} -bf 0 -movflags +faststart -f mp4 -metadata",
      timing_option(), ticks_per_s));
  std::vector<std::string> command(std::istream_iterator<std::string>(words), {});
  // With `file:`, no name can be taken for an option or a protocol.
  command.insert(command.end(), {"comment=" + comment, "file:" + std::filesystem::absolute(file).string()});
  return command;
}

}  // namespace

Video::Video(const std::filesystem::path& file, const std::filesystem::path& input, bool overwrite,
             const std::string& comment)
    : output_(file, std::span(&input, 1), overwrite), ffmpeg_(command_for(output_.path(), comment), "ffmpeg") {}

void Video::add(const Row& row, const msg::Pixels& pixels) {
  const codec::Preview preview(pixels, side_max, white_);
  white_ = preview.white();
  if (frames_ == 0) {
    std::array<std::byte, 32> header{};
    std::byte* to = os::copy(os::bytes_of({"DKIF\0\0\x20\0PPM ", 12}), header.data());
    to = os::put_little_endian(os::put_little_endian(to, preview.width(), 2), preview.height(), 2);
    os::put_little_endian(os::put_little_endian(to, ticks_per_s, 4), 1, 4);
    ffmpeg_.write(header);
  }
  advance(row);
  if (!depths_) depths_ = preview.range();
  const std::string head = fmt::format("P6\n{} {}\n255\n", preview.width(), preview.height());
  const Bytes rgb = preview.rgb(depths_.value_or(codec::Preview::Range()));
  std::array<std::byte, 12> frame{};
  os::put_little_endian(os::put_little_endian(frame.data(), head.size() + rgb.size(), 4), ticks_, 8);
  for (const ByteView part : {ByteView(frame), os::bytes_of(head), ByteView(rgb)}) ffmpeg_.write(part);
}

/// By the stamps. Where those stand still, go back or leap, by the arrivals.
void Video::advance(const Row& row) {
  const auto is_sane = [](double step) { return step > 0 && step <= os::to_seconds(store::Timeline::pause_max); };
  const double by_stamp = row.ts - anchor_ts_;
  const double by_arrival = row.reception_ts - std::exchange(last_arrival_, row.reception_ts);
  const bool is_first = frames_++ == 0;
  if (!is_first && is_sane(by_stamp)) {
    time_ = std::max(time_, anchor_time_ + by_stamp);
  } else if (!is_first && is_sane(by_arrival)) {
    time_ += by_arrival;
  }
  // After a stamp that repeats or strays, the clock is still the same, and the next must not add that time again.
  const bool strays = !is_first && by_stamp <= 0 && by_stamp > -stray_max_s;
  if (!strays) {
    anchor_ts_ = row.ts;
    anchor_time_ = time_;
  }
  ticks_ = std::max<std::int64_t>(ticks_ + 1, std::llround(time_ * ticks_per_s));
}

std::string Video::finish() {
  if (frames_ == 0) {
    throw Error(Errc::not_found,
                "there is no frame to make a video of; check the stream and the window with `reel info`");
  }
  ffmpeg_.finish();
  const std::uint64_t bytes = output_.publish();
  return fmt::format("Wrote {} over {} to {} ({}).\n", os::format_count(frames_, "frame"), os::format_seconds(time_),
                     os::printable(output_.output().string()), os::format_size(bytes));
}

}  // namespace reel::cli

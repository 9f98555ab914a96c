#pragma once

// Makes a new file from recordings. An input is a recording by reel or dimos, finished or not, a folder of its
// parts, a ROS 2 bag, an MCAP file or an LCM log.
//
// Each function blocks, streams in bounded memory and never changes its input. Its output appears only once it is whole
// and on the device. It throws Error, with the code `cancelled` after a stop request, and then leaves nothing.
// Several may run at once.
//
// A call uses further threads, which end with it and call no code of yours, if it writes an MCAP file, makes a
// recording of a bag or a log, or changes a stream's codec. No other call starts one.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "reel/codec.hpp"
#include "reel/recorder_options.hpp"
#include "reel/selection.hpp"

namespace reel {

struct ExportOptions {
  Selection select;
  bool force = false;  ///< Replace an output that exists.
  /// Folders of `.lcm` and `.msg` files with types of your own, for an input that does not describe them.
  std::vector<std::filesystem::path> types;
  /// For the streams whose codec has the same id(). They come before the built-in ones.
  std::vector<std::shared_ptr<const Codec>> codecs;
  /// If set, is called now and then, on the calling thread, with the fraction done.
  std::function<void(double)> progress;
  /// Any thread may request it.
  std::stop_token stop;

  // For cut(), and convert() into a recording. A notice names each that has no effect.

  /// Settings for single streams, as a recorder takes them. Of a recording they change only the codecs and, with
  /// `repose`, the poses.
  std::map<std::string, StreamOptions> streams;
  /// An empty world frame stands for `auto` if the input is from ROS 2, and else for `world`.
  TfOptions tf{.world_frame = ""};
  /// Compute all poses anew, from the input's whole tf history and with interpolation.
  bool repose = false;
  /// Images and point clouds get the codec `delta`, unless `streams` gives them one, or theirs is lossy.
  bool compact = false;
};

struct ExportReport {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;  ///< The size of the output.
  /// Selected messages that the output's format could not be given, or that it holds only set aside.
  std::uint64_t left_out = 0;
  std::vector<std::string> notices;  ///< For people: what is left out, renamed or not translated, and why.
  bool input_damaged = false;        ///< Stretches of a bag or an LCM log were skipped, or its end is missing.
};

/// Copies a selection to a new recording. Payloads, codecs, tags, poses and the ledger's entries stay as they are.
/// The last message of each latched topic, the last tf of each edge and the last camera info before the window are
/// carried in, as repeats. A bag or a log is stored as a recorder would have.
[[nodiscard]] ExportReport cut(const std::filesystem::path& input, const std::filesystem::path& output,
                               const ExportOptions& options = {});

/// The same for several whole recordings, whose messages it interleaves by their times of arrival. Streams of one name,
/// topic, type, definition and codec become one. The selection has no window. Bags and logs are first imported beside
/// the output, which takes as much room again.
[[nodiscard]] ExportReport merge(const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& output,
                                 const ExportOptions& options = {});

/// Translates an input into the format that the output's extension names: `.db`, `.lcm` (or `.lcmlog` or `.log`), or
/// `.mcap`.
[[nodiscard]] ExportReport convert(const std::filesystem::path& input, const std::filesystem::path& output,
                                   const ExportOptions& options = {});

enum class Verdict {
  good,
  /// Nothing is known to be lost, but a stream has gaps, a wrong clock or few poses, or a setting had no effect.
  doubtful,
  bad,  ///< Messages are missing, the run ended badly, or it heard nothing.
};

struct Assessment {
  Verdict verdict = Verdict::good;
  std::vector<std::string> findings;  ///< For people, the worst first.
  std::vector<std::string> notes;     ///< What the file cannot tell, which does not weigh on the verdict.
  bool input_damaged = false;         ///< As in ExportReport.
};

/// Writes one HTML page, which needs no other file and runs no script, of how the run went. The selection has no
/// window.
[[nodiscard]] Assessment write_report(const std::filesystem::path& input, const std::filesystem::path& output,
                                      const ExportOptions& options = {});

}  // namespace reel

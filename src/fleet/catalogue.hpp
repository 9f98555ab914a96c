#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "fleet/manifest.hpp"

namespace reel::fleet {

/// A recording, over all its parts that were found.
struct Listed {
  std::string path;  ///< What other commands take or, on a remote, what rclone does.
  std::string id;    ///< Empty for a file that has none, until it is offloaded.
  std::string host;
  double start_ts = 0;
  std::uint64_t bytes = 0;
  Report report;
  bool removed_unsent = false;
  std::vector<std::string> notices;              ///< Which parts are not there, and why.
  std::vector<std::pair<double, double>> spans;  ///< Of each part's arrivals.
  std::vector<Bounds> bounds;                    ///< Of each part that has poses.
};

/// What a recording must have to be listed. It must meet every condition.
struct Filter {
  [[nodiscard]] bool takes(const Listed& recording) const;

  std::optional<double> since;
  std::optional<double> until;
  std::optional<std::string> host;   ///< A name or a glob.
  std::vector<std::string> notes;    ///< `KEY=VALUE`, or `KEY` for any value.
  std::vector<std::string> streams;  ///< As in a Selection. Each must have had a message.
  std::optional<std::string> mark;   ///< A piece of its text, in any letter case.
  bool lossy = false;                ///< Given `streams`, by a loss that is or may be of one of those.
  std::vector<double> near;          ///< x, y and perhaps z, within `radius` of the bounds of a part.
  double radius = 0;
};

struct Unreadable {
  std::string path;
  std::string error;
  bool is_pending = false;  ///< It is being written, or has left, which is no fault.
};

struct Catalogue {
  /// Adds the recordings that `filter` takes. `path` is a file, a recording's name, a folder or an rclone remote. Where
  /// a part has a manifest, it reads only that. It throws only Error(stopped).
  void add(const std::string& path, const Filter& filter, const std::stop_token& stop);

  std::vector<Listed> recordings;
  std::vector<Unreadable> unreadable;
};

}  // namespace reel::fleet

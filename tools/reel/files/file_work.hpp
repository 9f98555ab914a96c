#pragma once

// What the commands that read a recording's messages have in common.

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <stop_token>
#include <vector>

#include "cli/command.hpp"
#include "reel/export.hpp"
#include "reel/recording.hpp"

namespace reel::cli {

/// A Selection as flags give it.
struct SelectionFlags {
  /// `--stream` and `--exclude`.
  [[nodiscard]] std::vector<Option> stream_options();
  /// Those of a Window.
  [[nodiscard]] std::vector<Option> window_options();
  /// Of `input`, which it reads if the window needs that. Throws Error.
  [[nodiscard]] Selection get(const std::filesystem::path& input, const std::stop_token& stop = {}) const;

  Selection given;  ///< Only its streams.
  Window window;
};

/// The flags of a command that makes a file.
struct ExportFlags {
  /// `--force` and `--json`.
  [[nodiscard]] std::vector<Option> options();
  /// Calls `work` with options that show progress, and that stop it on a signal.
  void run(const std::function<void(const ExportOptions&)>& work) const;
  /// The same for work that makes `output` of the messages of `input`, whose result it prints.
  [[nodiscard]] Exit run_and_print(const std::function<decltype(cut)>& work) const;

  std::filesystem::path input;
  std::filesystem::path output;
  SelectionFlags selection;
  std::vector<std::filesystem::path> types;
  bool force = false;
  bool json = false;
};

[[nodiscard]] inline Option recording_option(std::filesystem::path& file) {
  return {"FILE", "", "A recording or a folder of its parts, an MCAP file, a ROS 2 bag or an LCM log", store(file),
          Occurs::once};
}

[[nodiscard]] inline Option types_option(std::vector<std::filesystem::path>& types) {
  return {"--types", "DIR", "A folder of .lcm or .msg files, for types that the input does not describe; repeatable",
          add_to(types), Occurs::any_number};
}

[[nodiscard]] inline std::vector<Option> join(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> options;
  for (const std::vector<Option>& group : groups) options.insert(options.end(), group.begin(), group.end());
  return options;
}

}  // namespace reel::cli

#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "config/settings.hpp"

namespace reel::cli {

/// The command line of `record`, and the part of it that `convert` takes. It keeps the flags, to lay them over a config
/// file that may be named after them.
class RecordFlags {
 public:
  /// Those of all streams, and of the other settings whose keys start with `prefix`. Their setters refer to this
  /// object.
  [[nodiscard]] std::vector<Option> options(std::string_view prefix = {});
  /// Reads the config file, if any, and applies the flags. Throws Error.
  [[nodiscard]] config::RecordSettings given() const;
  /// The same, and requires all that a recorder cannot do without.
  [[nodiscard]] config::RecordSettings settings() const;

 private:
  using Change = std::function<void(config::RecordSettings&)>;

  void keep(Change change);
  void take(const config::Setting<config::RecordSettings>& setting, std::string_view text);
  void take(const config::Setting<config::StreamSettings>& setting, std::string_view text);

  std::filesystem::path config_;
  std::vector<Change> changes_;
  std::set<std::string> lists_begun_;
};

}  // namespace reel::cli

#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <vector>

#include "cli/command.hpp"
#include "config/settings.hpp"

namespace reel::cli {

/// The command line of `record`. It keeps the flags, to lay them over a config file that may be named after them.
class RecordFlags {
 public:
  /// Their setters refer to this object.
  [[nodiscard]] std::vector<Option> options();
  /// Reads the config file, if any, and applies the flags. Throws Error.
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

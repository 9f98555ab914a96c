#include "live/source_flags.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "cli/console.hpp"
#include "record/health/wishes.hpp"

namespace reel::cli {

std::vector<Option> SourceFlags::after(std::vector<Option> own) {
  constexpr std::array<std::string_view, 6> prefixes{"--config", "--from", "--types", "--lcm-", "--zenoh-", "--ros2-"};
  for (Option& option : flags_.options()) {
    if (option.names == "--config") option.help = "Take the sources, their settings and the types from this TOML file";
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return option.names.starts_with(prefix); }))
      own.push_back(std::move(option));
  }
  return own;
}

RecorderOptions SourceFlags::options() const {
  const RecorderOptions given = flags_.given().recorder;
  if (given.from.empty()) reject("`from` is empty in the config file; list at least one source there, such as 'shm'");
  RecorderOptions options;
  options.from = given.from;
  options.types = given.types;
  options.lcm = given.lcm;
  options.zenoh = given.zenoh;
  options.ros2 = given.ros2;
  for (const record::Unmet& idle : record::idle_settings(options)) log(LogLevel::warning, idle.text);
  return options;
}

}  // namespace reel::cli

#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/values.hpp"

namespace reel::cli {

// What the commands use to read their options.
using config::one_of;
using config::parse_count;
using config::parse_number;
using config::parse_positive_count;
using config::parse_positive_duration;
using config::parse_positive_size;
using config::parse_text;
using config::reject;

/// The program's exit status.
enum class Exit { complete = 0, failed = 1, usage = 2, lossy = 3 };

/// Takes one value of an option. Throws Error(invalid_argument).
using Setter = std::function<void(std::string_view)>;

enum class Occurs { at_most_once, once, any_number };

struct Option {
  std::string names;  ///< "-o,--output", or "FILE" for a positional argument.
  std::string value;  ///< What the help calls its value. Empty for a flag or a positional argument.
  std::string help;
  Setter set;
  Occurs occurs = Occurs::at_most_once;
};

/// A subcommand, described without CLI11, which is slow to compile.
struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Option> options;
  /// Runs after the setters, and owns what they write to. Error(invalid_argument) from it counts as wrong usage.
  std::function<Exit()> run;
  /// If set, it is shown the arguments first. True: they are this command's, in a grammar of its own, and it is run.
  std::function<bool(std::span<char*>)> claims;
};

/// Parses the command line, and runs the command that it names or prints the help. Logs what the command throws.
[[nodiscard]] Exit dispatch(const std::vector<Command>& commands, std::span<char*> arguments);

/// Such as "1.2.3".
[[nodiscard]] std::string_view program_version();

/// A setter that assigns `parse(text)` to `target`.
template <typename Target, typename Parse = decltype(&parse_text)>
[[nodiscard]] Setter store(Target& target, Parse parse = parse_text) {
  return [&target, parse = std::move(parse)](std::string_view text) { config::assign(target, parse(text)); };
}
/// A setter for a flag.
[[nodiscard]] inline Setter enable(bool& target) {
  return [&target](std::string_view /*text*/) { target = true; };
}
/// The `--json` flag of every command that reports.
[[nodiscard]] inline Option json_option(bool& target) {
  return {"--json", "", "Print the result as JSON", enable(target)};
}

/// A setter that adds each text to a list.
template <typename Item>
[[nodiscard]] Setter add_to(std::vector<Item>& list) {
  return [&list](std::string_view text) { config::assign(list.emplace_back(), parse_text(text)); };
}

Command record_command();
Command dimos_command();
Command status_command();
Command ctl_command();
Command doctor_command();
Command pub_command();
Command play_command();
Command info_command();
Command verify_command();
Command recover_command();
Command cat_command();
Command report_command();
Command cut_command();
Command merge_command();
Command convert_command();
Command ls_command();
Command offload_command();
Command topics_command();
Command echo_command();
Command serve_command();
Command call_command();
Command bench_command();

}  // namespace reel::cli

// The only file that includes CLI11.

#include <algorithm>
#include <sstream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "fleet/keys.hpp"
#include "reel/error.hpp"
#include "transport/table.hpp"

namespace reel::cli {
namespace {

constexpr const char* overview = R"(Examples:
  reel record -o run.db                    record every topic until Ctrl-C
  reel pub /hello --count 100 --rate 50    in another terminal, publish test messages to record
  reel info run.db                         what is in the file, and what is missing
  reel report run.db                       an HTML page that shows how the run went
  reel recover run.db                      after a crash, repair the recording
  reel bench                               can this machine record four cameras, a lidar and an IMU?

`reel COMMAND --help` shows a command's options and examples.
Sizes and times take units (512MiB, 250ms). Without a unit, a size is bytes and a time is seconds.
Exit status: 0 complete, 1 failed, 2 wrong usage, 3 finished but with messages lost or set aside (kept unencoded).
Environment: Programs see each other's shared-memory topics if they have the same REEL_DOMAIN.
On ROS 2, reel follows ROS_DOMAIN_ID and the other variables that a node does.
REEL_IO=uring or REEL_IO=threads chooses how reel waits for messages.)";

/// CLI11 reads "[a,b]" as a list, which would take apart a glob such as "[lr]*[01]". A trailing NUL, which no real
/// argument has, prevents that.
std::string shield(std::string argument) {
  if (argument.starts_with('[') && argument.ends_with(']')) argument += '\0';
  return argument;
}

void set_value(const Option& option, std::string_view text) {
  if (text.ends_with('\0')) text.remove_suffix(1);
  try {
    // An unset variable in a script makes the next flag look like the value.
    if (!option.value.empty() && option.value != "TEXT" && (text == "-" || text.starts_with("--"))) {
      reject(fmt::format("the value is missing; for a file called '{0}', write ./{0}", text));
    }
    option.set(text);
  } catch (const Error& error) {
    throw CLI::ValidationError(option.names.substr(option.names.rfind(',') + 1), error.what());
  }
}

void declare(CLI::App& app, const Option& option) {
  const bool positional = !option.names.starts_with('-');
  if (!positional && option.value.empty()) {
    app.add_flag_callback(option.names, [&option] { set_value(option, ""); }, option.help);
    return;
  }
  const CLI::callback_t take = [&option](const CLI::results_t& texts) {
    for (const std::string& text : texts) set_value(option, text);
    return true;
  };
  CLI::Option* added = app.add_option(option.names, take, option.help);
  added->type_name(option.value)->required(option.occurs == Occurs::once);
  if (option.occurs == Occurs::any_number) {
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (positional) added->expected(1, -1)->allow_extra_args();
  } else if (!positional) {
    // The last one wins, so that a script's defaults can be overridden.
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
}

/// It may quote a remote that was given in the place of a file.
void log_failure(std::string_view text) { log(LogLevel::error, fleet::without_keys(text)); }

Exit wrong_usage(const CLI::App& app, const std::string& problem) {
  const auto chosen = app.get_subcommands();
  const std::string command = chosen.empty() ? "reel" : "reel " + chosen.front()->get_name();
  log_failure(problem + " (see `" + command + " --help`)");
  return Exit::usage;
}

/// Whoever names a transport of ROS 2 and gets a flag wrong has probably typed one of `ros2 bag`'s.
std::string ros2_hint(std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    const auto is_named = [&](const transport::Entry& entry) { return entry.is_ros2 && entry.name == value; };
    if (std::ranges::any_of(transport::table(), is_named))
      return "; docs/ros2.md has a table of reel's flags for those of `ros2 bag` and `ros2 topic`";
  }
  return {};
}

}  // namespace

std::string_view program_version() { return REEL_VERSION; }

Exit dispatch(const std::vector<Command>& commands, std::span<char*> arguments) {
  CLI::App app("Records a robot's sensor streams into SQLite, and says exactly which messages were lost.", "reel");
  app.set_version_flag("--version", "reel " REEL_VERSION, "Print the version and exit");
  app.footer(overview);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->footer("Examples:\n" + command.examples);
    for (const Option& option : command.options) declare(*subcommand, option);
  }

  // CLI11 takes them last first, without the program's name.
  std::vector<std::string> reversed;
  for (std::size_t i = arguments.size(); i > 1; --i) reversed.push_back(shield(arguments[i - 1]));
  const auto claimant = std::ranges::find_if(commands, [&](const Command& command) {
    return command.claims && !arguments.empty() && command.claims(arguments.subspan(1));
  });
  if (claimant != commands.end()) reversed = {claimant->name};
  const bool unknown = !reversed.empty() && !reversed.back().starts_with('-') &&
                       std::ranges::count(commands, reversed.back(), &Command::name) == 0;
  try {
    try {
      if (!unknown) app.parse(reversed);
    } catch (const CLI::Success& request) {
      std::ostringstream help;
      app.exit(request, help, help);
      print_result(help.str());
      return Exit::complete;
    }
    std::string names;
    for (const Command& command : commands) {
      if (app.got_subcommand(command.name)) return command.run();
      names += (names.empty() ? "" : ", ") + command.name;
    }
    return wrong_usage(app, (unknown ? "'" + reversed.back() + "' is unknown; " : "") + "name a command: " + names);
  } catch (const CLI::ExtrasError&) {
    // Its own text has the words in reverse.
    return wrong_usage(app,
                       fmt::format("not expected: {}{}", fmt::join(app.remaining(true), " "), ros2_hint(arguments)));
  } catch (const CLI::ParseError& error) {
    return wrong_usage(app, error.what() + ros2_hint(arguments));
  } catch (const Error& error) {
    if (error.code() == Errc::invalid_argument) return wrong_usage(app, error.what());
    log_failure(error.what());
  } catch (const std::exception& error) {
    log_failure(error.what());
  }
  return Exit::failed;
}

}  // namespace reel::cli

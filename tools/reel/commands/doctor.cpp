#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "doctor/checks.hpp"
#include "os/error.hpp"

namespace reel::cli {
namespace {

using doctor::Finding;
using doctor::Level;

struct Arguments {
  std::filesystem::path output = ".";
  std::string lcm_url;
  bool json = false;
};

/// A check that fails must not hide the others.
Finding run_check(const std::function<Finding()>& check) {
  try {
    return check();
  } catch (const Error& error) {
    const std::string_view what = error.what();
    const std::size_t advice = what.rfind("; ");
    if (advice == std::string_view::npos)
      return {Level::problem, std::string(what), "fix this error, and run `reel doctor` again"};
    return {Level::problem, std::string(what.substr(0, advice)), std::string(what.substr(advice + 2))};
  }
}

/// An error in a check for ROS 2 does not keep a run from working on another transport.
std::function<Finding()> for_ros2(Finding (*check)()) {
  return [check] {
    Finding finding = run_check(check);
    finding.level = std::min(finding.level, Level::warning);
    return finding;
  };
}

/// A disk that is not mounted must not pass for the one below it.
Finding check_place(const std::filesystem::path& output, const std::filesystem::path& folder) {
  Finding finding = doctor::check_free_space(folder);
  const std::filesystem::path wanted =
      output.extension() == ".db" ? std::filesystem::absolute(output).parent_path() : output;
  std::error_code ignored;
  if (finding.level != Level::ok || std::filesystem::exists(wanted, ignored)) return finding;
  return {Level::warning, fmt::format("{} does not exist; {}", wanted.native(), finding.text),
          "check the path, and that its disk is mounted; `record` would create the folder"};
}

Exit examine(const Arguments& arguments) {
  const std::filesystem::path folder = doctor::existing_folder(arguments.output);
  const std::vector<std::pair<const char*, std::function<Finding()>>> checks{
      {"shared_memory", doctor::check_shared_memory},
      {"remove_ipc", doctor::check_remove_ipc},
      {"io_uring", doctor::check_io_uring},
      {"socket_buffer", doctor::check_socket_buffer},
      {"multicast_route", [&] { return doctor::check_multicast_route(arguments.lcm_url); }},
      {"free_space", [&] { return check_place(arguments.output, folder); }},
      {"file_system", [&] { return doctor::check_file_system(folder); }},
      {"disk_speed", [&] { return doctor::check_disk_speed(folder); }},
      {"sqlite", doctor::check_sqlite},
      {"clock", doctor::check_clock},
      {"transports", doctor::check_transports},
      {"ros_variables", for_ros2(doctor::check_ros_variables)},
      {"dds_buffer", for_ros2(doctor::check_dds_buffer)},
      {"dds_multicast", for_ros2(doctor::check_dds_multicast)},
      {"dds_server", for_ros2(doctor::check_dds_server)}};
  constexpr std::array words{"ok", "note", "warning", "problem"};
  Level worst = Level::ok;
  std::vector<Json> items;
  std::string text;
  for (const auto& [name, check] : checks) {
    show_status(fmt::format("checking {}", name));
    const Finding finding = run_check(check);
    const char* word = words.at(static_cast<std::size_t>(finding.level));
    worst = std::max(worst, finding.level);
    items.push_back(Json::object({{"name", name}, {"level", word}, {"text", finding.text}, {"fix", finding.fix}}));
    text += fmt::format("{:8}{:16}{}\n", word, name, os::printable(finding.text));
    if (!finding.fix.empty()) text += fmt::format("{:24}fix: {}\n", "", os::printable(finding.fix));
  }
  text += worst == Level::problem   ? "\nA run cannot work until the problems are fixed.\n"
          : worst == Level::warning ? "\nA run can work, but see the warnings.\n"
                                    : "\nReady to record.\n";
  print_result(arguments.json ? Json::line_of({{"ok", worst != Level::problem}, {"checks", items}}) : text);
  return worst == Level::problem ? Exit::failed : Exit::complete;
}

}  // namespace

Command doctor_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "doctor",
      .summary = "Check this computer before a run, and say how to fix what is wrong",
      .examples = "  reel doctor /mnt/ssd\n\nThe checks change nothing. Exit status: 1 if a run cannot work, else 0.",
      .options = {{"PATH", "", "Where you will record (default: the current folder)", store(arguments->output)},
                  {"-o,--output", "PATH", "The same as PATH", store(arguments->output)},
                  {"--lcm-url", "URL",
                   "The LCM bus to check (default: LCM_DEFAULT_URL, else udpm://239.255.76.67:7667)",
                   store(arguments->lcm_url)},
                  json_option(arguments->json)},
      .run = [arguments] { return examine(*arguments); },
  };
}

}  // namespace reel::cli

#include "reel/topics.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/table.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "transport/shm/entry.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  os::Duration window = std::chrono::seconds(1);
  bool json = false;
};

Json topic_json(const TopicStatus& status) {
  return Json::object({{"topic", status.topic},
                       {"type", status.type},
                       {"rate_hz", status.rate_hz},
                       {"publishers", std::uint64_t{status.publishers}},
                       {"subscribers", std::uint64_t{status.subscribers}},
                       {"drops", status.drops}});
}

std::string as_text(const std::vector<TopicStatus>& topics) {
  if (topics.empty())
    return fmt::format("Nothing is published in {}. Set REEL_DOMAIN to look in another domain.\n",
                       os::printable(transport::describe_domain()));
  std::vector<TableRow> rows{{"topic", "type", "rate", "publishers", "subscribers", "drops"}};
  for (const TopicStatus& status : topics) {
    rows.push_back({status.topic, status.type.empty() ? "-" : status.type, fmt::format("{:.1f} Hz", status.rate_hz),
                    os::format_count(status.publishers), os::format_count(status.subscribers),
                    os::format_count(status.drops)});
  }
  return format_table(std::move(rows), 2);
}

Exit topics(const Arguments& arguments) {
  Exit status = Exit::complete;
  const std::vector<TopicStatus> found = list_topics(arguments.window, [&](const Error& error) {
    log(LogLevel::error, error.what());
    status = Exit::failed;
  });
  print_result(arguments.json ? Json::line_of({{"topics", Json::array(found, topic_json)}}) : as_text(found));
  return status;
}

}  // namespace

Command topics_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "topics",
      .summary = "List the topics in shared memory, with their rates, subscribers and dropped messages",
      .examples =
          "  reel topics\n"
          "  reel topics --window 10s --json | jq '.topics[] | select(.drops > 0)'",
      .options = {{"--window", "TIME", "How long to measure the rates (default 1s)",
                   store(arguments->window, parse_positive_duration)},
                  json_option(arguments->json)},
      .run = [arguments] { return topics(*arguments); },
  };
}

}  // namespace reel::cli

#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/table.hpp"
#include "live/census.hpp"
#include "live/source_flags.hpp"
#include "live/sources_text.hpp"
#include "os/units.hpp"
#include "transport/table.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  SourceFlags sources;
  os::Duration window = std::chrono::seconds(1);
  bool json = false;
};

std::string as_json(const std::vector<TopicFigures>& topics, bool names_source) {
  const auto or_null = [](const auto& figure) { return figure ? Json(*figure) : Json::null(); };
  const auto one = [&](const TopicFigures& figures) {
    return Json::object({{"topic", figures.topic},
                         {"type", figures.type},
                         {"from", names_source ? std::optional(figures.from) : std::nullopt},
                         {"rate_hz", or_null(figures.rate_hz)},
                         {"publishers", or_null(figures.publishers)},
                         {"subscribers", or_null(figures.subscribers)},
                         {"drops", or_null(figures.drops)}});
  };
  return Json::line_of({{"topics", Json::array(topics, one)}});
}

std::string as_text(const std::vector<TopicFigures>& topics, bool names_source) {
  const auto count = [](std::optional<std::uint64_t> figure) { return figure ? os::format_count(*figure) : "-"; };
  std::vector<TableRow> rows{{"topic", "type", "from", "rate", "publishers", "subscribers", "drops"}};
  for (const TopicFigures& figures : topics) {
    rows.push_back({figures.topic, figures.type.empty() ? "-" : figures.type, std::string(figures.from),
                    figures.rate_hz ? fmt::format("{:.1f} Hz", *figures.rate_hz) : "-", count(figures.publishers),
                    count(figures.subscribers), count(figures.drops)});
  }
  if (!names_source) {
    for (TableRow& row : rows) row.erase(row.begin() + 2);
  }
  return format_table(std::move(rows), names_source ? 3 : 2);
}

/// Listening proves less than a transport's own list does.
std::string explain_emptiness(const RecorderOptions& options) {
  const auto all = [&](auto holds) { return std::ranges::all_of(options.from, holds, transport::entry_of); };
  const bool is_listed = all([](const transport::Entry& entry) { return entry.list != nullptr; });
  const bool shows_silent = all([](const transport::Entry& entry) { return entry.list != nullptr || entry.is_ros2; });
  return fmt::format("Nothing {} on {}; {}{}", is_listed ? "is published" : "was heard", describe_sources(options),
                     shows_silent ? "" : "give a longer --window for slow topics, or ", silence_advice(options));
}

Exit topics(const Arguments& arguments) {
  const RecorderOptions options = arguments.sources.options();
  const Census census = take_census(options, arguments.window);
  const bool names_source = options.from.size() > 1;
  if (arguments.json) {
    if (census.topics.empty()) log(LogLevel::info, explain_emptiness(options));
    print_result(as_json(census.topics, names_source));
  } else {
    print_result(census.topics.empty() ? explain_emptiness(options) + ".\n" : as_text(census.topics, names_source));
  }
  return census.complete ? Exit::complete : Exit::failed;
}

}  // namespace

Command topics_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "topics",
      .summary = "List the topics that are published, with their types and rates",
      .examples =
          "  reel topics\n"
          "  reel topics --from ros2\n"
          "  reel topics --from lcm --from zenoh --window 5s\n"
          "  reel topics --window 10s --json | jq '.topics[] | select(.drops > 0)'",
      .options = arguments->sources.after({{"--window", "TIME", "How long to measure the rates (default 1s)",
                                            store(arguments->window, parse_positive_duration)},
                                           json_option(arguments->json)}),
      .run = [arguments] { return topics(*arguments); },
  };
}

}  // namespace reel::cli

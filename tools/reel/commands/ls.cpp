#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "cli/table.hpp"
#include "fleet/catalogue.hpp"
#include "fleet/remote.hpp"
#include "input/times/typed_time.hpp"
#include "os/text.hpp"

namespace reel::cli {
namespace {

struct LsFlags {
  std::vector<std::string> paths;
  fleet::Filter filter;
  std::optional<double> radius;
  bool marked = false;
  bool json = false;
};

/// With `to_end`, a date stands for the end of its day, and `14:30` for that of its minute.
auto instant(bool to_end) {
  return [to_end](std::string_view text) {
    const input::TypedTime time = input::TypedTime::of(text);
    if (time.unix_time) return *time.unix_time;
    if (time.clock) {
      const std::vector<double> instants = time.clock->instants(os::wall_now());
      return to_end ? std::ranges::max(instants) + time.clock->precision : std::ranges::min(instants);
    }
    // A bare number may be a year or a date.
    if (time.length && os::trimmed(text).find_first_not_of("0123456789.") != std::string_view::npos) {
      return os::wall_now() - os::to_seconds(*time.length);
    }
    reject(fmt::format("'{}' is no time; write how long ago (7d, 3h), a date (2026-01-31 14:00) or Unix time", text));
  };
}

std::vector<double> parse_point(std::string_view text) {
  std::vector<double> point;
  bool is_valid = true;
  for (std::size_t at = 0, end = 0; at <= text.size(); at = end + 1) {
    end = std::min(text.find(',', at), text.size());
    const std::string_view word = os::trimmed(text.substr(at, end - at));
    const auto [rest, error] = std::from_chars(word.begin(), word.end(), point.emplace_back());
    is_valid = is_valid && error == std::errc() && rest == word.end() && std::isfinite(point.back());
  }
  if (is_valid && (point.size() == 2 || point.size() == 3)) return point;
  reject(fmt::format("'{}' is no position; write X,Y or X,Y,Z in metres, such as 12.5,-3", text));
}

Json to_json(const fleet::Listed& recording) {
  const Report& report = recording.report;
  const auto stream_json = [](const StreamReport& stream) {
    return Json::object(
        {{"name", stream.name}, {"type", stream.type}, {"messages", stream.messages}, {"lost", stream.lost}});
  };
  const auto mark_json = [](const RunEvent& mark) { return Json::object({{"ts", mark.ts}, {"text", mark.text}}); };
  return Json::object({{"path", recording.path},
                       {"id", recording.id},
                       {"host", recording.host},
                       {"start_ts", recording.start_ts},
                       {"duration_s", report.duration_s},
                       {"bytes", recording.bytes},
                       {"parts", report.parts},
                       {"state", to_string(report.state)},
                       {"lost", report.lost},
                       {"loss_exact", report.loss_exact},
                       {"causes", report.causes},
                       {"notices", recording.notices},
                       {"meta", report.meta},
                       {"marks", Json::array(report.events, mark_json)},
                       {"streams", Json::array(report.streams, stream_json)}});
}

std::string as_json(const fleet::Catalogue& catalogue) {
  const auto unreadable_json = [](const fleet::Unreadable& file) {
    return Json::object({{"path", file.path}, {"error", file.error}});
  };
  return Json::line_of({{"recordings", Json::array(catalogue.recordings, to_json)},
                        {"unreadable", Json::array(catalogue.unreadable, unreadable_json)}});
}

std::string as_text(const fleet::Catalogue& catalogue) {
  if (catalogue.recordings.empty()) return "";
  std::vector<TableRow> rows{{"PATH", "HOST", "START", "STATE", "LENGTH", "SIZE", "PARTS", "MARKS", "LOST"}};
  for (const fleet::Listed& recording : catalogue.recordings) {
    const Report& report = recording.report;
    rows.push_back({recording.path, recording.host.empty() ? "-" : recording.host, os::format_date(recording.start_ts),
                    std::string(to_string(report.state)), os::format_seconds(std::clamp(report.duration_s, 0.0, 1e9)),
                    os::format_size(recording.bytes), os::format_count(report.parts),
                    os::format_count(report.events.size()),
                    os::format_count(report.lost) + (report.loss_exact ? "" : "+")});
  }
  return format_table(std::move(rows), 4);
}

Exit list(LsFlags flags) {
  fleet::Filter& filter = flags.filter;
  if (flags.radius && filter.near.empty()) reject("--within needs --near; add that, or leave it out");
  if (filter.since && filter.until && *filter.since > *filter.until) reject("--since is after --until; swap them");
  filter.radius = flags.radius.value_or(1);
  if (flags.marked && !filter.mark) filter.mark = "";
  const StopRelay relay;
  fleet::Catalogue catalogue;
  for (const std::string& path : flags.paths) {
    catalogue.add(fleet::names_remote(path) ? path : config::expand_home(path).native(), filter, relay.token());
  }
  const auto key = [](const fleet::Listed& one) { return std::tie(one.start_ts, one.path, one.id); };
  std::ranges::sort(catalogue.recordings, {}, key);
  const auto repeated = std::ranges::unique(catalogue.recordings, {}, key);  // One path may lie under another.
  catalogue.recordings.erase(repeated.begin(), repeated.end());

  // The log drops lines that come faster than they are read.
  const auto tell = [](LogLevel level, const std::string& text) {
    log(level, text);
    flush_log();
  };
  print_result(flags.json ? as_json(catalogue) : as_text(catalogue));
  for (const fleet::Listed& recording : catalogue.recordings) {
    for (const std::string& notice : recording.notices) {
      tell(recording.report.loss_exact ? LogLevel::info : LogLevel::warning,
           fmt::format("{}: {}", recording.path, notice));
    }
  }
  for (const fleet::Unreadable& file : catalogue.unreadable) {
    tell(file.is_pending ? LogLevel::warning : LogLevel::error, file.error);
  }
  if (catalogue.recordings.empty() && catalogue.unreadable.empty()) log(LogLevel::info, "found no such recording");
  return std::ranges::all_of(catalogue.unreadable, &fleet::Unreadable::is_pending) ? Exit::complete : Exit::failed;
}

}  // namespace

Command ls_command() {
  const auto flags = std::make_shared<LsFlags>();
  fleet::Filter& filter = flags->filter;
  return {
      .name = "ls",
      .summary = "List the recordings under folders, or on a remote",
      .examples =
          "  reel ls /mnt/ssd\n"
          "  reel ls s3:fleet --since 7d --stream lidar --lossy\n"
          "  reel ls s3:fleet --host 'rover*' --near 12.5,-3 --within 5 --json\n\n"
          "A recording must meet every filter. A + after its losses says that more may be missing.\n"
          "Exit status: 0 all was read, 1 something could not be read.",
      .options = {{"PATH", "", "Folders, recordings, or rclone remotes that `reel offload` has filled",
                   add_to(flags->paths), Occurs::any_number},
                  {"--since", "TIME", "With messages since so long ago (7d), or since a date and time",
                   store(filter.since, instant(false))},
                  {"--until", "TIME", "With messages up to this time, given as for --since",
                   store(filter.until, instant(true))},
                  {"--host", "NAME", "Recorded on this host, by name or glob", store(filter.host)},
                  {"--note", "KEY=VALUE", "With this note, or with any value for KEY alone; repeatable",
                   add_to(filter.notes), Occurs::any_number},
                  {"-s,--stream", "STREAM", "With this stream, by name, topic or glob; repeatable",
                   add_to(filter.streams), Occurs::any_number},
                  {"--marked", "", "With any mark", enable(flags->marked)},
                  {"--mark", "TEXT", "With a mark that has this text in it", store(filter.mark)},
                  {"--lossy", "", "With a loss; given --stream, one that may be that stream's", enable(filter.lossy)},
                  {"--near", "X,Y[,Z]", "With poses around this position", store(filter.near, parse_point)},
                  {"--within", "METRES", "How near (default 1)", store(flags->radius, parse_number)},
                  json_option(flags->json)},
      .run =
          [flags] {
            if (flags->paths.empty()) reject("PATH is required");
            return list(*flags);
          },
  };
}

}  // namespace reel::cli

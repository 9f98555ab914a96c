#include "input/input.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "input/recording_input.hpp"
#include "msg/message_type.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/read/between_parts.hpp"

namespace reel::input {
namespace {

namespace fs = std::filesystem;

struct Format {
  bool (*recognises)(const fs::path&);
  std::unique_ptr<Input> (*open)(const fs::path&, const std::stop_token&);
};

std::unique_ptr<Input> refuse_mcap(const fs::path& /*path*/, const std::stop_token& /*stop*/) {
  throw Error(Errc::invalid_argument, "reel writes MCAP, but does not read it; name a recording or an LCM log");
}

std::unique_ptr<Input> open_recording(const fs::path& path, const std::stop_token& /*stop*/) {
  return std::make_unique<RecordingInput>(path);
}

/// The first that recognises a path opens it. Only SQLite may look into what could be a recording, since closing any
/// other descriptor of it drops this process's locks: a format that reads first bytes itself comes after that line.
constexpr std::array formats{
    Format{[](const fs::path& path) { return path.extension() == ".mcap"; }, refuse_mcap},
    Format{is_recording, open_recording},
    // Its reader checks the first bytes, and says what is wrong with a file that is in no format.
    Format{[](const fs::path& /*path*/) { return true; }, open_lcm_log},
};

}  // namespace

std::unique_ptr<Input> open(const fs::path& path, const std::stop_token& stop) {
  return std::ranges::find_if(formats, [&](const Format& format) { return format.recognises(path); })->open(path, stop);
}

std::string Input::name() const { return os::printable(path_.native()); }

store::ReaderOptions Input::with_context(const Selection& selection, store::ReaderOptions options) {
  options.set_aside = options.only_copies = true;
  if (selection.start.count() <= 0) return options;
  std::map<std::size_t, msg::MessageType> types;
  for (const std::size_t place : context_streams()) types.emplace(place, streams()[place].about.type);
  if (types.empty()) return options;

  std::map<std::pair<std::size_t, std::string>, store::RowKey> latest;
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  const auto before =
      read({selection.streams, selection.exclude, {}, selection.start}, {.only_copies = true, .stop = options.stop});
  while (const store::Item* item = before->next()) {
    const auto found = types.find(item->key.stream);
    if (found == types.end()) continue;
    const auto& [stream, type] = *found;
    if (!type.is_context()) {  // It is latched.
      latest[{stream, ""}] = item->key;
      continue;
    }
    const Row row = before->load();
    const ByteView message = decoder.knows(row.codec) ? decoder.decode(row.stream, row.codec, row.payload) : ByteView();
    std::pair key(stream, type.context_keys(message).front());
    if (latest.size() < msg::context_keys_max || latest.contains(key)) latest[std::move(key)] = item->key;
  }
  for (const auto& [key, row] : latest) options.context.insert(row);
  return options;
}

std::optional<double> Input::start_time(const Selection& selection, const std::stop_token& stop) {
  const auto reader = read(selection, {.set_aside = true, .stop = stop});
  const store::Item* item = reader->next();
  while (item != nullptr && item->repeat) item = reader->next();
  return item != nullptr ? std::optional(item->time) : std::nullopt;
}

Error Input::nothing_selected(const Selection& selection, const Reader& reader) const {
  if (const os::Duration reached = reader.extent().reached; selection.start > reached) {
    return {Errc::not_found, fmt::format("{} ends after {}, before the window starts; start earlier", name(),
                                         os::format_duration(reached))};
  }
  return {
      Errc::not_found,
      fmt::format("the selection holds no message of {}; check the streams and the window with `reel info`", name())};
}

std::optional<std::string> Input::shortfall_notice(const std::optional<Report>& ledger) const {
  const std::optional<std::string> shortfall = ledger ? describe_shortfall(*ledger) : std::nullopt;
  if (!shortfall) return std::nullopt;
  return fmt::format("{} {}; `reel info` has the details", name(), *shortfall);
}

std::optional<std::string> describe_shortfall(const Report& report) {
  constexpr std::size_t seams_max = 3;
  std::vector<std::string> clauses;
  if (report.state == State::recording) clauses.emplace_back("is still being recorded");
  if (report.state == State::unclean) {
    clauses.emplace_back(store::lacks_last_parts(report) ? "lacks its end"
                                                         : "lacks its end, because its recorder vanished");
  }
  if (report.state == State::failed) clauses.emplace_back("is from a run that failed");
  if (report.state == State::closed && !report.error.empty()) clauses.emplace_back("is from a run that was cut short");
  if (report.lost > 0) clauses.push_back(fmt::format("lacks {} messages that its recorder lost", report.lost));
  for (const auto& [cause, count] : report.causes) {
    if (count > 0) continue;
    clauses.push_back(cause == cause::run_unfinished
                          ? "lacks the end of a run that was still being recorded"
                          : fmt::format("lacks an unknown number of messages ({})", os::printable(cause)));
  }
  std::vector<std::string> seams;
  for (const RunEvent& event : report.events) {
    if (store::is_seam(event) && seams.size() <= seams_max) {
      seams.push_back(seams.size() < seams_max ? os::printable(event.text) : "and more");
    }
  }
  if (!seams.empty()) clauses.push_back(fmt::format("is not one whole run ({})", fmt::join(seams, "; ")));
  if (clauses.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(clauses, ", and "));
}

}  // namespace reel::input

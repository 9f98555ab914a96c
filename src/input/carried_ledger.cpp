#include "input/carried_ledger.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "input/input.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "store/format/totals.hpp"
#include "store/read/between_parts.hpp"

namespace reel::input {
namespace {

using formats::mcap::ledger_record;
using formats::mcap::Properties;

constexpr const char* notes_record = "reel.notes";
constexpr const char* event_record = "reel.event";
constexpr const char* loss_record = "reel.loss";
constexpr std::string_view cause_prefix = "cause.";
/// Release 0.1.0 wrote only the first record, and without this key.
constexpr const char* version_key = "ledger_version";
/// So that the counts of all records add up within SQLite's integers.
constexpr std::uint64_t count_max = std::uint64_t{1} << 40U;

std::string text_at(const Properties& record, const char* key) {
  const auto found = record.find(key);
  return found != record.end() ? found->second : "";
}

std::optional<double> real_at(const Properties& record, const char* key) {
  const std::string text = text_at(record, key);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? std::optional(value)
                                                                                          : std::nullopt;
}

std::optional<std::uint64_t> count_of(std::string_view text) {
  const auto count = os::parse_integer<std::uint64_t>(text);
  return count && *count > 0 && *count <= count_max ? count : std::nullopt;
}

/// MCAP's strings are UTF-8, and readers fail on anything else. Lines and tabs may stay.
std::string as_utf8(std::string_view text) {
  std::string valid;
  for (std::size_t end = 0; (end = text.find_first_of("\n\r\t")) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    valid += os::printable(text.substr(0, end));
    valid += text[end];
  }
  return valid + os::printable(text);
}

/// All that such a file tells of its losses is their totals, which include what was only set aside.
void add_totals(const Properties& record, double first_ts, double last_ts, std::vector<CarriedLoss>& losses) {
  std::uint64_t lost = count_of(text_at(record, "lost")).value_or(0);
  for (const auto& [key, value] : record) {
    if (!key.starts_with(cause_prefix)) continue;
    CarriedLoss loss{
        .cause = key.substr(cause_prefix.size()), .count = count_of(value), .first_ts = first_ts, .last_ts = last_ts};
    if (loss.count && (lost == 0 || loss.cause == cause::codec_failed)) continue;
    if (loss.count) loss.count = std::min(*loss.count, lost);
    lost -= loss.count.value_or(0);
    losses.push_back(std::move(loss));
  }
  for (const State state : {State::recording, State::failed, State::unclean}) {
    if (text_at(record, "state") != to_string(state)) continue;
    losses.push_back({.cause = cause_of_missing_end({.state = state}), .first_ts = last_ts, .last_ts = last_ts});
  }
}

std::vector<CarriedLoss> within_limit(const std::vector<CarriedLoss>& losses) {
  std::vector<CarriedLoss> kept;
  std::map<std::tuple<std::string, std::string, std::string, bool>, std::size_t> sums;
  for (const CarriedLoss& loss : losses) {
    std::size_t place = kept.size();
    if (place >= carried_losses_max) {
      place = sums.try_emplace({loss.topic, loss.type, loss.cause, loss.count.has_value()}, place).first->second;
    }
    if (place == kept.size()) {
      kept.push_back(loss);
      continue;
    }
    CarriedLoss& sum = kept[place];
    if (sum.count) *sum.count += *loss.count;
    sum.first_ts = std::min(sum.first_ts, loss.first_ts);
    sum.last_ts = std::max(sum.last_ts, loss.last_ts);
  }
  return kept;
}

}  // namespace

CarriedLedger CarriedLedger::read(const formats::mcap::Metadata& metadata, double first_ts, double last_ts) {
  CarriedLedger ledger;
  for (const auto& [name, record] : metadata) {
    if (name == ledger_record && !record.contains(version_key)) {
      add_totals(record, first_ts, last_ts, ledger.losses);
    } else if (name == notes_record) {
      for (const auto& [key, value] : record) ledger.notes[key] = value;
    } else if (name == event_record && !text_at(record, "kind").empty()) {
      ledger.events.push_back({.kind = text_at(record, "kind"),
                               .text = text_at(record, "text"),
                               .ts = real_at(record, "ts").value_or(first_ts),
                               .arrival = count_of(text_at(record, "arrival")).value_or(0),
                               .value = real_at(record, "value")});
    } else if (name == loss_record) {
      const std::string cause = text_at(record, "cause");
      ledger.losses.push_back({.topic = text_at(record, "topic"),
                               .type = text_at(record, "type"),
                               .cause = cause.empty() ? cause::input_damaged : cause,
                               .count = count_of(text_at(record, "count")),
                               .first_ts = real_at(record, "first_ts").value_or(first_ts),
                               .last_ts = real_at(record, "last_ts").value_or(last_ts)});
    }
  }
  return ledger;
}

formats::mcap::Metadata CarriedLedger::write(const Report& source) const {
  Report whole{.state = source.state, .error = source.error, .loss_exact = source.loss_exact, .events = events};
  for (const CarriedLoss& loss : losses) {
    store::add_cause(whole, nullptr, loss.cause, {.lost = loss.count.value_or(0), .uncounted = loss.count ? 0U : 1U});
  }
  Properties totals{{version_key, "1"},
                    {"state", std::string(to_string(whole.state))},
                    {"lost", std::to_string(whole.lost)},
                    {"loss_exact", whole.loss_exact ? "true" : "false"}};
  for (const auto& [cause, count] : whole.causes) {
    totals[fmt::format("{}{}", cause_prefix, os::printable(cause))] = std::to_string(count);
  }
  if (const auto shortfall = describe_shortfall(whole)) totals["lacks"] = "the recording " + *shortfall;

  formats::mcap::Metadata metadata{{std::string(ledger_record), std::move(totals)}};
  if (!notes.empty()) {
    Properties& record = metadata.emplace_back(notes_record, Properties()).second;
    for (const auto& [key, value] : notes) record[as_utf8(key)] = as_utf8(value);
  }
  for (const RunEvent& event : events) {
    Properties record{{"kind", as_utf8(event.kind)},
                      {"text", as_utf8(event.text)},
                      {"ts", fmt::to_string(event.ts)},
                      {"arrival", std::to_string(event.arrival)}};
    if (event.value) record["value"] = fmt::to_string(*event.value);
    metadata.emplace_back(event_record, std::move(record));
  }
  for (const CarriedLoss& loss : within_limit(losses)) {
    Properties record{{"cause", as_utf8(loss.cause)},
                      {"first_ts", fmt::to_string(loss.first_ts)},
                      {"last_ts", fmt::to_string(loss.last_ts)}};
    if (!loss.topic.empty()) record.insert({{"topic", loss.topic}, {"type", loss.type}});
    if (loss.count) record["count"] = std::to_string(*loss.count);
    metadata.emplace_back(loss_record, std::move(record));
  }
  return metadata;
}

const char* cause_of_missing_end(const Report& report) {
  if (report.state == State::recording) return cause::run_unfinished;
  if (report.state == State::unclean)
    return store::lacks_last_parts(report) ? cause::parts_missing : cause::recorder_died;
  return report.state == State::failed || !report.error.empty() ? cause::run_failed : nullptr;
}

}  // namespace reel::input

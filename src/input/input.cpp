#include "input/input.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "msg/message_type.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/read/between_parts.hpp"

namespace reel::input {

std::string Input::name() const { return os::printable(path_.native()); }

std::string Input::name_with_damage() const { return is_damaged() ? name() + " (which is damaged)" : name(); }

const msg::MessageType& Input::type_of(std::size_t place) {
  if (const auto known = types_.find(place); known != types_.end()) return known->second;
  const msg::TypeRecipe& recipe = recipe_of(place);
  return types_[place] = book_.type(recipe.name, recipe.description, recipe.sample);
}

const msg::TypeRecipe& Input::recipe_of(std::size_t place) {
  if (const auto known = recipes_.find(place); known != recipes_.end()) return known->second;
  const Stream& stream = streams()[place];
  const msg::Description& description = stream.description;
  std::string type = stream.about.type;
  Bytes sample;
  if (type.empty() && book_.can_recognise()) {
    sample = first_message(place);
    type = book_.recognise(sample);
  } else if (description.schema.empty() && description.type_hash.empty() &&
             msg::MessageType(type, description.encoding).is_ros()) {
    sample = first_message(place);
  }
  // Only a whole message tells releases of a type apart.
  if (sample.size() == sample_bytes_max && !type.empty()) sample.clear();
  return recipes_[place] = {std::move(type), description, std::move(sample), folders_};
}

void Input::visit_rows(const store::RowVisitor& visit, const ReadOptions& options) {
  if (options.follow && options.order != Order::arrival) {
    throw Error(Errc::invalid_argument,
                "a recording can be followed only in arrival order, since an earlier time may be still to come");
  }
  if (!options.follow && !options.stop.stop_requested()) require_matches(store::SelectionFilter(options.select));
  codec::Decoder decoder(options.codecs, codec::Decoder::Jpeg::expand);
  const auto give = [&](Row& row, std::size_t place) {
    if (options.decode) row.message = decoder.decode(row.stream, row.codec, row.payload);
    return visit(row, place);
  };
  if (options.order == Order::time) return read_by_time(options, give);

  const auto reader = read(
      options.select,
      {.set_aside = options.set_aside, .follow = options.follow, .stop = options.stop, .progress = options.progress});
  while (const store::Item* item = reader->next()) {
    if (!store::is_in_range(options, item->row->ts)) continue;
    if (Row row = reader->load(); !give(row, item->key.stream)) return;
  }
}

std::optional<double> Input::start_time(const Selection& selection, const std::stop_token& stop) {
  const auto reader = read(selection, {.set_aside = true, .stop = stop});
  const store::Item* item = reader->next();
  while (item != nullptr && item->repeat) item = reader->next();
  return item != nullptr ? std::optional(item->time) : std::nullopt;
}

Error Input::nothing_selected(const Selection& selection, const Reader& reader) const {
  if (const os::Duration reached = reader.extent().reached; selection.start > reached) {
    return {Errc::not_found, fmt::format("{} ends after {}, before the window starts; start earlier",
                                         name_with_damage(), os::format_duration(reached))};
  }
  return {Errc::not_found,
          fmt::format("the selection holds no message of {}; check the streams and the window with `reel info`",
                      name_with_damage())};
}

std::optional<std::string> Input::shortfall_notice(const Report& ledger) const {
  Report untold = ledger;
  if (is_damaged()) untold.causes.erase(cause::input_damaged);
  const std::optional<std::string> shortfall = describe_shortfall(untold);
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

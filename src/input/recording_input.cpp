#include "input/recording_input.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "os/error.hpp"
#include "store/format/schema.hpp"
#include "store/read/between_parts.hpp"
#include "store/read/joined_report.hpp"
#include "store/read/verify.hpp"

namespace reel::input {

std::unique_ptr<Reader> RecordingInput::read(const Selection& selection, store::ReaderOptions options) {
  return store::read_parts(part_set(), selection, std::move(options));
}

void RecordingInput::read_by_time(const ReadOptions& options, const store::RowVisitor& visit) {
  store::read_by_time(part_set(), options, visit);
}

Verification RecordingInput::verify(const std::function<void(double)>& progress) {
  Verification whole;
  const auto check = [&](const store::FileView& part, const std::filesystem::path& file, std::size_t done,
                         std::size_t count) {
    Verification result = store::verify(part, [&](double share) {
      if (progress) progress((static_cast<double>(done) + share) / static_cast<double>(count));
    });
    whole.rows_checked += result.rows_checked;
    const std::string where = file == path() ? "" : os::printable(file.filename().native()) + ": ";
    for (const std::string& problem : result.problems) whole.problems.push_back(where + problem);
    return std::move(result.report);
  };
  whole.report = store::add_up(path(), check);
  return whole;
}

bool RecordingInput::is_latched(std::size_t place) {
  if (!latched_) latched_ = store::latched_places(part_set());
  return latched_->contains(place);
}

bool RecordingInput::is_ros() {
  return std::ranges::any_of(streams(), [](const Stream& stream) {
    return !stream.description.type_hash.empty() || !stream.description.qos.empty();
  });
}

Bytes RecordingInput::first_message(std::size_t place) {
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  for (const std::filesystem::path& part : part_set().parts()) {
    const store::FileView view(part);
    for (const store::StoredStream& stream : view.streams()) {
      if (part_set().place_of(view, stream) != place) continue;
      try {
        store::Cursor cursor(view, stream);
        if (!cursor.next() || !cursor.load_payload()) continue;
        const ByteView message = decoder.decode("", cursor.row().codec, cursor.row().payload);
        const ByteView start = message.first(std::min(message.size(), sample_bytes_max));
        return {start.begin(), start.end()};
      } catch (const Error&) {
        return {};  // The error is told when the row's turn comes.
      }
    }
  }
  return {};
}

/// By each stream's first message, since finding the largest would mean reading them all.
std::vector<std::size_t> RecordingInput::message_sizes(const store::SelectionFilter& filter, codec::Decoder& decoder,
                                                       const std::stop_token& stop) {
  std::vector<std::size_t> sizes(streams().size());
  std::set<std::size_t> unmeasured;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (filter.takes(streams()[i].label())) unmeasured.insert(i);
  }
  for (const std::filesystem::path& part : part_set().parts()) {
    if (unmeasured.empty() || stop.stop_requested()) break;
    const store::FileView view(part);
    for (const store::StoredStream& stream : view.streams()) {
      const std::size_t place = part_set().place_of(view, stream);
      if (!unmeasured.contains(place)) continue;
      std::size_t bytes = stream.totals.bytes / std::max<std::uint64_t>(stream.totals.messages, 1);
      try {
        store::Cursor cursor(view, stream);
        if (!cursor.next() || !cursor.load_payload()) continue;
        bytes = std::max(std::min<std::size_t>(bytes, 64 * cursor.row().payload.size()),
                         decoder.decode("", cursor.row().codec, cursor.row().payload).size());
      } catch (const Error&) {
        bytes = 0;  // The error is told when the row's turn comes.
      }
      sizes[place] = with_headroom(bytes);
      unmeasured.erase(place);
    }
  }
  return sizes;
}

Report RecordingInput::report() { return store::report_of(path()); }

Report RecordingInput::ledger() {
  Report ledger = store::add_up(path(), [](const store::FileView& part, const auto&...) { return part.ledger(); });
  if (part_set_) part_set_->find_new_parts();  // So that a reader has all that the ledger speaks of.
  return ledger;
}

void RecordingInput::each_loss(const std::function<void(const Loss&)>& visit) {
  for (const std::filesystem::path& part : part_set().parts()) {
    const store::FileView view(part);
    if (!view.has_ledger()) continue;
    std::map<std::int64_t, std::optional<std::size_t>> places{{store::unknown_stream, std::nullopt}};
    for (const store::StoredStream& stream : view.streams()) {
      if (stream.id) places[*stream.id] = part_set().place_of(view, stream);
    }
    sqlite::Statement rows(view.database(), "SELECT stream, cause, count, first_ts, last_ts FROM _reel_losses");
    while (rows.next()) {
      const auto place = places.find(rows.integer(0));
      if (place != places.end())
        visit({place->second, rows.text(1), rows.optional_number(2), rows.real(3), rows.real(4)});
    }
  }
}

std::vector<double> RecordingInput::breaks() {
  std::vector<double> times;
  for (const std::filesystem::path& part : part_set().parts()) {
    const store::FileView view(part);
    const Report ledger = view.ledger();
    const bool ends_badly = ledger.state == State::unclean || ledger.state == State::failed || !ledger.error.empty();
    const bool is_snapshot = std::ranges::count(ledger.events, event_kind::snapshot, &RunEvent::kind) > 0;
    if (!ends_badly && !is_snapshot) continue;
    const store::PartFacts facts(part, view, ledger);
    if (facts.first_ts > facts.last_ts) continue;
    if (is_snapshot) times.push_back(std::nextafter(facts.first_ts, -HUGE_VAL));
    if (ends_badly) times.push_back(std::nextafter(facts.last_ts, HUGE_VAL));
  }
  return times;
}

std::optional<double> RecordingInput::end_time() {
  const store::FileView last(part_set().parts().back());
  if (!last.has_ledger()) return std::nullopt;
  sqlite::Statement end(last.database(), "SELECT start_ts + duration_s FROM _reel_runs ORDER BY id DESC");
  return end.next() ? std::optional(end.real(0)) : std::nullopt;
}

}  // namespace reel::input

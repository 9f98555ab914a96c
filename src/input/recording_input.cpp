#include "input/recording_input.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "msg/message_type.hpp"
#include "os/error.hpp"
#include "store/files/part_names.hpp"
#include "store/format/schema.hpp"
#include "store/read/joined_report.hpp"

namespace reel::input {

bool is_recording(const std::filesystem::path& path) {
  return store::has_part_name(path) || sqlite::is_database(path) || store::stands_for_parts(path);
}

void require_recording(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path) || is_recording(path)) return;
  throw Error(Errc::damaged, fmt::format("{} is not a recording; if it is an LCM log, run `reel convert` on it first",
                                         os::printable(path.native())));
}

std::unique_ptr<Reader> RecordingInput::read(const Selection& selection, store::ReaderOptions options) {
  return store::read_parts(part_set(), selection, std::move(options));
}

void RecordingInput::visit_rows(const std::function<bool(const Row&)>& visit, const ReadOptions& options) {
  if (options.follow && options.order != Order::arrival) {
    throw Error(Errc::invalid_argument,
                "a recording can be followed only in arrival order, since an earlier time may be still to come");
  }
  if (!options.follow) require_matches(store::SelectionFilter(options.select));
  codec::Decoder decoder(options.codecs, codec::Decoder::Jpeg::expand);
  const auto give = [&](Row& row) {
    if (options.decode) row.message = decoder.decode(row.stream, row.codec, row.payload);
    return visit(row);
  };
  if (options.order == Order::time) return store::read_by_time(part_set(), options, give);

  const auto reader = read(
      options.select,
      {.set_aside = options.set_aside, .follow = options.follow, .stop = options.stop, .progress = options.progress});
  while (const store::Item* item = reader->next()) {
    if (!store::is_in_range(options, item->row->ts)) continue;
    if (Row row = reader->load(); !give(row)) return;
  }
}

std::set<std::size_t> RecordingInput::context_streams() {
  std::set<std::size_t> places = store::latched_places(part_set());
  for (std::size_t i = 0; i < streams().size(); ++i) {
    if (msg::MessageType(streams()[i].about.type).is_context()) places.insert(i);
  }
  return places;
}

/// By each stream's first message, since finding the largest would mean reading them all.
std::vector<std::size_t> RecordingInput::message_sizes(const store::SelectionFilter& filter, codec::Decoder& decoder,
                                                       const std::stop_token& stop) {
  constexpr std::size_t slack_bytes = 1024;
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
      sizes[place] = bytes + bytes / 4 + slack_bytes;
      unmeasured.erase(place);
    }
  }
  return sizes;
}

std::optional<Report> RecordingInput::report() { return store::report_of(path()); }

std::optional<Report> RecordingInput::ledger() {
  return store::add_up(path(), [](const store::FileView& part, const auto&...) { return part.ledger(); });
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

std::optional<double> RecordingInput::end_time() {
  const store::FileView last(part_set().parts().back());
  if (!last.has_ledger()) return std::nullopt;
  sqlite::Statement end(last.database(), "SELECT start_ts + duration_s FROM _reel_runs ORDER BY id DESC");
  return end.next() ? std::optional(end.real(0)) : std::nullopt;
}

}  // namespace reel::input

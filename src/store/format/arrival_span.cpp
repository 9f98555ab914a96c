#include "store/format/arrival_span.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include <fmt/format.h>

#include "store/format/repeats.hpp"
#include "store/format/tags.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {
namespace {

using Repeats = std::map<std::uint64_t, Repeat>;

ArrivalSpan read_span(const sqlite::Database& database, const StreamReport& stream, const Repeats& repeats,
                      std::uint64_t messages) {
  const std::vector<std::string> columns = database.columns(stream.name);
  if (std::ranges::count(columns, "tags") == 0) return {};
  const char* number = std::ranges::count(columns, "reel_arrival") > 0 ? "reel_arrival" : "NULL";
  const auto end = [&](const char* direction) -> std::optional<ArrivalSpan::Arrival> {
    sqlite::Statement rows(database, fmt::format("SELECT {}, tags FROM {} ORDER BY id {}", number,
                                                 sqlite::identifier(stream.name), direction));
    while (rows.next()) {
      if (!rows.is_null(0) && repeats.contains(rows.number(0))) continue;
      const std::optional<double> ts = reception_ts_of(rows.text(1));
      return ts && std::isfinite(*ts) ? std::optional(ArrivalSpan::Arrival{rows.number(0), *ts}) : std::nullopt;
    }
    return std::nullopt;
  };
  const std::optional<ArrivalSpan::Arrival> first = end("ASC");
  const std::optional<ArrivalSpan::Arrival> last = end("DESC");
  return first && last ? ArrivalSpan{std::max<std::uint64_t>(messages, 1), *first, *last} : ArrivalSpan{};
}

}  // namespace

std::vector<ArrivalSpan> read_arrival_spans(const FileView& view, const Report& report) {
  std::vector<ArrivalSpan> spans(report.streams.size());
  // Damage costs only a rate here. Reading the rows, or verifying, says what is wrong.
  const auto attempt = [](const auto& read) {
    try {
      read();
    } catch (const sqlite::SqliteError& error) {
      if (error.code() != Errc::damaged) throw;
    }
  };
  Repeats repeats;
  attempt([&] { repeats = read_repeats(view.database()); });
  std::map<std::optional<std::int64_t>, std::uint64_t> repeated;
  for (const auto& [arrival, repeat] : repeats) ++repeated[repeat.stream];
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const StreamReport& stream = report.streams[i];
    const std::uint64_t messages = stream.messages - std::min(stream.messages, repeated[view.streams()[i].id]);
    attempt([&] { spans[i] = read_span(view.database(), stream, repeats, messages); });
  }
  return spans;
}

}  // namespace reel::store

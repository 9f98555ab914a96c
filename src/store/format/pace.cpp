#include "store/format/pace.hpp"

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

Pace read_pace(const sqlite::Database& database, const StreamReport& stream, const Repeats& repeats,
               std::uint64_t messages) {
  const std::vector<std::string> columns = database.columns(stream.name);
  if (std::ranges::count(columns, "tags") == 0) return {};
  const char* number = std::ranges::count(columns, "reel_arrival") > 0 ? "reel_arrival" : "NULL";
  const auto end = [&](const char* direction) -> std::optional<Pace::Arrival> {
    sqlite::Statement rows(database, fmt::format("SELECT {}, tags FROM {} ORDER BY id {}", number,
                                                 sqlite::identifier(stream.name), direction));
    while (rows.next()) {
      if (!rows.is_null(0) && repeats.contains(rows.number(0))) continue;
      const std::optional<double> ts = reception_ts_of(rows.text(1));
      return ts && std::isfinite(*ts) ? std::optional(Pace::Arrival{rows.number(0), *ts}) : std::nullopt;
    }
    return std::nullopt;
  };
  const std::optional<Pace::Arrival> first = end("ASC");
  const std::optional<Pace::Arrival> last = end("DESC");
  return first && last ? Pace{std::max<std::uint64_t>(messages, 1), *first, *last} : Pace{};
}

}  // namespace

std::vector<Pace> read_paces(const FileView& view, const Report& report) {
  std::vector<Pace> paces(report.streams.size());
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
  for (std::size_t i = 0; i < paces.size(); ++i) {
    const StreamReport& stream = report.streams[i];
    const std::uint64_t messages = stream.messages - std::min(stream.messages, repeated[view.streams()[i].id]);
    attempt([&] { paces[i] = read_pace(view.database(), stream, repeats, messages); });
  }
  return paces;
}

}  // namespace reel::store

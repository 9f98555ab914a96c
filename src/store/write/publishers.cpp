#include "store/write/publishers.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "store/format/event_kinds.hpp"
#include "store/format/ledger.hpp"
#include "store/read/cursor.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {
namespace {

/// Recovery closes a file with a run of no length, which is nobody's decision to stop.
constexpr const char* last_run_stopped_on_purpose =
    "SELECT max(id) FROM _reel_runs WHERE {} AND duration_s > 0 AND id < (SELECT max(id) FROM _reel_runs) + ?";

constexpr const char* last_pause_or_resume =
    "SELECT run, kind = ?1, ts FROM _reel_events WHERE kind IN (?1, ?2) ORDER BY id DESC LIMIT 1";

constexpr const char* last_runs_with_rangeless_loss = R"(
SELECT stream, max(run) FROM _reel_losses WHERE count > 0 AND publisher IS NULL GROUP BY stream)";

constexpr const char* ends_by_stream = R"(
SELECT publisher, stream, max(end_sequence), max(run) FROM (
  SELECT publisher, stream, last_sequence + 1 AS end_sequence, run FROM _reel_publishers UNION ALL
  SELECT publisher, stream, first_sequence + count, run FROM _reel_losses WHERE publisher IS NOT NULL AND count > 0)
GROUP BY publisher, stream ORDER BY max(run))";

}  // namespace

KnownPublishers read_publishers(const FileView& view, KnownPublishers earlier, bool goes_on) {
  if (!view.has_ledger()) return earlier;
  const sqlite::Database& database = view.database();
  sqlite::Statement stopped(database, fmt::format(last_run_stopped_on_purpose, stopped_on_purpose));
  stopped.with(std::int64_t{goes_on && ends_in_split(database) ? 0 : 1});
  const std::int64_t stopped_run = stopped.next() ? stopped.integer(0) : 0;
  std::map<std::int64_t, std::int64_t> rangeless_run;
  for (sqlite::Statement rows(database, last_runs_with_rangeless_loss); rows.next();) {
    rangeless_run[rows.integer(0)] = rows.integer(1);
  }
  sqlite::Statement paused(database, last_pause_or_resume);
  const bool has_paused = paused.with(event_kind::pause, event_kind::resume).next();
  std::map<std::int64_t, std::string> topics;
  for (const StoredStream& stream : view.streams()) {
    if (!stream.id) continue;
    topics[*stream.id] = stream.totals.topic;
    // What was published in a pause is no loss, and only a later row tells it from what came after.
    if (!has_paused) continue;
    Cursor last(view, stream, {.first_id = stream.last_id});
    if (paused.integer(1) == 0 && last.next() && last.row().reception_ts > paused.real(2)) continue;
    rangeless_run[*stream.id] = std::max(rangeless_run[*stream.id], paused.integer(0));
  }

  KnownPublishers publishers;
  for (sqlite::Statement rows(database, ends_by_stream); rows.next();) {
    const std::int64_t stream = rows.integer(1);
    if (view.dropped().contains(stream)) continue;
    KnownPublisher& publisher =
        publishers.try_emplace(rows.number(0), KnownPublisher{.topic = topics[stream]}).first->second;
    if (publisher.topic != topics[stream]) publisher.topic.clear();
    publisher.end_sequence = std::max(publisher.end_sequence, rows.number(2));
    publisher.owed = rows.integer(3) > std::max(stopped_run, rangeless_run[stream]);  // Its latest row comes last.
  }
  for (auto& [id, publisher] : earlier) {
    publisher.owed = publisher.owed && stopped_run == 0 && !has_paused;
    for (const auto& [stream, topic] : topics) {
      if (rangeless_run[stream] > 0 && (publisher.topic.empty() || publisher.topic == topic)) publisher.owed = false;
    }
  }
  publishers.merge(earlier);  // It keeps those that it has.
  return publishers;
}

}  // namespace reel::store

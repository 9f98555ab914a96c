#include "store/write/existing_file.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "codec/registry.hpp"
#include "store/files/durable_files.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/ledger.hpp"
#include "store/read/cursor.hpp"
#include "store/read/verify.hpp"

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

/// Rows added to a damaged tree, or on pages that a damaged free list gives out, could not be trusted either.
void require_sound(const FileView& view) {
  const sqlite::Database& database = view.database();
  const auto check = [&](const std::string& scope) {
    std::string finding = database.texts(fmt::format("PRAGMA quick_check({})", scope)).at(0);
    std::ranges::replace(finding, '\n', ' ');
    if (finding != "ok") throw view.damaged(finding.substr(0, 200));
  };
  for (const StoredStream& stream : view.streams()) {
    if (!database.has_table(stream.totals.name)) {
      throw view.damaged(fmt::format("the stream {} has no table", stream.totals.name));
    }
  }
  const std::uint64_t bytes = database.bytes();
  if (bytes <= instant_verify_bytes_max) {
    const std::vector<std::string> problems = verify(view, {}).problems;
    if (!problems.empty()) throw view.damaged(problems.front().substr(0, 200));
  } else if (bytes <= full_check_bytes_max) {
    check("1");
  } else {
    const char* tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT GLOB '*_blob'";
    for (const std::string& table : database.texts(tables)) check(sqlite::identifier(table));
  }
  static_cast<void>(view.ledger());
}

bool takes_our_rows(const StoredStream& stream) {
  return stream.id || (!stream.blobs_elsewhere && codec::dimos_has(stream.totals.codec));
}

/// What a crash leaves beside a file is found by its name, and would later be applied over the added rows.
void require_own_sidecars(const std::filesystem::path& file, const FileView& view) {
  std::error_code ignored;
  if (std::filesystem::hard_link_count(file, ignored) == 1 || sqlite::is_present(sqlite::sidecar(file, "-wal")) ||
      sqlite::is_present(sqlite::sidecar(file, "-journal")) || view.ledger().state != State::unclean) {
    return;
  }
  throw Error(Errc::invalid_argument,
              fmt::format("{} is a hard link to a crashed recording, whose last rows lie beside its other name; run "
                          "`reel recover` on that name first",
                          view.database().name()));
}

}  // namespace

ExistingFile read_streams(const FileView& view, bool replacing) {
  ExistingFile previous{.end_arrival = view.end_arrival(), .replacing = replacing};
  std::vector<Stream> streams;
  for (const StoredStream& stored : view.streams()) {
    if (!replacing && !takes_our_rows(stored)) continue;
    const StreamReport& totals = stored.totals;
    streams.push_back({.name = totals.name,
                       .topic = totals.topic,
                       .type = totals.type,
                       .codec = totals.codec,
                       .python_class = stored.python_class,
                       .description = view.description(stored),
                       .expected_rate_hz = totals.expected_rate_hz});
    if (!replacing) previous.continued.emplace(totals.name, streams.back());
  }
  previous.names = {std::move(streams), view.database().texts("SELECT name FROM sqlite_master"), replacing};
  return previous;
}

ExistingFile read_existing(const std::filesystem::path& file, bool replacing, const KnownPublishers& earlier) {
  // SQLite would open it for reading instead, and leave sidecars beside it.
  if (::faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) != 0) fail_to("add to", file);
  try {
    const FileView view(file, FileView::Claim::ours);
    ExistingFile previous;
    view.undisturbed([&] {
      require_own_sidecars(file, view);
      require_sound(view);
      previous = read_streams(view, replacing);
      if (!replacing) previous.publishers = read_publishers(view, earlier);
    });
    return previous;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}. Nothing was added to it; to record now, choose another output, or have "
                                          "it backed up",
                                          error.what()));
  }
}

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

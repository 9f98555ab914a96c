#include "store/write/existing_file.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "codec/registry.hpp"
#include "store/files/durable_files.hpp"
#include "store/read/verify.hpp"

namespace reel::store {
namespace {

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
                       .schema = view.schema(stored),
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

}  // namespace reel::store

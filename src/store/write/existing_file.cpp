#include "store/write/existing_file.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "os/error.hpp"
#include "store/files/files.hpp"
#include "store/read/verify.hpp"

namespace reel::store {
namespace {

std::vector<std::string> select_texts(const Database& database, const std::string& sql) {
  std::vector<std::string> texts;
  for (Statement rows(database, sql); rows.next();) texts.emplace_back(rows.text(0));
  return texts;
}

/// Rows added to a damaged tree, or on pages that a damaged free list gives out, could not be trusted either.
void require_sound(const Snapshot& snapshot) {
  const Database& database = snapshot.database();
  const auto check = [&](const std::string& scope) {
    std::string finding = select_texts(database, fmt::format("PRAGMA quick_check({})", scope)).at(0);
    std::ranges::replace(finding, '\n', ' ');
    if (finding != "ok") throw snapshot.damaged(finding.substr(0, 200));
  };
  for (const StoredStream& stream : snapshot.streams()) {
    if (!database.has_table(stream.totals.name)) {
      throw snapshot.damaged(fmt::format("the stream {} has no table", stream.totals.name));
    }
  }
  // Not the tables of these names, which a stream can hide.
  const std::uint64_t bytes = std::stoull(database.pragma("page_count")) * std::stoull(database.pragma("page_size"));
  if (bytes <= instant_verify_bytes_max) {
    const std::vector<std::string> problems = verify(snapshot, {}).problems;
    if (!problems.empty()) throw snapshot.damaged(problems.front().substr(0, 200));
  } else if (bytes <= full_check_bytes_max) {
    check("1");
  } else {
    const char* tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT GLOB '*_blob'";
    for (const std::string& table : select_texts(database, tables)) check(identifier(table));
  }
  static_cast<void>(snapshot.ledger());
}

bool takes_our_rows(const StoredStream& stream) {
  const std::string& codec = stream.totals.codec;
  return stream.id ||
         (!stream.blobs_elsewhere && (codec == "lcm" || codec == "lz4+lcm" || codec == "jpeg" || codec == "pickle"));
}

/// What a crash leaves beside a file is found by its name, and would later be applied over the added rows.
void require_own_sidecars(const std::filesystem::path& file, const Snapshot& snapshot) {
  std::error_code ignored;
  if (std::filesystem::hard_link_count(file, ignored) == 1 || is_present(sidecar(file, "-wal")) ||
      is_present(sidecar(file, "-journal")) || snapshot.ledger().state != State::unclean) {
    return;
  }
  throw Error(Errc::invalid_argument,
              fmt::format("{} is a hard link to a crashed recording, whose last rows lie beside its other name; run "
                          "`reel recover` on that name first",
                          snapshot.database().name()));
}

}  // namespace

Previous read_streams(const Snapshot& snapshot, bool replacing) {
  Previous previous{.end_arrival = snapshot.end_arrival(), .replacing = replacing};
  std::vector<Stream> streams;
  for (const StoredStream& stored : snapshot.streams()) {
    if (!replacing && !takes_our_rows(stored)) continue;
    const StreamReport& totals = stored.totals;
    streams.push_back({.name = totals.name,
                       .topic = totals.topic,
                       .type = totals.type,
                       .codec = totals.codec,
                       .python_class = stored.python_class,
                       .schema = snapshot.schema(stored),
                       .expected_rate_hz = totals.expected_rate_hz});
    if (!replacing) previous.continued.emplace(totals.name, streams.back());
  }
  previous.names = {std::move(streams), select_texts(snapshot.database(), "SELECT name FROM sqlite_master"), replacing};
  return previous;
}

Previous read_previous(const std::filesystem::path& file, bool replacing, const KnownPublishers& earlier) {
  // SQLite would open it for reading instead, and leave sidecars beside it.
  if (::faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) != 0) {
    const int error = errno;
    throw os::system_error(fmt::format("cannot add to {}", os::printable(file.native())), error);
  }
  try {
    const Snapshot snapshot(file, Snapshot::Claim::ours);
    Previous previous;
    snapshot.undisturbed([&] {
      require_own_sidecars(file, snapshot);
      require_sound(snapshot);
      previous = read_streams(snapshot, replacing);
      if (!replacing) previous.publishers = read_publishers(snapshot, earlier);
    });
    return previous;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}. Nothing was added to it; to record now, choose another output, or have "
                                          "it backed up",
                                          error.what()));
  }
}

}  // namespace reel::store

#include "record/recover.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "codec/jpeg.hpp"
#include "codec/registry.hpp"
#include "input/recording_input.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "record/admit/entry.hpp"
#include "sqlite/sidecars.hpp"
#include "store/edit/repair.hpp"
#include "store/edit/set_aside.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"
#include "store/read/joined_report.hpp"
#include "store/read/verify.hpp"

namespace reel {
namespace record {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view timed_out = cause::drain_timeout;

/// A stream with messages to encode.
struct Job {
  store::StoredStream stream;
  std::shared_ptr<const Codec> codec;
};

os::LockFile claim(const fs::path& file) {
  try {
    return store::claim_output(file);
  } catch (const Error& error) {
    if (error.code() != Errc::in_use) throw;
    throw Error(Errc::in_use, fmt::format("cannot recover {}: a recorder or another recovery is writing it; stop "
                                          "that program, or wait until it ends",
                                          os::printable(file.native())));
  }
}

/// Null if we lack it.
std::shared_ptr<const Codec> codec_of(const sqlite::Database& database, const store::StoredStream& stream,
                                      const RecoverOptions& options) {
  const msg::MessageType type(stream.totals.type, stream.totals.encoding);
  for (const auto& given : options.codecs) {
    if (auto codec = codec::suited(given, type); codec && codec->id() == stream.totals.codec) return codec;
  }
  if (codec::is_lossy(stream.totals.codec)) {
    // The file does not name the quality, but a picture of the same run shows it.
    const std::optional<int> quality = codec::jpeg_quality_of(store::neighbour_payload(database, stream, timed_out));
    if (quality) return codec::jpeg_at(stream.totals.codec, *quality);
  }
  return codec::find(stream.totals.codec) != nullptr ? make_codec(stream.totals.codec) : nullptr;
}

/// Reads the file, and gives `result` its report, the warnings and whether anything is to be changed.
std::vector<Job> plan(const fs::path& file, const RecoverOptions& options, bool verified, Recovery& result) {
  const store::FileView view(file, store::FileView::Claim::ours);
  Verification verification = verified ? Verification{.report = view.report()} : store::verify(view, options.progress);
  if (!verification.problems.empty()) {
    throw Error(Errc::damaged,
                fmt::format("cannot recover {}: it is damaged ({}), so it is left as it is; `reel verify` lists all "
                            "the damage. Use another copy if there is one",
                            view.database().name(), verification.problems.front().substr(0, 200)));
  }
  const auto has = [&](std::string_view suffix) { return sqlite::is_present(sqlite::sidecar(file, suffix)); };
  // dimos closes its own files in WAL mode.
  const bool is_one_file =
      std::ranges::none_of(sqlite::sidecar_suffixes, has) && !(view.has_ledger() && view.is_in_wal_mode());
  result.report = std::move(verification.report);
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < view.streams().size(); ++i) {
    const store::StoredStream& stream = view.streams()[i];
    if (result.report.streams[i].set_aside == 0) continue;
    const std::uint64_t count = store::count_set_aside(view.database(), stream, timed_out);
    if (count == 0) continue;
    const auto keep_aside = [&](const std::string& why) {
      result.warnings.push_back(os::printable(
          fmt::format("{}: {} set aside by a drain timeout cannot be encoded, {}", stream.totals.name, count, why)));
    };
    std::shared_ptr<const Codec> codec = codec_of(view.database(), stream, options);
    if (!codec) {
      keep_aside(fmt::format("as the codec {} is not built in; pass it to reel::recover()", stream.totals.codec));
    } else if (store::is_pinned(view.database(), stream, timed_out)) {
      keep_aside("as that would renumber rows that have embeddings; drop those in dimos first");
    } else {
      jobs.push_back({stream, std::move(codec)});
    }
  }
  result.changed = result.report.state != State::closed || !is_one_file || !jobs.empty();
  return jobs;
}

/// Returns how many messages became rows. Their encodings fit in memory, as the messages once did in the recorder's.
std::uint64_t encode_set_aside(const sqlite::Database& database, const Job& job) {
  // Only the transforms of a tf message are stamped anew, and only the standard type is split.
  const Stream stream{.type = msg::MessageType(job.stream.totals.type, job.stream.totals.encoding), .codec = job.codec};
  std::deque<Encoding> encodings;
  std::vector<store::NewRow> rows;
  std::uint64_t encoded = 0;
  store::read_set_aside(database, job.stream, timed_out, [&](const store::NewRow& message) {
    const Entry entry{.stream = &stream, .reception_ts = message.reception_ts, .ts = message.ts};
    const Encoding& encoding = encodings.emplace_back(encode(entry, message.payload, {}));
    if (encoding.rows.empty()) {
      rows.push_back(
          {.arrival = message.arrival, .set_aside_cause = encoding.cause, .set_aside_reason = encoding.reason});
      return;
    }
    ++encoded;
    for (const EncodedRow& part : encoding.rows) {
      store::NewRow& row = rows.emplace_back(message);
      row.ts = part.ts;
      row.payload = part.payload.bytes;
      row.checksum = part.checksum;
    }
  });
  store::restore_rows(database, job.stream, rows);
  return encoded;
}

std::string describe(const Report& before, std::uint64_t encoded) {
  std::string text = "the file was recovered";
  if (before.state == State::unclean) text += " after its recorder vanished";
  if (before.state == State::failed) text += fmt::format(" after its run failed ({})", before.error);
  if (encoded > 0) text += fmt::format(", and {} of its set-aside messages encoded", encoded);
  return text;
}

std::uint64_t carry_out(const fs::path& file, const Report& before, const std::vector<Job>& jobs,
                        const std::string& vfs) {
  store::Repair repair(file, vfs);
  std::uint64_t encoded = 0;
  for (const Job& job : jobs) encoded += encode_set_aside(repair.database(), job);
  const bool withdrawn = before.state == State::failed && repair.withdraw_failure();
  if (before.state != State::closed && !withdrawn) repair.admit_early_end();
  if (before.state != State::closed || encoded > 0) repair.note(describe(before, encoded), encoded);
  repair.finish();
  return encoded;
}

Recovery recover_file(const fs::path& file, const RecoverOptions& options, const std::string& vfs, bool verified) {
  const os::LockFile lock = claim(file);
  Recovery result;
  const std::vector<Job> jobs = plan(file, options, verified, result);
  if (result.changed) {
    try {
      result.encoded = carry_out(file, result.report, jobs, vfs);
    } catch (const sqlite::SqliteError& error) {
      // The advice after the last semicolon is a recorder's.
      const std::string_view what = error.what();
      throw Error(error.code(), fmt::format("{}; the recording has lost nothing, so {}, keep any -wal or -journal file "
                                            "beside it, and recover it again",
                                            what.substr(0, what.rfind(';')),
                                            error.code() == Errc::no_space ? "free some space" : "check the disk"));
    }
    result.report = store::FileView(file, store::FileView::Claim::ours).report();
  }
  for (const StreamReport& stream : result.report.streams) {
    const auto rejected = stream.causes.find(cause::codec_failed);
    if (rejected == stream.causes.end()) continue;
    result.warnings.push_back(os::printable(fmt::format(
        "{}: {} set aside cannot be encoded, as the codec {} rejects them; see the table _reel_set_aside for why",
        stream.name, rejected->second, stream.codec)));
  }
  return result;
}

}  // namespace

Recovery recover(const fs::path& path, const RecoverOptions& options, const std::string& vfs) {
  return recover_file(store::resolve(path), options, vfs, false);
}

Recovery recover_verified(const fs::path& file) { return recover_file(file, {}, "", true); }

bool needs_recovery(const fs::path& file, const Report& ledger) {
  const bool has_work = ledger.set_aside > 0 && ledger.causes.contains(cause::drain_timeout);
  return ledger.state != State::closed || sqlite::has_pending_sidecar(file) || has_work;
}

}  // namespace record

Recovery recover(const std::filesystem::path& file, const RecoverOptions& options) {
  input::refuse_other_formats(file, "`reel convert` makes a recording of a bag's or a log's whole messages");
  if (!store::stands_for_parts(file)) return record::recover(file, options, "");
  Recovery whole;
  std::optional<Error> failure;
  for (const std::filesystem::path& part : store::list_parts(file)) {
    try {
      // Verifying days of parts would take hours, and few of them need anything.
      if (!record::needs_recovery(part, store::FileView(part).ledger())) continue;
      Recovery one = record::recover(part, options, "");
      whole.changed = whole.changed || one.changed;
      whole.encoded += one.encoded;
      for (std::string& warning : one.warnings) whole.warnings.push_back(std::move(warning));
    } catch (const Error& error) {
      if (!failure) failure = error;  // It must not keep the later parts from being recovered.
    }
  }
  if (failure) throw Error(failure->code(), fmt::format("{}. The other parts were tried too", failure->what()));
  whole.report = store::report_of(file);
  return whole;
}

}  // namespace reel

#include "store/history.hpp"

#include "store/edit/repair.hpp"
#include "store/fixtures.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using Ending = RunPlan::Ending;

/// A payload's counter is its recording's number times this, plus its arrival number.
constexpr std::uint64_t per_recording = 1'000'000;
constexpr std::uint64_t rows_per_commit = 3;

Bytes payload_of(std::uint64_t recording, std::uint64_t arrival) {
  const std::size_t size = arrival == huge_arrival ? 10'000'000 : arrival % 4 == 1 ? 10'000 : 100 + arrival;
  return counted(recording * per_recording + arrival, size);
}

/// The messages of one commit.
class Messages {
 public:
  Messages(std::uint64_t recording, std::uint64_t first) {
    feed_.next_arrival = first;
    for (std::uint64_t arrival = first; arrival < first + rows_per_commit; ++arrival) {
      // The second stream's tables are made in the middle of the run.
      store::NewRow& row = feed_.add(arrival > 4 && arrival % 2 == 1 ? raw : imu);
      row.payload = payloads_.emplace_back(payload_of(recording, arrival));
      row.checksum = store::checksum(row.ts, row.payload);
      if (arrival % 6 == 0) row.pose = Pose{.x = 1};
    }
  }
  [[nodiscard]] store::Batch batch() const { return feed_.batch(); }

 private:
  Feed feed_;
  std::deque<Bytes> payloads_;
};

struct Found {
  std::uint64_t recording = 0;  ///< 0 if it has no rows to tell by.
  std::uint64_t rows = 0;
  State state = State::unclean;
};

void require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

/// Reads as reel does, and then as stock SQLite does, which recovers the file. Throws unless both find a sound prefix.
Found examine(const fs::path& file) {
  const Recording recording(file);
  const Verification verification = recording.verify();
  require(verification.problems.empty(), testing::PrintToString(verification.problems));
  Found found{.state = verification.report.state};
  recording.read([&](const Row& row) {
    if (found.rows == 0) found.recording = counter_of(row.payload) / per_recording;
    require(row.arrival == found.rows && text(row.payload) == text(payload_of(found.recording, found.rows)),
            fmt::format("message {} is missing or wrong", found.rows));
    return ++found.rows > 0;
  });

  const Foreign stock(file);
  require(stock.query("PRAGMA integrity_check") == "ok", "it fails SQLite's integrity check");
  std::string rows = "0";
  std::string with_payload = "0";
  for (const StreamReport& stream : verification.report.streams) {
    rows += fmt::format(" + (SELECT count(*) FROM \"{}\")", stream.name);
    with_payload += fmt::format(" + (SELECT count(data) FROM \"{0}\" JOIN {0}_blob USING (id))", stream.name);
  }
  require(stock.query(fmt::format("SELECT {}, {}", rows, with_payload)) == fmt::format("{0}|{0}", found.rows),
          "SQLite finds other rows, or one without its payload");
  return found;
}

}  // namespace

fs::path fast_folder(const std::string& name) { return shm_directory() / name; }

History::History() : disk_(std::make_unique<WatchedDisk>(fast_folder("disk"))) { timeline_[0] = {}; }

History::Outcome History::run(const RunPlan& run) {
  Outcome outcome;
  std::optional<store::Writer> writer;
  const auto stored = [&] {
    std::uint64_t rows = writer->first_arrival();
    for (const StreamReport& stream : writer->report().streams) rows += stream.count;
    return rows;
  };
  try {
    start(run, writer);
    record(run, *writer);
  } catch (const Error& error) {
    outcome.error = error;
  }
  if (!writer) return outcome;
  outcome.offered = promises_[recording_].offered;
  if (outcome.error) {
    Feed rest;
    if (outcome.offered > stored()) rest.lose({&imu, "write_failed", outcome.offered - stored()});
    try {
      close(*writer, rest.batch(), outcome.error->what());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the run's cause.
    }
  }
  outcome.report = writer->report();
  outcome.rows = stored();
  writer.reset();
  if (run.ending == Ending::crash_in_commit) disk_->set_hook({});
  return outcome;
}

void History::recover() {
  Promise& ours = promises_[recording_];
  ours.states.insert(State::closed);
  ours.closed_rows = rows_in(output());
  promise();
  store::Repair repair(output(), disk_->vfs());
  repair.admit_early_end();
  repair.finish();
  ours.states = {State::closed};
  ours.durable = ours.closed_rows;
  promise();
}

void History::start(const RunPlan& run, std::optional<store::Writer>& writer) {
  const bool appends = run.on_existing == OnExisting::append && recording_ > 0;
  if (recording_ > 0) {
    Promise& earlier = promises_[recording_];
    if (appends) earlier.states.insert(State::unclean);
    earlier.is_output = earlier.is_output && appends;
    earlier.doomed = run.on_existing == OnExisting::overwrite;
    promise();
  }
  writer.emplace(
      output(),
      store::WriterOptions{
          .on_existing = run.on_existing, .vfs = disk_->vfs(), .storage = run.storage, .checkpoint_bytes = 200'000});
  if (!appends) ++recording_;
  // A run that has started has saved all that it continues from.
  const std::uint64_t inherited = writer->first_arrival();
  Promise& ours = promises_[recording_];
  EXPECT_GE(inherited, ours.durable);
  ours = {.durable = inherited, .offered = inherited, .is_output = true};
  promise();
}

void History::record(const RunPlan& run, store::Writer& writer) {
  Promise& ours = promises_[recording_];
  const auto offer = [&] {
    ours.offered += rows_per_commit;
    promise();
    return Messages(recording_, ours.offered - rows_per_commit);
  };
  const auto acknowledge = [&] {
    ours.durable = ours.offered;
    promise();
  };
  for (int commit = 0; commit < run.commits; ++commit) {
    EXPECT_EQ(writer.commit(offer().batch()), store::Commit::done);
    if (run.storage == Storage::exclusive) acknowledge();
    if (writer.maintain()) acknowledge();
    if (commit % 3 != 0) continue;
    writer.sync();
    acknowledge();
  }
  if (run.ending == Ending::close) close(writer, offer().batch(), "");
  if (run.ending != Ending::crash_in_commit) return;
  // To the files, a disk that takes no more calls is a process that has died. A journal is live after its second sync.
  disk_->set_hook([syncs = run.storage == Storage::exclusive ? 2 : 0, writes = 2](WatchedDisk::Call call) mutable {
    if (writes == 0) return call == WatchedDisk::Call::sync ? WatchedDisk::Answer::pretend : WatchedDisk::Answer::fail;
    if (call == WatchedDisk::Call::sync && syncs > 0) --syncs;
    if (call == WatchedDisk::Call::write && syncs == 0 && --writes == 0) return WatchedDisk::Answer::fail;
    return WatchedDisk::Answer::obey;
  });
  for (;;) static_cast<void>(writer.commit(offer().batch()));
}

void History::close(store::Writer& writer, const store::Batch& last, std::string_view error) {
  Promise& ours = promises_[recording_];
  const State state = error.empty() ? State::closed : State::failed;
  ours.states.insert({state, State::failed});
  ours.closed_rows = ours.offered;
  promise();
  EXPECT_EQ(writer.close(last, error), store::Commit::done);
  ours.states = {writer.report().state};
  ours.durable = writer.first_arrival();
  for (const StreamReport& stream : writer.report().streams) ours.durable += stream.count;
  promise();
}

std::vector<std::string> History::broken_by_cut(std::size_t moment, std::optional<std::uint64_t> seed) const {
  const Image image = replay(std::span(disk_->events()).first(moment), seed);
  const fs::path folder = fast_folder("rebooted");
  unpack(image, folder);
  Promises open = std::prev(timeline_.upper_bound(moment))->second;
  std::vector<std::string> broken;
  for (const auto& [name, content] : image) {
    if (!name.ends_with(".db")) continue;
    try {
      const Found found = examine(folder / name);
      const auto fits = [&](const auto& entry) {
        return found.rows > 0 ? entry.first == found.recording : entry.second.is_output && name == "run.db";
      };
      const auto kept = std::ranges::find_if(open, fits);
      if (kept == open.end()) {
        require(found.rows == 0, "it is a second copy");
        require(found.state != State::closed, "it is empty, and reads as closed");
        continue;
      }
      const Promise promise = kept->second;
      open.erase(kept);
      require(found.rows >= promise.durable && found.rows <= promise.offered,
              fmt::format("it has {} rows; {} were durable, of {}", found.rows, promise.durable, promise.offered));
      require(promise.states.contains(found.state), fmt::format("it reads as {}", to_string(found.state)));
      require(found.state != State::closed || found.rows == promise.closed_rows,
              "it reads as closed, but is not whole");
      require(!promise.is_output || name == "run.db", "it should be the output");
    } catch (const std::exception& error) {
      broken.push_back(fmt::format("{}: {}", name, error.what()));
    }
  }
  for (const auto& [recording, promise] : open) {
    if (promise.is_output || (promise.durable > 0 && !promise.doomed)) {
      broken.push_back(
          fmt::format("recording {} is gone, or has lost its {} durable rows", recording, promise.durable));
    }
  }
  return broken;
}

}  // namespace reel::test

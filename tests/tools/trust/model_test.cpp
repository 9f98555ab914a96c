// Random histories of a recording and of what is made from it. At each step the rows are what was published, or the
// file says that they may not be. `--gtest_shuffle --gtest_repeat=N` draws other histories.

#include <algorithm>
#include <csignal>
#include <map>
#include <optional>
#include <random>

#include <fmt/format.h>

#include "os/units.hpp"
#include "reel/export.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/part_names.hpp"
#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The counters of each topic. One counter runs through all topics.
using Rows = std::map<std::string, std::vector<std::uint64_t>>;

Rows rows_in(const fs::path& file) {
  Rows rows;
  Recording(file).read([&](const Row& row) {
    if (!row.repeat) rows[std::string(row.topic)].push_back(counter_of(row.payload));
    return true;
  });
  return rows;
}

std::uint64_t count(const Rows& rows) {
  std::uint64_t total = 0;
  for (const auto& [topic, counters] : rows) total += counters.size();
  return total;
}

/// The latched message that holds at the end of `file`, be it a repeat.
std::optional<std::uint64_t> last_map(const fs::path& file) {
  std::optional<std::uint64_t> last;
  Recording(file).read([&](const Row& row) {
    if (row.topic == "/map") last = counter_of(row.payload);
    return true;
  });
  return last;
}

/// Those of `all` from the first to the last of `rows`, or further out to `first` and `last`: what a piece that was
/// chosen on purpose still owes.
Rows spanned_by(const Rows& rows, Rows all, std::uint64_t first = UINT64_MAX, std::uint64_t last = 0) {
  for (const auto& [topic, counters] : rows) {
    if (topic == "/map") continue;  // A restart hears it late.
    first = std::min(first, counters.front());
    last = std::max(last, counters.back());
  }
  for (auto& [topic, counters] : all) {
    std::erase_if(counters, [&](std::uint64_t counter) {
      const bool is_there = rows.contains(topic) && std::ranges::binary_search(rows.at(topic), counter);
      return !is_there && (counter < first || counter > last);
    });
  }
  std::erase_if(all, [](const auto& topic) { return topic.second.empty(); });
  return all;
}

class History {
 public:
  explicit History(std::uint64_t seed) : random_(seed), folder_(scratch() / std::to_string(seed)) {}

  void record() {
    start();
    publish();
    for (std::uint64_t steps = 3 + draw(6); steps > 0 && !testing::Test::HasFailure(); --steps) {
      const std::uint64_t choice = draw(10);
      if (choice < 5) {
        note("split");
        expect_success({"ctl", "split"});
      } else if (choice < 7) {
        end(draw(2) == 0 ? SIGKILL : SIGTERM);
        start();
      }
      publish();
    }
    if (const std::uint64_t choice = draw(8); choice > 0 || storage_ == "exclusive") {
      end(choice == 1 ? SIGKILL : SIGTERM);
    } else {
      note("leave it running");
      harmed_ = true;
    }
    check(run_, published_);
  }

  void drop_parts() {
    for (std::uint64_t drops = recorder_ ? 0 : draw(3); drops > 0 && parts().size() > 1; --drops) {
      const fs::path part = parts()[draw(parts().size())];
      note("drop " + part.filename().string());
      store::remove_database(part);
      harmed_ = true;
      has_hole_ = parts().back() != store::part_file(run_, parts().size());
      check(run_, published_);
    }
  }

  void derive() {
    if (rows_in(run_).empty()) return;  // Nothing can be made of that.
    fs::path file = run_;
    Rows owed = published_;
    for (const fs::path& part : parts()) last_map_ = std::max(last_map_, last_map(part));
    if (draw(4) == 0 && !recorder_) {
      note("merge the parts by name");
      std::ignore = merge(parts(), file = next_file());
      if (parts().size() == 1) {  // It stands for itself.
        owed = spanned_by(rows_in(file), owed);
        has_hole_ = false;
      }
      check(file, owed);
    }
    for (int steps = 3; steps > 0 && !testing::Test::HasFailure(); --steps) {
      const fs::path input = std::exchange(file, next_file());
      if (const std::uint64_t choice = draw(4); choice == 0) {
        note("convert");
        std::ignore = convert(input, file);
      } else if (choice == 1) {
        note("merge it alone");
        std::ignore = merge({input}, file);
      } else {
        cut_and_merge(input, file, owed);
      }
      check(file, owed);
      EXPECT_TRUE(recorder_ || last_map(file) == last_map_) << story_;
    }
    for (const fs::path& input : {run_, file}) check_exports(input, input == file ? owed : published_);
  }

  [[nodiscard]] const std::string& story() const { return story_; }
  [[nodiscard]] bool lacked_rows() const { return lacked_rows_; }
  [[nodiscard]] bool harmed() const { return harmed_; }

 private:
  std::uint64_t draw(std::uint64_t choices) { return random_() % choices; }
  void note(const std::string& step) { story_ += step + "; "; }
  fs::path next_file(const char* extension = ".db") { return folder_ / fmt::format("made{}{}", ++files_, extension); }

  [[nodiscard]] std::vector<fs::path> parts() const {
    std::vector<fs::path> parts;
    for (const auto& entry : fs::directory_iterator(run_.parent_path())) {
      if (entry.path().extension() == ".db") parts.push_back(entry.path());
    }
    std::ranges::sort(parts);
    return parts;
  }

  void start() {
    storage_ = draw(3) == 0 ? "exclusive" : "shared";
    Arguments arguments{"record", "-o",        run_,     "--on-existing",   "append", "--queue-size",
                        "2MiB",   "--storage", storage_, "--sync-interval", "20ms"};
    const bool splits = draw(3) == 0;
    if (splits) arguments.insert(arguments.end(), {"--split-size", "300KiB"});
    note(fmt::format("record ({}{})", storage_, splits ? ", by size" : ""));
    recorder_.emplace(reel_command(arguments));
    ASSERT_TRUE(recorder_->prints("ready")) << recorder_->err();
    sent_to_this_run_ = 0;
  }

  void end(int signal) {
    note(signal == SIGKILL ? "kill" : "stop");
    if (signal == SIGKILL && draw(2) == 0) {
      ASSERT_TRUE(status_reaches("stored", static_cast<double>(sent_to_this_run_)));
    }
    recorder_->signal(signal);
    EXPECT_THAT(recorder_->wait(), testing::AnyOf(0, 3, 128 + signal)) << recorder_->err();
    recorder_.reset();
    if (signal != SIGKILL) return;
    harmed_ = true;
    if (draw(2) == 0) publish();  // The robot goes on.
  }

  void publish() {
    const std::uint64_t messages = 1 + draw(12);
    note(fmt::format("publish {}", messages));
    for (std::uint64_t i = 0; i < messages; ++i, ++sent_to_this_run_) {
      const char* topic = draw(8) == 0 ? "/map" : draw(2) == 0 ? "/a" : "/b";
      const PublisherOptions options{.message_bytes_max = 32 * os::kib, .latched = topic == std::string("/map")};
      Publisher& publisher = publishers_.try_emplace(topic, topic, options).first->second;
      ASSERT_TRUE(!recorder_ || publisher.wait_for_room(patience));
      publisher.publish(counted(next_counter_, 8 + draw(30'000)));
      published_[topic].push_back(next_counter_++);
    }
  }

  void cut_and_merge(const fs::path& input, const fs::path& output, const Rows& owed) {
    std::vector<double> times;
    Recording(input).read([&](const Row& row) {
      if (!row.repeat) times.push_back(row.reception_ts);
      return true;
    });
    const std::uint64_t place = draw(1000);
    if (times.size() < 2 || recorder_) {  // Two cuts of a live file are of two states of it.
      note("cut it whole");
      std::ignore = cut(input, output);
      return;
    }
    const std::size_t before = place % (times.size() - 1);
    const std::chrono::duration<double> at((times[before] + times[before + 1]) / 2 - times.front());
    const auto middle = std::max<std::chrono::nanoseconds>(std::chrono::round<std::chrono::microseconds>(at), 1us);
    note(fmt::format("cut it in two at {} s, and merge those", at.count()));
    const std::vector<fs::path> pieces{next_file(), next_file()};
    std::ignore = cut(input, pieces[0], {.select = {.duration = middle}});
    std::ignore = cut(input, pieces[1], {.select = {.start = middle}});
    check(pieces[0], spanned_by(rows_in(pieces[0]), owed, 0), true);
    check(pieces[1], spanned_by(rows_in(pieces[1]), owed, UINT64_MAX, UINT64_MAX), true);
    EXPECT_EQ(last_map(pieces[1]), last_map_) << story_;
    std::ignore = merge(pieces, output);
    EXPECT_EQ(rows_in(output), rows_in(input)) << story_;
  }

  /// A piece may also count what was lost just outside its rows.
  void check(const fs::path& file, const Rows& owed, bool is_piece = false) {
    SCOPED_TRACE(story_ + file.filename().string());
    const Verification verification = Recording(file).verify();
    const Report& report = verification.report;
    const Rows rows = rows_in(file);
    EXPECT_THAT(verification.problems, IsEmpty());
    for (const auto& [topic, counters] : rows) {
      EXPECT_TRUE(std::ranges::is_sorted(counters) && std::ranges::includes(published_.at(topic), counters))
          << topic << " has rows twice, out of order or from nowhere: " << testing::PrintToString(counters);
    }
    // By name, or a kill's doubt would cover for it.
    EXPECT_TRUE(!has_hole_ || is_piece || report.causes.contains("parts_missing"));
    const bool claims_to_know = report.state == State::closed && report.loss_exact;
    EXPECT_TRUE(harmed_ || (claims_to_know && report.causes.empty())) << "it doubts a flawless run";
    if (recorder_ && file == run_) {  // It has grown since.
      EXPECT_EQ(report.state, State::recording);
      return;
    }
    if (claims_to_know) {
      EXPECT_GE(count(rows) + report.lost, count(owed));
      EXPECT_TRUE(is_piece || count(rows) + report.lost == count(owed));
    }
    if (rows == owed) return;
    lacked_rows_ = true;
    EXPECT_NE(run_reel({"verify", file}).status, 0);
    EXPECT_THAT(run_reel({"info", file}).out, Not(HasSubstr("Nothing lost")));
  }

  void check_exports(const fs::path& input, const Rows& owed) {
    SCOPED_TRACE(story_ + "export " + input.filename().string());
    if (rows_in(input) == owed || (recorder_ && input == run_)) return;
    for (const char* extension : {".mcap", ".lcm"}) {
      const ExportReport exported = convert(input, next_file(extension));
      EXPECT_THAT(exported.notices, testing::Contains(HasSubstr(input.stem().string()))) << extension;
    }
  }

  std::mt19937_64 random_;
  fs::path folder_;
  fs::path run_ = folder_ / "run" / "run.db";
  std::map<std::string, Publisher> publishers_;
  std::optional<Process> recorder_;
  std::string storage_;
  Rows published_;
  std::uint64_t next_counter_ = 0;
  std::uint64_t sent_to_this_run_ = 0;
  int files_ = 0;
  bool harmed_ = false;    ///< Something happened that gives the recording a reason for doubt.
  bool has_hole_ = false;  ///< A part is gone, and a later one is there.
  std::optional<std::uint64_t> last_map_;
  bool lacked_rows_ = false;
  std::string story_;
};

TEST(Model, TheRowsAreWhatWasPublishedOrTheResultSaysThatTheyMayNotBe) {
  constexpr int histories = 35;
  const std::uint64_t first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * histories : 0;
  int flawless = 0;
  int lacking = 0;
  for (int i = 0; i < histories && !HasFailure(); i += sweep_stride()) {
    SCOPED_TRACE(fmt::format("seed {}", first + i));
    History history(first + i);
    try {
      history.record();
      history.drop_parts();
      history.derive();
    } catch (const Error& error) {
      FAIL() << history.story() << error.what();
    }
    flawless += history.harmed() ? 0 : 1;
    lacking += history.lacked_rows() ? 1 : 0;
  }
  // Or half of the claim would be untested.
  EXPECT_TRUE(sweep_stride() > 1 || HasFailure() || (flawless > 0 && lacking > 0)) << flawless << ' ' << lacking;
}

}  // namespace
}  // namespace reel::test

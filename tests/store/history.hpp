#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reel/error.hpp"
#include "store/write/writer.hpp"
#include "support/watched_disk.hpp"

namespace reel::test {

/// A folder in memory that belongs to the running test, since thousands of files are synced there.
[[nodiscard]] std::filesystem::path fast_folder(const std::string& name);

/// The message with this arrival number is larger than the page cache, so its commit writes before its end.
inline constexpr std::uint64_t huge_arrival = 40;

struct RunPlan {
  enum class Ending { close, crash, crash_in_commit };

  Storage storage = Storage::shared;
  OnExisting on_existing = OnExisting::backup;
  Ending ending = Ending::close;
  int commits = 6;
};

/// Runs Writers on one output, one after another, and keeps what they had promised at each moment of the disk's log.
class History {
 public:
  struct Outcome {
    std::optional<Error> error;
    std::optional<Report> report;  ///< Empty if it did not start.
    std::uint64_t rows = 0;        ///< That the Writer says the output holds, from all its runs.
    std::uint64_t offered = 0;     ///< The same, with those of a commit that failed.
  };

  History();

  [[nodiscard]] WatchedDisk& disk() { return *disk_; }
  [[nodiscard]] std::filesystem::path output() const { return disk_->folder() / "run.db"; }

  /// After a failure it tries to close the file with the loss, as the recorder does.
  Outcome run(const RunPlan& run);
  /// Closes the output, which no run has closed, as `reel recover` does.
  void recover();

  /// The promises that a power cut after so many events breaks. Without a seed, the power stays on.
  [[nodiscard]] std::vector<std::string> broken_by_cut(std::size_t moment, std::optional<std::uint64_t> seed) const;

 private:
  /// What must hold for one recording, whatever its name is by now.
  struct Promise {
    std::uint64_t durable = 0;
    std::uint64_t offered = 0;
    std::set<State> states{State::unclean};
    std::uint64_t closed_rows = 0;  ///< What it holds if it reads as closed.
    bool is_output = false;
    bool doomed = false;  ///< It may be gone, though not in part.
  };
  using Promises = std::map<std::uint64_t, Promise>;

  void promise() { timeline_[disk_->now()] = promises_; }
  void start(const RunPlan& run, std::optional<store::Writer>& writer);
  void record(const RunPlan& run, store::Writer& writer);
  void close(store::Writer& writer, const store::Batch& last, std::string_view error);

  std::unique_ptr<WatchedDisk> disk_;
  Promises promises_;
  std::uint64_t recording_ = 0;  ///< The number of the one at the output, from 1.
  std::map<std::size_t, Promises> timeline_;
};

}  // namespace reel::test

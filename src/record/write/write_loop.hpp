#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "record/parts/part_limits.hpp"
#include "record/parts/positions.hpp"
#include "record/write/output.hpp"

namespace reel::record {

/// Commits and syncs every message, goes on in a new part when that is due, and finally closes.
class WriteLoop final : public Output {
 public:
  /// Creates the file.
  WriteLoop(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover, Log& log);

  void declare(std::vector<const store::Stream*> streams) override;
  [[nodiscard]] Job next_job() override;
  void close() override;
  void finish(bool parts_closed) override;
  [[nodiscard]] bool locked_out() const noexcept override { return file_locked() || Output::locked_out(); }

 private:
  [[nodiscard]] bool file_locked() const noexcept { return locked_out_.load(std::memory_order_relaxed); }
  [[nodiscard]] PartWriter open_first();
  void try_work(const Job& job) override;
  /// Those of `entries` that the disk and the part have room for, and then the split if that is due.
  void store(std::span<const Entry* const> entries);
  /// False if the file is locked.
  [[nodiscard]] bool commit(std::span<const Entry* const> entries);
  /// By how much the part's files may grow before the file system's limit.
  [[nodiscard]] std::uint64_t room() const;
  [[nodiscard]] bool may_split();
  void split();
  void sync();
  /// Has the part note what has been deleted so far, for when it is all that a crash leaves.
  void carry_removed();
  /// Fails if another program has harmed the files, and follows their folder.
  void check_files();
  void checkpoint_if_due(bool idle);
  /// False if the file could not be closed.
  [[nodiscard]] bool close_file(const store::PartNumbers& removed);
  /// Brings report() up to the last commit.
  void update_report();
  /// Of the whole run.
  [[nodiscard]] const Report& report() const { return earlier_parts_ ? all_parts_ : part_.file().report(); }
  /// The number of the first message after `entries`, which are the next to be committed.
  [[nodiscard]] std::uint64_t arrival_after(std::span<const Entry* const> entries) const;
  [[nodiscard]] PartWriter::Progress progress(std::span<const RunEvent> events) const;
  void note_lock(store::Commit result);

  Positions positions_;  // Before the part, since open_first() fills it.
  PartWriter part_;
  std::filesystem::path folder_ = files_.name().parent_path();  ///< As the user last heard of it.
  /// Of the oldest entries in the queue. A locked commit may be retried with fewer, so each stays until its own commit.
  std::vector<PoseResolver::Placement> placements_;
  PartLimits limits_;
  Cadence cadence_;
  os::Time started_ = os::Clock::now();  ///< This part.
  std::optional<Report> earlier_parts_;
  Report all_parts_;
  bool split_held_up_ = false;
  std::optional<os::Time> locked_since_;
  bool told_of_lock_ = false;
  std::atomic<bool> locked_out_{false};
  // What close() leaves for finish().
  Report last_;
  store::PartNumbers removed_;
  bool closed_ = false;
};

}  // namespace reel::record

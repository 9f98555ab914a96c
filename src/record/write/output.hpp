#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "record/health/host_monitor.hpp"
#include "record/parts/closer.hpp"
#include "record/parts/context.hpp"
#include "record/write/part_writer.hpp"
#include "record/write/pose_resolver.hpp"

namespace reel::record {

/// What the writer does with its jobs, and what its two kinds have in common. It has no thread or loop of its own: the
/// WriterStrand makes it and calls it. A call blocks on the disk, and on another connection's lock.
class Output {
 public:
  virtual ~Output() = default;

  /// What the file held before. It never changes, and may be used from any thread while this object lives.
  [[nodiscard]] const store::ExistingFile& earlier() const { return earlier_; }
  /// Logs what became of an existing file.
  void announce() const;
  /// Has these streams made, rows or not. Call it before the first job, or after the last.
  virtual void declare(std::vector<const store::Stream*> streams) { declared_ = std::move(streams); }

  [[nodiscard]] virtual Job next_job() = 0;
  /// Does any job but `sleep`. `close` is the last. A failure ends the run.
  void work(const Job& job);
  /// Closes its own file, and lets go of it.
  virtual void close() {}
  /// Publishes the run's result, once the closer has dealt with the earlier parts.
  virtual void finish(bool parts_closed) = 0;

  [[nodiscard]] Closer& closer() noexcept { return closer_; }
  /// Whether it is waiting for another connection's lock. Thread-safe, and only a hint.
  [[nodiscard]] virtual bool locked_out() const noexcept { return closer_.locked_out(); }

 protected:
  /// The references must outlive it.
  Output(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover, Log& log);

  virtual void try_work(const Job& job) = 0;
  /// Takes in the orders, and looks at the clock and at `disk`.
  void look(const store::DiskUse& disk, const Report& report);
  /// Queues what the poses so far have given the file to say.
  void take_pose_events();
  /// Takes out the orders for a part that ends at or before the message `arrival`.
  [[nodiscard]] PartOrders take_orders_up_to(std::uint64_t arrival);
  /// Repeats `attempt` while another connection's lock is in its way. False if the rows are abandoned first.
  [[nodiscard]] bool wait_out_lock(const std::function<store::Commit()>& attempt) const;
  /// Ends the run. Thread-safe.
  void fail(const std::exception& error);

  const RecorderOptions& options_;
  Handover& handover_;
  Log& log_;
  HostMonitor host_monitor_;  // Before any file is touched, since it may refuse the disk.
  RunFiles files_;
  PoseResolver pose_resolver_;
  Context context_;
  store::ExistingFile earlier_;
  std::vector<const store::Stream*> declared_;
  PartOrders orders_;
  std::optional<Error> cut_short_;
  Closer closer_;
};

}  // namespace reel::record

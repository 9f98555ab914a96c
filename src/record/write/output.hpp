#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "record/admit/catalog.hpp"
#include "record/health/host_monitor.hpp"
#include "record/parts/closer.hpp"
#include "record/parts/context.hpp"
#include "record/write/part_batch.hpp"
#include "record/write/pose_resolver.hpp"

namespace reel::record {

/// The one strand that writes SQLite, as the handover tells it, and what its two kinds have in common.
class Output {
 public:
  virtual ~Output() = default;

  /// What the file held before. Call it before run(); the result may be used from any thread while this object lives.
  [[nodiscard]] virtual Catalog::Earlier earlier();
  /// The publishers that the file knows. Call it before run().
  [[nodiscard]] virtual store::KnownPublishers publishers() const { return {}; }
  /// Logs what became of an existing file.
  void announce() const;
  /// Has these streams made, rows or not. Call it before run(), or from its `closing`.
  void declare(std::vector<const store::Stream*> streams) { batch_.declare(std::move(streams)); }
  /// Blocks until the run has ended and its files are let go. `closing` is called once the last row is in.
  virtual void run(const std::function<void()>& closing) = 0;
  /// Whether it is waiting for another connection's lock. Thread-safe, and only a hint.
  [[nodiscard]] virtual bool locked_out() const noexcept { return closer_.locked_out(); }

 protected:
  /// The references must outlive it. `stop` is called when writing has failed for good, or the disk is nearly full.
  Output(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover, Log& log,
         std::function<void()> stop);

  /// Takes in the orders, and looks at the clock and at `disk`.
  void look(const store::DiskUse& disk, const Report& report);
  /// Takes out the orders for a part that ends at or before the message `arrival`.
  [[nodiscard]] PartOrders take_orders_up_to(std::uint64_t arrival);
  /// Ends the run. Thread-safe.
  void fail(const std::exception& error);

  const RecorderOptions& options_;
  Handover& handover_;
  Log& log_;
  std::function<void()> stop_;
  HostMonitor host_monitor_;  // Before any file is touched, since it may refuse the disk.
  Series series_;
  PoseResolver pose_resolver_;
  Context context_;
  PartBatch batch_;
  PartOrders orders_;
  std::optional<Error> cut_short_;
  Closer closer_;  // Last, since its thread uses the others.
};

}  // namespace reel::record

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "record/health/clock_watch.hpp"
#include "record/health/lag_alarm.hpp"
#include "record/health/reader_watch.hpp"
#include "record/health/space_watch.hpp"
#include "record/log.hpp"
#include "record/queue/handover.hpp"
#include "record/write/event_queue.hpp"

namespace reel::record {

/// The disk that the resolved `file` will be on, although its folder may not exist yet.
[[nodiscard]] store::DiskUse disk_of(const std::filesystem::path& file);

/// Shows the watches what the host is doing, and puts their findings into words: a line in the log, and an event for
/// the file. For the writer's thread only. Arrival numbers count from the start of the run.
class HostMonitor {
 public:
  /// Throws Error(no_space) if the disk is too full to start on. It touches no file. The references must outlive it.
  HostMonitor(const RecorderOptions& options, Handover& handover, Log& log);

  /// Call it when the writer goes on in another file, with the message `arrival`.
  void start_part(std::uint64_t arrival);
  /// Takes the handover's events into events(), and adds its orders for parts to `parts`.
  void take_orders(PartOrders& parts);

  /// Call it before messages leave the backlog, which is where it finds the first one after a step.
  void check_clock();
  /// Gives the reason to stop, once, when the time has come. Closed parts take `kept_bytes` of the size to keep.
  [[nodiscard]] std::optional<Error> check_space(const store::DiskUse& disk, const Report& report,
                                                 std::uint64_t kept_bytes);
  void synced(os::Duration lag);
  void checkpointed(os::Time started, const store::DiskUse& before, const store::DiskUse& after);

  /// When it wants to look again, also if nothing is written.
  [[nodiscard]] os::Time next_look() const noexcept { return next_look_; }
  [[nodiscard]] const SpaceWatch& space() const noexcept { return space_; }
  [[nodiscard]] const ReaderWatch& reader() const noexcept { return reader_; }
  [[nodiscard]] EventQueue& events() noexcept { return events_; }

 private:
  /// The log gets `advice` too. Without an `arrival`, it happens now.
  void tell(LogLevel level, RunEvent event, std::string_view advice = {}, std::optional<std::uint64_t> arrival = {});

  std::string file_;  ///< Fit for a message.
  Handover& handover_;
  Log& log_;
  ClockWatch clock_{ClockLeads::read()};
  SpaceWatch space_;
  ReaderWatch reader_;
  LagAlarm lag_;
  EventQueue events_;
  os::Time next_look_;
  std::optional<std::uint64_t> keep_bytes_;
  bool black_box_;
  std::uint64_t last_jump_ = 0;  ///< The first message after it.
};

}  // namespace reel::record

#include "record/health/host_monitor.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "store/files/file_system.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {
namespace {

/// Nothing signals that another program is filling the disk.
constexpr std::chrono::milliseconds look_interval{250};

}  // namespace

store::DiskUse disk_of(const std::filesystem::path& file) {
  struct statvfs disk{};
  for (auto folder = file.parent_path(); ::statvfs(folder.c_str(), &disk) != 0; folder = folder.parent_path()) {
    if (errno != ENOENT || !folder.has_relative_path()) return {};
  }
  if ((disk.f_flag & ST_RDONLY) != 0) return {};  // Creating the file will name the real obstacle.
  return {.free_bytes = std::uint64_t{disk.f_bavail} * disk.f_frsize,
          .total_bytes = std::uint64_t{disk.f_blocks} * disk.f_frsize};
}

HostMonitor::HostMonitor(const RecorderOptions& options, Handover& handover, Log& log)
    : file_(os::printable(options.output.native())),
      handover_(handover),
      log_(log),
      space_(options.min_free_bytes, options.storage, os::Clock::now(), options.duration),
      lag_(options.sync_interval),
      keep_bytes_(options.keep_bytes),
      black_box_(options.snapshot.has_value()) {
  const store::DiskUse disk = disk_of(store::resolve(options.output));
  std::uint64_t freed = 0;
  if (options.on_existing == OnExisting::overwrite) {
    freed = store::bytes_held_by(store::resolve(options.output));
    for (const auto& [number, part] : store::numbered_files(options.output)) freed += store::bytes_held_by(part);
  }
  const std::uint64_t needed = space_.needed_to_start(disk);
  if (disk.free_bytes + freed >= needed) return;
  throw Error(
      Errc::no_space,
      fmt::format(
          "cannot record to {}: its disk has {} free, and needs {} to start and keep {} free; free some space there, "
          "record to another disk, or lower --min-free",
          file_, os::format_size(disk.free_bytes + freed), os::format_size(needed),
          os::format_size(space_.min_free(disk))));
}

void HostMonitor::start_part(std::uint64_t arrival) {
  reader_ = {};
  events_.start_part(arrival);
}

void HostMonitor::take_orders(PartOrders& parts) {
  Orders orders = handover_.commands.take_due();
  for (RunEvent& event : orders.events) events_.add(std::move(event));
  parts.insert(parts.end(), orders.parts.begin(), orders.parts.end());
}

void HostMonitor::check_clock() {
  const std::optional<ClockWatch::Jump> jump = clock_.look(ClockLeads::read());
  if (!jump) return;
  last_jump_ =
      std::max(last_jump_,
               handover_.queue.start_of_tail([&](const Entry& entry) { return jump->precedes(entry.wall_lead_s()); }));
  if (jump->suspend_s != 0) {
    tell(LogLevel::warning,
         {.kind = event_kind::suspend,
          .text = fmt::format("the host was suspended for {}", os::format_seconds(jump->suspend_s)),
          .value = jump->suspend_s},
         "nothing was recorded meanwhile, and that time does not count towards the duration", last_jump_);
  }
  if (jump->step_s != 0) {
    tell(LogLevel::warning,
         {.kind = event_kind::clock_step,
          .text = fmt::format("the wall clock was set {} by {}", jump->step_s > 0 ? "forward" : "back",
                              os::format_seconds(std::abs(jump->step_s))),
          .value = jump->step_s},
         "times in the recording jump with it, but the arrival order holds. To avoid this, set the clock before "
         "recording",
         last_jump_);
  }
}

std::optional<Error> HostMonitor::check_space(const store::DiskUse& disk, const Report& report,
                                              std::uint64_t kept_bytes) {
  const os::Time now = os::Clock::now();
  next_look_ = now + look_interval;
  SpaceWatch::Reading reading{
      .disk = disk, .backlog_bytes = handover_.queue.budget().used(), .streams = report.streams.size()};
  for (const StreamReport& stream : report.streams) reading.stored_bytes += stream.bytes + stream.count * row_bytes;
  if (black_box_) reading = {.disk = disk};  // It writes at no rate, and fits each snapshot to the disk.
  const SpaceWatch::Verdict verdict = space_.look(now, reading);
  const bool stays_within = keep_bytes_ && disk.free_bytes + kept_bytes > *keep_bytes_ + space_.min_free(disk);
  handover_.board.show_disk(disk.free_bytes, stays_within ? std::nullopt : space_.time_left());
  if (verdict.warning && !stays_within) {
    tell(LogLevel::warning,
         {.kind = event_kind::disk_low,
          .text = fmt::format(
              "the disk has room for about {} more at {}/s, with {} free", os::format_duration(*verdict.warning),
              os::format_size(static_cast<std::uint64_t>(space_.bytes_per_s())), os::format_size(disk.free_bytes)),
          .value = os::to_seconds(*verdict.warning)},
         "then recording stops, so free some space there");
  }
  if (!verdict.stop) return std::nullopt;
  const std::string text =
      fmt::format("stopped early to keep {} of the disk free", os::format_size(space_.min_free(disk)));
  tell(LogLevel::warning, {.kind = event_kind::disk_stop, .text = text, .value = static_cast<double>(disk.free_bytes)});
  return Error(Errc::no_space,
               fmt::format("the recording {} {}; {}, record to another disk, or lower --min-free", file_, text,
                           disk.held_by_reader ? "close the program that holds a read open and makes the WAL grow"
                                               : "free some space there"));
}

void HostMonitor::synced(os::Duration lag) {
  if (!lag_.rings(os::Clock::now(), lag)) return;
  tell(LogLevel::warning,
       {.kind = event_kind::sync_lag,
        .text = fmt::format("a message took {} to reach the device, beyond the bound of {}", os::format_duration(lag),
                            os::format_duration(lag_.bound())),
        .value = os::to_seconds(lag)},
       "a power cut would have cost that much. If nothing else held the recorder up, use a faster disk or record less");
}

void HostMonitor::checkpointed(os::Time started, const store::DiskUse& before, const store::DiskUse& after) {
  const ReaderWatch::News news = reader_.checkpointed(started, os::Clock::now(), before.wal_bytes, after.wal_bytes);
  if (news == ReaderWatch::News::holding) {
    tell(
        LogLevel::warning,
        {.kind = event_kind::long_reader,
         .text = fmt::format("another program has held a read open for {} or more, and the WAL has grown to {}",
                             os::format_duration(reader_.held_for()), os::format_size(after.wal_bytes)),
         .value = static_cast<double>(after.wal_bytes)},
        fmt::format("no message is lost, but {}-wal grows until it lets go. Have it finish or reset its query", file_));
  } else if (news == ReaderWatch::News::released) {
    tell(LogLevel::info, {.kind = event_kind::reader_left,
                          .text = fmt::format("the long reader has let go, and the WAL is emptied after {}",
                                              os::format_duration(reader_.held_for())),
                          .value = os::to_seconds(reader_.held_for())});
  }
}

void HostMonitor::tell(LogLevel level, RunEvent event, std::string_view advice, std::optional<std::uint64_t> arrival) {
  event.ts = os::wall_now();
  event.arrival = arrival.value_or(handover_.queue.progress().accepted);
  log_(level, advice.empty() ? event.text : fmt::format("{}; {}", event.text, advice));
  events_.add(std::move(event));
}

}  // namespace reel::record

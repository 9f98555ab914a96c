#include "watched_recorder.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include <sqlite3.h>

#include "cli/console.hpp"
#include "record/run_recorder.hpp"
#include "sqlite/vfs/shim_vfs.hpp"
#include "support/footprint.hpp"

namespace reel::bench {
namespace {

class SlowFile final : public sqlite::ShimFile {
 public:
  SlowFile(sqlite3_file* real, Stall& stall) : ShimFile(real), stall_(stall) {}

  int sync(int flags) override {
    std::this_thread::sleep_for(stall_.take());
    return ShimFile::sync(flags);
  }

 private:
  Stall& stall_;
};

/// Calls `report` with the time of each transaction of any connection that this process opens from now on. The recorder
/// uses one at a time.
void time_transactions(std::function<void(os::Duration)> report) {
  static const auto on_end = std::move(report);
  static std::optional<os::Time> began;
  static constexpr auto after_statement = [](unsigned /*event*/, void* database, void* /*statement*/, void* /*time*/) {
    const bool inside = sqlite3_get_autocommit(static_cast<sqlite3*>(database)) == 0;
    if (inside && !began) began = os::Clock::now();
    if (!inside && began) on_end(os::Clock::now() - *std::exchange(began, std::nullopt));
    return 0;
  };
  const auto on_open = +[](sqlite3* database, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    return sqlite3_trace_v2(database, SQLITE_TRACE_PROFILE, after_statement, database);
  };
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_open));
}

}  // namespace

WatchedRecorder::WatchedRecorder(const Experiment& experiment, const PrivateDomain& domain, std::size_t windows)
    : gauges_(windows), process_("recorder", [&](const Parent& parent) {
        domain.enter();
        record(experiment, parent);
      }) {
  process_.receive<Ready>();
}

WatchedRecorder::Gauges* WatchedRecorder::current() const {
  const std::size_t window = controls().window;
  return window < gauges_.size() ? &gauges_[window] : nullptr;
}

void WatchedRecorder::record(const Experiment& experiment, const Parent& parent) const {
  const sqlite::ShimVfs disk(
      "", [this](sqlite3_file* real, int /*flags*/) { return std::make_unique<SlowFile>(real, controls().disk); });
  sqlite3_vfs_register(sqlite3_vfs_find(disk.name().c_str()), 1);
  time_transactions([this](os::Duration took) {
    if (Gauges* gauges = current()) gauges->commits.add(took);
  });
  const auto sample_heap = [this](const RecorderStatus& status) {
    Gauges* gauges = current();
    if (gauges == nullptr) return;
    gauges->heap_bytes = std::min(gauges->heap_bytes, heap_bytes());
    gauges->backlog_bytes = std::min<std::uint64_t>(gauges->backlog_bytes, status.backlog_bytes);
  };

  RecorderOptions options = recorder_options(experiment);
  // Its warnings would be of the stalls, and of each stream that has no pose.
  options.on_log = [log = options.on_log](LogLevel level, std::string_view message) {
    if (level == LogLevel::error) log(level, message);
  };
  std::shared_ptr<const Codec>& codec = options.streams.at("depth").codec;
  codec = std::make_shared<StallingCodec>(codec, [this](std::uint64_t /*call*/) { return controls().encoder.take(); });
  // How the run ended is in the file, where the comparison finds it.
  std::ignore = cli::run_recorder(
      std::move(options),
      {.stop_descriptor = parent.stop_descriptor(), .on_ready = [&] { parent.send(Ready{}); }, .on_tick = sample_heap});
  cli::flush_log();
  parent.send(Ready{});
}

std::span<const WatchedRecorder::Gauges> WatchedRecorder::stop() {
  process_.ask_to_stop();
  process_.receive<Ready>();
  process_.join();
  return gauges_;
}

}  // namespace reel::bench

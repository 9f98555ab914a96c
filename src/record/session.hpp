#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "record/admit/ingest.hpp"
#include "record/health/monitor.hpp"
#include "record/write/output.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {

/// What a session reaches the outside through, apart from its options.
struct Wiring {
  std::vector<std::unique_ptr<transport::Source>> sources;
  store::WriterOptions store;
  Graces graces;
  msg::Schemas schemas = msg::Schemas::builtin();
  std::shared_ptr<Patterns> patterns;  ///< Shown the topics that the sources turn down.

  /// Checks `options`, loads their types, and subscribes to the sources that they name. Throws Error.
  static Wiring of(const RecorderOptions& options);
};

/// One run of the recorder, from its first message to its report: it owns the threads and supervises their shutdown.
/// Thread-safe. Nothing here waits but the destructor; the caller awaits changed() in its own way.
class Session {
 public:
  /// Throws Error.
  Session(RecorderOptions options, Wiring wiring);
  /// Stops, and joins every thread.
  ~Session();

  /// Starts the threads. Nothing is logged before.
  void start();
  void stop() noexcept;
  [[nodiscard]] Admission try_append(std::string_view channel, ByteView payload);
  /// Whether try_append() of so many bytes may now give another answer than `full`.
  [[nodiscard]] bool may_append(std::size_t payload_bytes);

  // As Recorder's, for an order of the time `given`. The handover tells when one has been met.
  void pause(os::Time given = os::Clock::now()) { give({.kind = event_kind::pause}, given); }
  void resume(os::Time given = os::Clock::now()) { give({.kind = event_kind::resume}, given); }
  void mark(std::string_view text, os::Time given = os::Clock::now());
  [[nodiscard]] std::shared_ptr<PartOrder> split(os::Time given = os::Clock::now());
  [[nodiscard]] std::shared_ptr<PartOrder> snapshot(os::Time given = os::Clock::now());
  /// As Ingest's.
  void hear_orders_from(std::function<void()> catch_up) { ingest_.hear_orders_from(std::move(catch_up)); }
  [[nodiscard]] RecorderStatus status();

  [[nodiscard]] const RecorderOptions& options() const noexcept { return options_; }
  [[nodiscard]] const Log& log() const noexcept { return log_; }
  [[nodiscard]] Handover& handover() noexcept { return handover_; }
  /// Once finished: why the recording is not complete, if it is not.
  [[nodiscard]] std::optional<Error> shortfall() const;

 private:
  /// Throws Error(stopped) unless `given` is before the stop.
  void check_in_time(os::Time given) const;
  void give(RunEvent event, os::Time given);
  [[nodiscard]] std::shared_ptr<PartOrder> order_part(os::Time given);
  void monitor();
  void supervise();
  void drain();
  /// Blocks until `condition` holds or `deadline` passes, and says whether it holds.
  bool wait_until(os::Time deadline, const std::function<bool()>& condition);
  [[nodiscard]] Error timeout_error() const;

  // In the order of dependence: each is used by those after it, whose threads are joined first.
  RecorderOptions options_;
  Graces graces_;
  std::vector<std::string> blind_spots_;
  Log log_;
  Handover handover_;
  async::Gate gate_;
  std::unique_ptr<Output> output_;
  Catalog catalog_;
  AdmissionControl admission_;
  Monitor monitor_;
  os::Time started_ = os::Clock::now();
  std::atomic<os::Time> stopped_;  ///< Stored before the gate closes, and read only after that.
  Ingest ingest_;
  std::jthread writer_;
  std::jthread supervisor_;
  std::jthread monitoring_;
};

}  // namespace reel::record

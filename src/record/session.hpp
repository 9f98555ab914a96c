#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "record/admit/admission.hpp"
#include "record/health/monitor.hpp"
#include "record/wiring.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {

/// One run of the recorder, from its first message to its report. session.cpp has its coroutine, which owns all others,
/// and session_calls.cpp has what its callers ask of it. Thread-safe. Only the constructor and join() wait; a caller
/// awaits the handover's changes in its own way.
class Session {
 public:
  /// Opens the output. Throws Error.
  Session(RecorderOptions options, Wiring wiring);
  /// Joins, and then waits for the encoders.
  ~Session();

  /// Starts the session's coroutine. The callback for the log may call in from here on.
  void start();
  void stop() noexcept { handover_.state.stop(); }
  /// Stops, and blocks until the coroutine and all its children have ended. For one thread at a time.
  void join() noexcept;

  [[nodiscard]] Admission try_append(std::string_view channel, ByteView payload);
  /// Whether try_append() of so many bytes may now give another answer than `full`.
  [[nodiscard]] bool may_append(std::size_t payload_bytes);

  // As Recorder's, for an order of the time `given`. The handover's commands tell when one has been met.
  void pause(os::Time given = os::Clock::now()) { give({.kind = event_kind::pause}, given); }
  void resume(os::Time given = os::Clock::now()) { give({.kind = event_kind::resume}, given); }
  void mark(std::string_view text, os::Time given = os::Clock::now());
  [[nodiscard]] std::shared_ptr<PartOrder> split(os::Time given = os::Clock::now());
  [[nodiscard]] std::shared_ptr<PartOrder> snapshot(os::Time given = os::Clock::now());
  [[nodiscard]] RecorderStatus status();

  [[nodiscard]] const RecorderOptions& options() const noexcept { return options_; }
  [[nodiscard]] Handover& handover() noexcept { return handover_; }
  [[nodiscard]] std::optional<Error> shortfall() const { return handover_.state.shortfall(); }

 private:
  class Coroutine;

  void give(RunEvent event, os::Time given);
  [[nodiscard]] std::shared_ptr<PartOrder> order_part(os::Time given);

  RecorderOptions options_;
  Log log_;
  Handover handover_;
  std::unique_ptr<Coroutine> coroutine_;  ///< It opens the file, which the catalog needs, and is joined before all.
  Catalog catalog_;
  AdmissionControl admission_;
  Monitor monitor_;
};

}  // namespace reel::record

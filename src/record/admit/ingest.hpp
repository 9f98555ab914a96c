#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "async/gate.hpp"
#include "record/admit/admission.hpp"

namespace reel::record {

/// The ingest thread: one coroutine per source awaits it and hands what it has to the intake. It never touches the
/// disk.
class Ingest {
 public:
  /// The references must outlive it. It holds `pass` until every source has been emptied.
  /// `failed` is called, on the ingest thread, if a source cannot go on.
  Ingest(std::vector<std::unique_ptr<transport::Source>> sources, AdmissionControl& admission, Handover& handover,
         Log& log, async::Gate::Pass pass, std::function<void(const Error&)> failed);
  /// Stops and joins.
  ~Ingest();

  void start();
  /// Ends the subscriptions; what already sits in their queues is still taken. Thread-safe and idempotent.
  void stop();
  /// Call it after giving an order, which silent sources must answer too. Thread-safe.
  void wake();
  /// `catch_up` returns once all orders that other processes have given so far are in the handover. It is called on
  /// the ingest thread, and no more once it has been replaced. Thread-safe.
  void hear_orders_from(std::function<void()> catch_up);
  /// How far it has got through the sources' backlogs; Time::max() if there is none. Thread-safe.
  [[nodiscard]] os::Time heard_until() const noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel::record

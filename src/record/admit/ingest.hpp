#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>

#include "record/admit/admission.hpp"

namespace reel::record {

/// One coroutine for each source awaits it, and has its messages admitted. It never touches the disk.
class Ingest {
 public:
  /// `executor` has one thread. The references must outlive it.
  /// `catch_up` returns once all orders that other processes have given so far are among the handover's commands.
  Ingest(const boost::asio::io_context::executor_type& executor,
         std::vector<std::unique_ptr<transport::Source>> sources, AdmissionControl& admission, Handover& handover,
         Log& log, std::function<void()> catch_up);
  ~Ingest();

  /// Spawn it on the executor. `stop` ends the subscriptions, and it completes once it has taken what their queues
  /// hold. A source that cannot go on fails the run.
  [[nodiscard]] boost::asio::awaitable<void> run(std::stop_token stop);
  /// How far it has got through the sources' backlogs; Time::max() if there is none. Thread-safe.
  [[nodiscard]] os::Time heard_until() const noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel::record

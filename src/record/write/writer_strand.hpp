#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

#include "record/write/output.hpp"

namespace reel::record {

/// The one strand that touches the SQLite connection of the file being written, from its opening until it is closed or
/// passes to the closer. It blocks on the disk, so its executor needs a thread of its own.
class WriterStrand {
 public:
  /// Blocks until the strand has opened the output. The references must outlive it. Throws Error.
  WriterStrand(const boost::asio::io_context::executor_type& executor, const RecorderOptions& options,
               const store::WriterOptions& store_options, Handover& handover, Log& log);

  [[nodiscard]] boost::asio::any_io_executor executor() const noexcept { return strand_; }
  [[nodiscard]] Output& output() const noexcept { return *output_; }

  /// Spawn it on the strand. It cannot be cancelled: it ends, and publishes the run's result, once the queue is sealed
  /// and either empty or given up. `closing` is called when the last row is in.
  [[nodiscard]] boost::asio::awaitable<void> run(std::function<void()> closing);
  /// The closer's coroutine, for another thread. `stop` ends it once no part waits.
  [[nodiscard]] boost::asio::awaitable<void> close_parts(std::stop_token stop);

 private:
  boost::asio::strand<boost::asio::io_context::executor_type> strand_;
  Handover& handover_;
  std::unique_ptr<Output> output_;
};

}  // namespace reel::record

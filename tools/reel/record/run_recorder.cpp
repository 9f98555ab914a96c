#include "record/run_recorder.hpp"

#include <tuple>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <malloc.h>

#include "async/await.hpp"
#include "os/clock.hpp"
#include "reel/recorder.hpp"

namespace reel::cli {
namespace {

namespace asio = boost::asio;

/// A recorder and all that its threads may refer to.
struct Run {
  Run(RecorderOptions options, int stop_descriptor)
      : stop(io.get_executor(), stop_descriptor), recorder(std::move(options)) {}

  asio::io_context io;
  async::Readable stop;
  Recorder recorder;
};

}  // namespace

void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

RunOutcome run_recorder(RecorderOptions options, const RunHooks& hooks) {
  keep_freed_memory();
  auto run = std::make_unique<Run>(std::move(options), hooks.stop_descriptor);
  if (hooks.on_ready) hooks.on_ready();

  run->stop.wait([&](const boost::system::error_code& error) {
    if (error) return;
    run->recorder.stop();
    if (hooks.on_stop) hooks.on_stop();
  });
  std::exception_ptr failure;
  asio::co_spawn(run->io, run->recorder.run(), [&](std::exception_ptr thrown, const Report& /*report*/) {
    failure = std::move(thrown);
    run->io.stop();
  });
  for (run->io.run_for(os::tick); !run->io.stopped(); run->io.run_for(os::tick)) {
    if (hooks.on_tick) hooks.on_tick(run->recorder.status());
  }

  RunOutcome outcome{.status = run->recorder.status()};
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const RecorderError& error) {
    outcome.status.report = error.report();
    outcome.error.emplace(error.code(), error.what());
    outcome.abandoned = error.code() == Errc::drain_timeout;
  }
  // The recorder's destructor would wait for whatever is stuck.
  if (outcome.abandoned) std::ignore = run.release();
  return outcome;
}

}  // namespace reel::cli

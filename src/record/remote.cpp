#include "record/remote.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include "os/futex_watch.hpp"
#include "os/random.hpp"
#include "os/thread.hpp"
#include "os/units.hpp"
#include "record/remote_wire.hpp"
#include "reel/recorder.hpp"
#include "reel/rpc_server.hpp"
#include "store/claim.hpp"

namespace reel::record {

namespace asio = boost::asio;

struct Remote::Impl {
  /// The status of 1,024 streams with long names.
  static constexpr std::size_t reply_bytes_max = os::mib;

  Impl(Recorder& served, const RecorderOptions& options)
      : recorder(served),
        about{.pid = static_cast<std::uint64_t>(::getpid()),
              .output = store::resolve(options.output),
              .wait_path = std::string(to_string(os::wait_path())),
              .memory_bytes = options.memory_bytes,
              .black_box = options.snapshot.has_value()},
        server(context.get_executor(), fmt::format("{}{}-{:016x}", remote_prefix, about.pid, os::random_id()),
               {.message_bytes_max = reply_bytes_max, .same_user_only = true, .threading = Threading::single}) {
    for (const char* method : {"status", "pause", "resume", "mark", "split", "snapshot", "stop"}) {
      server.serve(method, [this](Request request) { return answer(std::move(request)); });
    }
    // Nothing that befalls the server may touch the recording, and the run's outcome is its owner's business.
    asio::co_spawn(context, server.run(), [](const std::exception_ptr& /*failure*/) {});
    asio::co_spawn(context, await_last_answer(), [this](const std::exception_ptr& /*failure*/) { server.stop(); });
    thread = os::start_thread("reel-remote", [this] { context.run(); });
  }

  asio::awaitable<void> await_end() {
    try {
      co_await recorder.run();
    } catch (const RecorderError&) {  // NOLINT(bugprone-empty-catch): the status says the same.
    }
  }

  /// Every call ends with the run, but stopping the server would cancel those that have yet to notice.
  asio::awaitable<void> await_last_answer() {
    co_await await_end();
    while (calls.use_count() > 1) co_await asio::post(context, asio::use_awaitable);
  }

  asio::awaitable<Bytes> answer(Request request) {
    const std::shared_ptr<int> under_way = calls;
    const std::string& method = request.method;
    std::filesystem::path file;
    try {
      if (method == "pause") recorder.pause();
      if (method == "resume") recorder.resume();
      if (method == "mark")
        recorder.mark({reinterpret_cast<const char*>(request.payload.data()), request.payload.size()});
      if (method == "split") file = co_await recorder.split();
      if (method == "snapshot") file = co_await recorder.snapshot();
      if (method == "stop") recorder.stop();
      if (method == "stop") co_await await_end();
    } catch (const Error& error) {
      throw RemoteError(to_string(error.code()), error.what());
    }
    const ByteView name = std::as_bytes(std::span(file.native()));
    if (!name.empty()) co_return Bytes(name.begin(), name.end());
    RemoteStatus reply = about;
    reply.status = recorder.status();
    co_return to_wire(reply);
  }

  Recorder& recorder;
  RemoteStatus about;
  std::shared_ptr<int> calls = std::make_shared<int>();  ///< Each call under way holds it.
  asio::io_context context{1};
  Server server;
  std::jthread thread;
};

Remote::Remote(Recorder& recorder, const RecorderOptions& options) : impl_(std::make_unique<Impl>(recorder, options)) {}

Remote::~Remote() = default;

}  // namespace reel::record

#include "record/control/remote.hpp"

#include <algorithm>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <unistd.h>

#include "os/units.hpp"
#include "os/wait/futex_watch.hpp"
#include "record/control/closed_part.hpp"
#include "record/control/remote_wire.hpp"
#include "record/session.hpp"
#include "reel/rpc_server.hpp"
#include "rpc/dispatcher.hpp"
#include "rpc/driver.hpp"
#include "store/files/output_lock.hpp"

namespace reel::record {

namespace asio = boost::asio;

// Not a reel::Server, which cannot say when it has seen all the calls that were waiting for it.
struct Remote::Impl {
  /// The status of 1,024 streams with long names.
  static constexpr std::size_t reply_bytes_max = os::mib;

  struct Call {
    RemoteOrder order;
    std::shared_ptr<rpc::Responder> responder;
  };

  Impl(asio::any_io_executor on, Session& served)
      : executor(std::move(on)),
        session(served),
        about{.pid = static_cast<std::uint64_t>(::getpid()),
              .output = store::resolve(session.options().output),
              .wait_path = std::string(to_string(os::wait_path())),
              .memory_bytes = session.options().memory_bytes,
              .black_box = session.options().snapshot.has_value()},
        dispatcher(std::make_shared<rpc::Dispatcher>(remote_name(about.pid, about.output), reply_bytes_max,
                                                     ServerOptions().calls_max, shm::Folder::Access::user)) {
    const auto take = [this](const Request& request, rpc::Responder responder) {
      if (calls.empty()) asio::post(executor, [this] { obey(); });
      calls.push_back({order_from_wire(request.method, request.payload, os::Clock::now()),
                       std::make_shared<rpc::Responder>(std::move(responder))});
    };
    for (const std::string method : {"status", "pause", "resume", "mark", "split", "snapshot", "stop"}) {
      dispatcher->serve(method, take);
      dispatcher->serve(method + std::string(timed_suffix), take);
    }
    // Nothing that befalls the server may touch the recording, and the run's outcome is its owner's business.
    driver = std::make_shared<rpc::Driver>(executor, dispatcher, Threading::single, os::Duration());
  }

  asio::awaitable<void> run(std::stop_token stop) {
    std::exchange(driver, nullptr)->start();
    const std::function<bool()> cancelled = [&stop] { return stop.stop_requested(); };
    co_await async::wait_until(session.handover().changed, cancelled);
    // Every call ends with the run, but stopping the server would cancel those that have yet to notice.
    while (!calls.empty() || under_way.use_count() > 1) co_await asio::post(executor, asio::use_awaitable);
    stopped = true;
    dispatcher->stop();
  }

  /// Calls that piled up, as while this process was stopped, are found in any order.
  void obey() {
    std::vector<Call> taken = std::exchange(calls, {});
    std::ranges::stable_sort(taken, {}, [](const Call& call) { return call.order.given; });
    for (Call& call : taken) {
      try {
        std::shared_ptr<PartOrder> part = give(call.order);
        asio::co_spawn(executor, answer(std::move(call), std::move(part), under_way), [](const std::exception_ptr&) {});
      } catch (...) {
        refuse(*call.responder);
      }
    }
  }

  std::shared_ptr<PartOrder> give(const RemoteOrder& order) {
    if (order.action == "split") return session.split(order.given);
    if (order.action == "snapshot") return session.snapshot(order.given);
    if (order.action == "pause") session.pause(order.given);
    if (order.action == "resume") session.resume(order.given);
    if (order.action == "mark") session.mark(order.text, order.given);
    if (order.action == "stop") session.stop();
    return nullptr;
  }

  asio::awaitable<void> answer(Call call, std::shared_ptr<PartOrder> part, std::shared_ptr<int> /*under_way*/) {
    try {
      if (part) {
        const std::filesystem::path file = co_await closed_part(session.handover(), part);
        co_return call.responder->reply(std::as_bytes(std::span(file.native())));
      }
      const std::function<bool()> finished = [this] { return session.handover().state.finished(); };
      if (call.order.action == "stop") co_await async::wait_until(session.handover().changed, finished);
      RemoteStatus reply = about;
      reply.status = session.status();
      call.responder->reply(to_wire(std::move(reply)));
    } catch (...) {
      refuse(*call.responder);
    }
  }

  /// Answers with the exception that is being handled.
  static void refuse(const rpc::Responder& responder) {
    try {
      try {
        throw;
      } catch (const Error& error) {
        throw RemoteError(to_string(error.code()), error.what());
      }
    } catch (...) {
      responder.fail();
    }
  }

  /// It waits only briefly, because the log's callback can hold this thread up.
  void catch_up() {
    if (session.handover().state.finished()) return;  // Its thread may have ended.
    if (caught_up.valid() && caught_up.wait_for(os::Duration()) != std::future_status::ready) return;
    const auto task = std::make_shared<std::packaged_task<void()>>([this] {
      if (!stopped && !dispatcher->failure()) std::ignore = dispatcher->pump();
      obey();
    });
    caught_up = task->get_future();
    asio::post(executor, [task] { (*task)(); });
    caught_up.wait_for(std::chrono::seconds(1));
  }

  asio::any_io_executor executor;
  Session& session;
  RemoteStatus about;
  std::shared_ptr<int> under_way = std::make_shared<int>();  ///< Each call that awaits its answer holds it.
  std::shared_ptr<rpc::Dispatcher> dispatcher;
  std::shared_ptr<rpc::Driver> driver;  ///< Until it is started, and keeps itself alive.
  std::vector<Call> calls;              ///< Not yet obeyed.
  bool stopped = false;
  std::future<void> caught_up;
};

Remote::Remote(const asio::any_io_executor& executor, Session& session)
    : impl_(std::make_unique<Impl>(executor, session)) {}

Remote::~Remote() = default;

asio::awaitable<void> Remote::run(std::stop_token stop) { return impl_->run(std::move(stop)); }

void Remote::catch_up() { impl_->catch_up(); }

}  // namespace reel::record

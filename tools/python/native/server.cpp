#include <condition_variable>
#include <deque>
#include <variant>

#include "bridge.hpp"
#include "os/wait/mutex.hpp"
#include "rpc/dispatcher.hpp"

namespace reel::python {
namespace {

/// How long a thread that is not needed waits before it retires.
constexpr std::chrono::seconds idle_patience{5};

/// A request, and the duty to answer it. Python uses it with the GIL.
struct Call {
  Call(Request asked, rpc::Responder duty, std::size_t bytes_max)
      : request(std::move(asked)),
        responder(std::make_unique<rpc::Responder>(std::move(duty))),
        reply_bytes_max(bytes_max) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { finish(); }

  /// A forked child leaves the answer to its parent.
  [[nodiscard]] bool is_ours() const { return responder && !fork.inherited(); }

  void finish() {
    if (fork.inherited()) {
      std::ignore = on_stop.release();
      std::ignore = responder.release();
    }
    on_stop.reset();
    responder.reset();
  }

  Request request;
  std::unique_ptr<rpc::Responder> responder;
  std::size_t reply_bytes_max;
  std::unique_ptr<std::stop_callback<std::function<void()>>> on_stop;
  os::ForkGuard fork;
};

/// A call, or the ticket of one whose reply is no longer wanted.
using Work = std::variant<std::shared_ptr<Call>, std::uint64_t>;

/// A server that has no thread of its own. Of the threads that wait in take(), one listens, and it runs the handler of
/// the call that it hears: that spares the call a second wake.
class Host : public std::enable_shared_from_this<Host> {
 public:
  struct Taken {
    Work work;
    bool last;  ///< No other thread waits, so nobody listens until one is started.
  };

  Host(std::string_view name, std::size_t message_bytes_max, std::size_t calls_max, shm::Folder::Access access,
       os::Duration spin)
      : dispatcher_(std::make_shared<rpc::Dispatcher>(name, message_bytes_max, calls_max, access)),
        message_bytes_max_(message_bytes_max),
        spin_(spin) {}
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { dispatcher_->close(); }

  [[nodiscard]] rpc::Dispatcher& dispatcher() const { return *dispatcher_; }

  void serve(std::string_view method) {
    // It runs only inside take().
    dispatcher_->serve(method, [this](Request request, rpc::Responder responder) {
      add(std::make_shared<Call>(std::move(request), std::move(responder), message_bytes_max_));
    });
  }

  /// Has take() give `ticket` once the reply to `call` is no longer wanted.
  void watch(Call& call, std::uint64_t ticket) {
    const auto tell = [weak = weak_from_this(), ticket] {
      if (const auto self = weak.lock()) self->add(ticket);
    };
    call.on_stop = std::make_unique<std::stop_callback<std::function<void()>>>(call.request.stop, tell);
  }

  /// Nothing once the server has ended, or if this thread is not needed.
  std::optional<Taken> take() {
    os::Lock lock(mutex_);
    ++waiting_;
    for (std::optional<os::Time> idle_until; ready_.empty() && !ended_;) {
      if (!std::exchange(listening_, true)) {
        lock.unlock();
        const bool goes_on = rpc::turn(*dispatcher_, spin_);
        lock.lock();
        listening_ = false;
        ended_ = !goes_on;
        if (ended_) changed_.notify_all();
        continue;
      }
      if (!idle_until) idle_until = os::Clock::now() + idle_patience;
      if (!lock.wait(changed_, *idle_until) && listening_) break;
    }
    --waiting_;
    if (ready_.empty()) return std::nullopt;
    Taken taken{std::move(ready_.front()), waiting_ == 0};
    ready_.pop_front();
    lock.unlock();
    changed_.notify_one();
    return taken;
  }

 private:
  void add(Work work) {
    const os::Lock lock(mutex_);
    ready_.push_back(std::move(work));
  }

  std::shared_ptr<rpc::Dispatcher> dispatcher_;
  std::size_t message_bytes_max_;
  os::Duration spin_;

  os::Mutex mutex_;  ///< Its holder never waits for the GIL.
  std::condition_variable changed_;
  std::deque<Work> ready_ REEL_GUARDED_BY(mutex_);
  std::size_t waiting_ REEL_GUARDED_BY(mutex_) = 0;
  bool listening_ REEL_GUARDED_BY(mutex_) = false;
  bool ended_ REEL_GUARDED_BY(mutex_) = false;
};
using Serving = Handle<Host>;

void reply(Call& call, py::handle object) {
  Payload payload(object);
  // Of one that is too large, the client is told only the size.
  if (call.is_ours()) call.responder->reply(payload.size() > call.reply_bytes_max ? payload.extent() : payload.bytes());
  call.finish();
}

void fail(Call& call, std::string_view type, std::string_view message) {
  try {
    throw RemoteError(type, message);
  } catch (const RemoteError&) {
    if (call.is_ours()) call.responder->fail();
  }
  call.finish();
}

py::object take(const Serving& self) {
  std::optional<Host::Taken> taken = self.use([](Host& host, WithoutGil& /*released*/) { return host.take(); });
  if (!taken) return py::none();
  return py::make_tuple(std::move(taken->work), taken->last);
}

std::optional<double> deadline_of(const Call& call) {
  if (call.request.deadline == os::Time::max()) return std::nullopt;
  return os::to_seconds(call.request.deadline.time_since_epoch());
}

}  // namespace

void bind_server(py::module_& module) {
  py::class_<Call, std::shared_ptr<Call>>(module, "Call")
      .def("method", [](const Call& self) { return to_str(self.request.method); })
      .def("payload", [](const Call& self) { return to_bytes(self.request.payload); })
      .def("deadline", deadline_of)
      .def("cancelled", [](const Call& self) { return self.request.stop.stop_requested(); })
      .def("reply", reply)
      .def("fail", fail)
      .def("abandon", &Call::finish);

  py::class_<Serving>(module, "Server")
      .def(py::init([](std::string_view name, std::size_t message_bytes_max, std::size_t calls_max, double spin,
                       bool same_user_only) {
        const auto access = same_user_only ? shm::Folder::Access::user : shm::Folder::Access::domain;
        return Serving::make("server", name, message_bytes_max, calls_max, access, to_duration(spin));
      }))
      .def("serve", [](const Serving& self, std::string_view method) { self.share()->serve(method); })
      .def("take", take)
      .def("watch", [](const Serving& self, Call& call, std::uint64_t ticket) { self.share()->watch(call, ticket); })
      .def("stop",
           [](const Serving& self) {
             if (self.usable()) self.share()->dispatcher().stop();
           })
      .def("failure",
           [](const Serving& self) -> py::object {
             const std::exception_ptr failure = self.usable() ? self.share()->dispatcher().failure() : nullptr;
             return failure ? to_exception(failure) : py::none();
           })
      .def("check_process", &Serving::check_process)
      .def("usable", &Serving::usable)
      .def("close", &Serving::close);
}

}  // namespace reel::python

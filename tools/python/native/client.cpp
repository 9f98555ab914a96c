#include <condition_variable>

#include "bridge.hpp"
#include "os/wait/mutex.hpp"
#include "rpc/caller.hpp"

namespace reel::python {
namespace {

/// A client whose asynchronous calls are driven by the one thread that waits in outcomes().
class Dialer {
 public:
  using Outcomes = std::vector<std::pair<std::uint64_t, rpc::Result>>;

  Dialer(std::string_view name, os::Duration spin) : spin_(spin), caller_(name, spin) {}

  [[nodiscard]] rpc::Caller& caller() { return caller_; }

  void begin(std::uint64_t id, std::string_view method, ByteView payload, os::Duration timeout) {
    const auto done = [this, id](rpc::Result result) {
      const os::Lock lock(mutex_);
      outcomes_.emplace_back(id, std::move(result));
      changed_.notify_one();
    };
    if (!caller_.begin(id, method, payload, timeout, rpc::Caller::Waiter::driver, done)) return;
    const os::Lock lock(mutex_);
    ++starts_;
    changed_.notify_one();
  }

  /// Waits for calls to end. Empty once the client is closed.
  Outcomes outcomes() {
    os::Lock lock(mutex_);
    for (;;) {
      while (outcomes_.empty() && !closed_ && starts_ == 0) lock.wait(changed_);
      if (!outcomes_.empty() || closed_) return std::exchange(outcomes_, {});
      lock.unlock();
      const bool goes_on = rpc::turn(caller_, spin_);
      lock.lock();
      if (!goes_on) --starts_;
    }
  }

  void close() {
    caller_.close();
    const os::Lock lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

 private:
  os::Duration spin_;
  os::Mutex mutex_;  ///< It is taken after the caller's own, and its holder never waits for the GIL.
  std::condition_variable changed_;
  Outcomes outcomes_ REEL_GUARDED_BY(mutex_);
  int starts_ REEL_GUARDED_BY(mutex_) = 0;  ///< Drivers that the caller has asked for, and not let go.
  bool closed_ REEL_GUARDED_BY(mutex_) = false;
  rpc::Caller caller_;
};
using Calling = Handle<Dialer>;

py::list outcomes(Dialer& dialer) {
  py::list ended;
  for (const auto& [id, result] : without_gil([&] { return dialer.outcomes(); })) {
    ended.append(py::make_tuple(id, result.error ? to_exception(result.error) : to_bytes(result.reply)));
  }
  return ended;
}

ByteView request_of(const Calling& self, Payload& payload) {
  if (payload.is_strided()) self.share()->caller().check_size(payload.size());
  return payload.bytes();
}

py::bytes call(const Calling& self, std::string_view method, py::handle object, std::optional<double> timeout) {
  Payload payload(object);
  const ByteView request = request_of(self, payload);
  const os::Duration patience = to_duration(timeout);
  return to_bytes(self.use([&](Dialer& dialer, WithoutGil& released) {
    return dialer.caller().call(method, request, patience, {}, [&released] { released.look_up(); });
  }));
}

void begin(const Calling& self, std::uint64_t id, std::string_view method, py::handle object,
           std::optional<double> timeout) {
  Payload payload(object);
  self.share()->begin(id, method, request_of(self, payload), to_duration(timeout));
}

void notify(const Calling& self, std::string_view method, py::handle object) {
  const std::shared_ptr<Dialer> dialer = self.share();
  Payload payload(object);
  dialer->caller().begin(dialer->caller().new_id(), method, request_of(self, payload), os::Duration::max(),
                         rpc::Caller::Waiter::nobody, {});
}

}  // namespace

void bind_client(py::module_& module) {
  // The driving thread holds a share of its own: it must get the outcomes that closing causes.
  py::class_<Dialer, std::shared_ptr<Dialer>>(module, "Driver").def("outcomes", outcomes);

  py::class_<Calling>(module, "Client")
      .def(py::init([](std::string_view name, double spin) {
        return std::make_unique<Calling>("client", std::make_shared<Dialer>(name, to_duration(spin)));
      }))
      .def("call", call)
      .def("notify", notify)
      .def("new_id", [](const Calling& self) { return self.share()->caller().new_id(); })
      .def("begin", begin)
      .def("cancel",
           [](const Calling& self, std::uint64_t id) {
             if (self.usable()) self.share()->caller().cancel(id);
           })
      .def("driver", &Calling::share)
      .def("close", [](Calling& self) {
        if (self.usable()) self.share()->close();
        self.close();
      });
}

}  // namespace reel::python

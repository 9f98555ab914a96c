#include <mutex>

#include "bridge.hpp"
#include "os/futex_watch.hpp"
#include "shm/inbox.hpp"

namespace reel::python {
namespace {

struct Shared {
  Shared(const std::vector<std::string>& patterns, SubscriberOptions options)
      : inbox(patterns, (options.on_loss = [this](const Loss& loss) { losses.push_back(loss); }, options)) {}

  std::mutex mutex;  ///< Guards all below. It is taken only without the GIL.
  std::vector<Loss> losses;
  shm::Inbox inbox;
};
using Subscription = Handle<Shared>;

/// What one coroutine waits on. It has a thread, since io_uring would tie it to the thread of its first event loop.
struct Watch {
  std::unique_ptr<os::FutexWatch> watch = os::FutexWatch::make(os::WaitPath::threads);
};

struct Borrowed {
  [[nodiscard]] const Message& get() const {
    if (!message) throw Error(Errc::invalid_argument, "this message has been released; take what you need of it first");
    return *message;
  }

  std::shared_ptr<const Message> message;
};

/// Waits a tick at most. It adds to the lists and returns nothing, because Ctrl-C strikes as a call returns, and would
/// take a result with it. The losses came before the message.
void receive(const Subscription& self, std::optional<double> timeout, py::list& messages, py::list& lost) {
  const os::Duration slice = std::min<os::Duration>(to_duration(timeout), os::tick);
  std::vector<Loss> losses;
  std::optional<Message> message = self.use([&](Shared& shared, WithoutGil& /*released*/) {
    std::unique_lock lock(shared.mutex);
    std::optional<Message> next = shared.inbox.receive(slice, &lock);
    losses.swap(shared.losses);
    return next;
  });
  if (message) messages.append(Borrowed{std::make_shared<const Message>(std::move(*message))});
  for (const Loss& loss : losses)
    lost.append(py::make_tuple(to_str(loss.topic), to_str(loss.type), to_str(loss.cause), loss.publisher,
                               loss.first_sequence, loss.count));
}

/// False if there is no need to wait.
bool prepare(const Subscription& self, const Handle<Watch>& handle) {
  const std::shared_ptr<Watch> watch = handle.share();
  return self.use([&](Shared& shared, WithoutGil& /*released*/) {
    const std::lock_guard lock(shared.mutex);
    shm::Consumer& consumer = shared.inbox.consumer();
    return watch->watch->prepare(consumer.bell(), [&] { return consumer.ready(); });
  });
}

}  // namespace

void bind_subscriber(py::module_& module) {
  py::class_<Borrowed>(module, "Message")
      .def("view", [](const Borrowed& self) { return view_of(self.message, self.get().data(), false); })
      .def("copy", [](const Borrowed& self) { return to_bytes(self.get().data()); })
      .def("topic", [](const Borrowed& self) { return to_str(self.get().topic()); })
      .def("type", [](const Borrowed& self) { return to_str(self.get().type()); })
      .def("publisher", [](const Borrowed& self) { return self.get().publisher(); })
      .def("sequence", [](const Borrowed& self) { return self.get().sequence(); })
      .def("publish_time",
           [](const Borrowed& self) { return os::to_seconds(self.get().publish_time().time_since_epoch()); })
      .def("latched", [](const Borrowed& self) { return self.get().latched(); })
      .def("release", [](Borrowed& self) { self.message.reset(); });

  py::class_<Handle<Watch>>(module, "Watch")
      .def(py::init([] { return std::make_unique<Handle<Watch>>("subscriber", std::make_shared<Watch>()); }))
      .def("fileno", [](const Handle<Watch>& self) { return self.share()->watch->fd(); });

  py::class_<Subscription>(module, "Subscriber")
      .def(py::init([](const std::vector<std::string>& patterns, bool queued, std::size_t queue_messages,
                       std::size_t queue_bytes, std::string type, double spin) {
             const SubscriberOptions options{queued ? Delivery::queued : Delivery::latest, queue_messages, queue_bytes,
                                             std::move(type), to_duration(spin)};
             return std::make_unique<Subscription>(
                 "subscriber", without_gil([&] { return std::make_shared<Shared>(patterns, options); }));
           }),
           py::arg("patterns"), py::arg("queued"), py::arg("queue_messages"), py::arg("queue_bytes"), py::arg("type"),
           py::arg("spin"))
      .def("receive", receive)
      .def("prepare", prepare)
      .def("close", &Subscription::close);
}

}  // namespace reel::python

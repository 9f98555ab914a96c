#include <variant>

#include "bridge.hpp"
#include "os/wait/futex_watch.hpp"
#include "os/wait/mutex.hpp"
#include "queue.hpp"
#include "shm/subscribe/inbox.hpp"

namespace reel::python {
namespace {

using Event = std::variant<Loss, std::shared_ptr<const Message>>;

struct Receiver {
  Receiver(shm::Interest interest, SubscriberOptions options)
      : inbox(std::move(interest), (options.on_loss = [this](const Loss& loss) { events.push(loss); }, options)) {}

  Queue<Event> events;  ///< What has come out of the inbox, in that order.
  os::Mutex mutex;      ///< It is taken only without the GIL.
  shm::Inbox inbox REEL_GUARDED_BY(mutex);
};
using Subscription = Handle<Receiver>;

/// What one coroutine waits on. It has a thread, since io_uring would tie it to the thread of its first event loop.
using Watch = Handle<os::FutexWatch>;

struct Borrowed {
  [[nodiscard]] const Message& get() const {
    if (!message)
      throw Error(Errc::invalid_argument, "this message has been released; read or copy a message before releasing it");
    return *message;
  }

  std::shared_ptr<const Message> message;
};

/// Waits, a tick at most, until there is something to take(). True if it is worth asking again at once.
bool fetch(const Subscription& self, std::optional<double> timeout) {
  if (!self.share()->events.empty()) return true;
  const os::Duration slice = std::min<os::Duration>(to_duration(timeout), os::tick);
  return self.use([&](Receiver& receiver, WithoutGil& /*released*/) {
    os::Lock lock(receiver.mutex);
    std::optional<Message> next = receiver.inbox.receive(slice, &lock);
    return next && receiver.events.push(std::make_shared<const Message>(std::move(*next)));
  });
}

py::object take(const Subscription& self, const py::type& loss_class) {
  return self.share()->events.take([&](const Event& event) {
    const auto* loss = std::get_if<Loss>(&event);
    if (loss == nullptr) return py::cast(Borrowed{std::get<1>(event)});
    return loss_class(to_str(loss->topic), to_str(loss->type), to_str(loss->cause), loss->publisher,
                      loss->first_sequence, loss->count);
  });
}

/// False if there is no need to wait.
bool prepare(const Subscription& self, const Watch& handle) {
  const std::shared_ptr<os::FutexWatch> watch = handle.share();
  return self.use([&](Receiver& receiver, WithoutGil& /*released*/) {
    const os::Lock lock(receiver.mutex);
    shm::Consumer& consumer = receiver.inbox.consumer();
    return watch->prepare(consumer.bell(), [&] { return !receiver.events.empty() || consumer.ready(); });
  });
}

}  // namespace

void bind_subscriber(py::module_& module) {
  py::class_<Borrowed>(
      module, "Message",
      "A message borrowed from its publisher's memory. The slot goes back when it and all its views are gone.")
      .def_property_readonly(
          "data", [](const Borrowed& self) { return view_of(self.message, self.get().data(), false); },
          "A read-only view of the payload, in place. `bytes(message)` makes a copy.")
      .def_property_readonly("topic", [](const Borrowed& self) { return to_str(self.get().topic()); })
      .def_property_readonly("type", [](const Borrowed& self) { return to_str(self.get().type()); })
      .def_property_readonly("publisher", [](const Borrowed& self) { return self.get().publisher(); })
      .def_property_readonly(
          "sequence", [](const Borrowed& self) { return self.get().sequence(); },
          "Counts its publisher's messages from 0.")
      .def_property_readonly(
          "publish_time",
          [](const Borrowed& self) { return os::to_seconds(self.get().publish_time().time_since_epoch()); },
          "On the clock of time.monotonic().")
      .def_property_readonly("latched", [](const Borrowed& self) { return self.get().latched(); })
      .def(
          "release", [](Borrowed& self) { self.message.reset(); },
          "Ends the use of this object. Views made of it stay valid, and keep the slot.")
      .def("__bytes__", [](const Borrowed& self) { return to_bytes(self.get().data()); })
      .def("__copy__", [](const py::object& self) { return self; })
      .def("__enter__", [](const py::object& self) { return self; })
      .def("__exit__", [](Borrowed& self, const py::args& /*error*/) { self.message.reset(); });

  py::class_<Watch>(module, "Watch")
      .def(py::init([] { return std::make_unique<Watch>("subscriber", os::FutexWatch::make(os::WaitPath::threads)); }))
      .def("fileno", [](const Watch& self) { return self.share()->fd(); });

  py::class_<Subscription>(module, "Subscriber")
      .def(py::init([](const std::vector<std::string>& patterns, bool queued, std::size_t queue_messages,
                       std::size_t queue_bytes, std::string type, double spin, bool elastic) {
        const SubscriberOptions options{queued ? Delivery::queued : Delivery::latest, queue_messages, queue_bytes,
                                        std::move(type), to_duration(spin)};
        shm::Interest interest = shm::Interest::of(patterns, options);
        interest.elastic = elastic;
        return Subscription::make("subscriber", interest, options);
      }))
      .def("fetch", fetch)
      .def("take", take)
      .def("prepare", prepare)
      .def("close", &Subscription::close);
}

}  // namespace reel::python

#include <mutex>

#include "bridge.hpp"
#include "os/futex_watch.hpp"
#include "shm/inbox.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

struct Shared {
  Shared(const std::vector<std::string>& patterns, SubscriberOptions options)
      : inbox(patterns, (options.on_loss = [this](const Loss& loss) { losses.push_back(loss); }, options)) {}

  std::mutex mutex;  ///< Guards all below. It is taken only without the GIL.
  std::vector<Loss> losses;
  shm::Inbox inbox;
  std::shared_ptr<os::FutexWatch> watch;  ///< Made on first use, since it has a thread.
};
using Subscription = Handle<Shared>;

/// Keeps the descriptor open while an event loop has it, even if the subscriber is closed meanwhile.
struct Watch {
  std::shared_ptr<os::FutexWatch> watch;
};

struct Borrowed {
  [[nodiscard]] const Message& get() const {
    if (!message) throw Error(Errc::invalid_argument, "this message has been released; take what you need of it first");
    return *message;
  }

  std::shared_ptr<const Message> message;
};

py::object loss_to_python(const Loss& loss) {
  return value_class("Loss")(to_str(loss.topic), to_str(loss.type), to_str(loss.cause), loss.publisher,
                             loss.first_sequence, loss.count);
}

/// Waits a tick at most, and adds to `lost` the losses that came before the message.
std::optional<Borrowed> receive(const Subscription& self, std::optional<double> timeout, py::list& lost) {
  const os::Duration slice = std::min<os::Duration>(to_duration(timeout), os::tick);
  std::vector<Loss> losses;
  std::optional<Message> message = self.use([&](Shared& shared, WithoutGil& /*released*/) {
    const std::lock_guard lock(shared.mutex);
    std::optional<Message> next = shared.inbox.receive(slice);
    losses.swap(shared.losses);
    return next;
  });
  for (const Loss& loss : losses) lost.append(loss_to_python(loss));
  if (!message) return std::nullopt;
  return Borrowed{std::make_shared<const Message>(std::move(*message))};
}

/// Nothing if there is no need to wait.
std::optional<Watch> watch(const Subscription& self) {
  return self.use([](Shared& shared, WithoutGil& /*released*/) -> std::optional<Watch> {
    const std::lock_guard lock(shared.mutex);
    // io_uring would tie the subscriber to the thread of its first event loop.
    if (!shared.watch) shared.watch = os::FutexWatch::make(os::WaitPath::threads);
    shm::Consumer& consumer = shared.inbox.consumer();
    if (!shared.watch->prepare(consumer.bell(), [&] { return consumer.ready(); })) return std::nullopt;
    return Watch{shared.watch};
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

  py::class_<Watch>(module, "Watch").def("fileno", [](const Watch& self) { return self.watch->fd(); });

  py::class_<Subscription>(module, "Subscriber")
      .def(py::init([](const std::vector<std::string>& patterns, bool queued, std::size_t queue_messages,
                       std::size_t queue_bytes, std::string type, double spin) {
        const SubscriberOptions options{queued ? Delivery::queued : Delivery::latest, queue_messages, queue_bytes,
                                        std::move(type), to_duration(spin)};
        return std::make_unique<Subscription>("subscriber",
                                              without_gil([&] { return std::make_shared<Shared>(patterns, options); }));
      }))
      .def("receive", receive)
      .def("watch", watch)
      .def("close", &Subscription::close);
}

}  // namespace reel::python

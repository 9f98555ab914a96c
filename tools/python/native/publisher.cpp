#include "reel/publisher.hpp"

#include <mutex>

#include "bridge.hpp"

namespace reel::python {
namespace {

/// Copying so little is quicker than getting the GIL back from a busy thread.
constexpr std::size_t small_bytes = std::size_t{64} << 10;

struct Shared {
  Shared(std::string_view topic, const PublisherOptions& options) : publisher(topic, options) {}

  std::mutex mutex;  ///< Its holder never waits for the GIL.
  Publisher publisher;
};
using Publishing = Handle<Shared>;

/// A loan, which keeps its publisher. The Python loan and each view hold a share.
struct Slot {
  Slot(std::shared_ptr<Shared> lender, std::size_t size) : shared(std::move(lender)) {
    const std::lock_guard lock(shared->mutex);
    loan = shared->publisher.loan(size);
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() {
    const std::lock_guard lock(shared->mutex);
    loan.reset();
  }

  std::shared_ptr<Shared> shared;
  std::optional<Loan> loan;
};

struct Lent {
  [[nodiscard]] Loan& loan() const {
    if (!slot || !slot->loan)
      throw Error(Errc::invalid_argument, "this loan has ended; take a new one for each message");
    return *slot->loan;
  }

  void commit(std::optional<std::size_t> size) {
    Loan& open = loan();
    if (slot.use_count() > 1) {
      throw py::buffer_error(
          "a view of this loan still exists, and could change the message after it is published; `del` "
          "every array and memoryview made from `data`, then commit");
    }
    {
      const std::lock_guard lock(slot->shared->mutex);
      open.commit(size.value_or(open.data().size()));
    }
    slot.reset();
  }

  std::shared_ptr<Slot> slot;
};

void publish(const Publishing& self, py::handle object) {
  const Payload payload(object);
  if (payload.bytes().size() <= small_bytes) {
    const std::shared_ptr<Shared> shared = self.share();
    if (const std::unique_lock lock(shared->mutex, std::try_to_lock); lock)
      return shared->publisher.publish(payload.bytes());
  }
  self.use([&](Shared& shared, WithoutGil& /*released*/) {
    const std::lock_guard lock(shared.mutex);
    shared.publisher.publish(payload.bytes());
  });
}

/// Lets go of the publisher now and then, so that other threads can publish and close.
template <class Attempt>
bool wait(const Publishing& self, std::optional<double> timeout, const std::stop_source& stop, Attempt attempt) {
  const os::Time deadline = os::deadline_after(to_duration(timeout));
  for (;;) {
    const bool met = self.use([&](Shared& shared, WithoutGil& /*released*/) {
      const std::lock_guard lock(shared.mutex);
      return attempt(shared.publisher, std::min<os::Duration>(deadline - os::Clock::now(), os::tick / 5));
    });
    if (met || os::Clock::now() >= deadline || stop.stop_requested()) return met;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
}

}  // namespace

void bind_publisher(py::module_& module) {
  py::class_<Lent>(module, "Loan")
      .def("view", [](const Lent& self) { return view_of(self.slot, self.loan().data(), true); })
      .def("commit", &Lent::commit)
      .def("abandon", [](Lent& self) { self.slot.reset(); })
      .def("is_open", [](const Lent& self) { return self.slot != nullptr; });

  py::class_<Publishing>(module, "Publisher")
      .def(py::init([](std::string_view topic, std::string type, std::size_t message_bytes_max, bool latched) {
        const PublisherOptions options{std::move(type), message_bytes_max, latched};
        return std::make_unique<Publishing>("publisher",
                                            without_gil([&] { return std::make_shared<Shared>(topic, options); }));
      }))
      .def("publish", publish)
      .def("loan",
           [](const Publishing& self, std::size_t size) { return Lent{std::make_shared<Slot>(self.share(), size)}; })
      .def("wait_for_room",
           [](const Publishing& self, std::optional<double> timeout, const std::stop_source& stop) {
             return wait(self, timeout, stop,
                         [](Publisher& publisher, os::Duration slice) { return publisher.wait_for_room(slice); });
           })
      .def("wait_for_subscribers",
           [](const Publishing& self, std::size_t count, std::optional<double> timeout, const std::stop_source& stop) {
             return wait(self, timeout, stop, [count](Publisher& publisher, os::Duration slice) {
               return publisher.wait_for_subscribers(count, slice);
             });
           })
      .def("id", [](const Publishing& self) { return self.share()->publisher.id(); })
      .def("close", &Publishing::close);
}

}  // namespace reel::python

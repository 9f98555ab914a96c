#include "reel/publisher.hpp"

#include <thread>

#include "bridge.hpp"
#include "os/wait/mutex.hpp"

namespace reel::python {
namespace {

/// Copying so little is quicker than getting the GIL back from a busy thread.
constexpr std::size_t small_bytes = std::size_t{64} << 10;

struct Shared {
  Shared(std::string_view topic, const PublisherOptions& options) : publisher(topic, options), id(publisher.id()) {}

  /// Calls `work(publisher)`. It is called with the GIL, and keeps that if `quick` and nobody is in the way.
  void in_turn(bool quick, const auto& work) {
    if (quick && mutex.try_lock()) {
      const os::Lock lock(mutex, std::adopt_lock);
      return work(publisher);
    }
    ++turns_waited;
    const WithoutGil released;
    const os::Lock lock(mutex);
    work(publisher);
  }

  os::Mutex mutex;                 ///< Its holder never waits for the GIL.
  std::uint64_t turns_waited = 0;  ///< Guarded by the GIL.
  Publisher publisher REEL_GUARDED_BY(mutex);
  std::uint64_t id;
  os::ForkGuard fork;
};
using Publishing = Handle<Shared>;

/// A loan, which keeps its publisher. The Python loan and each view hold a share.
struct Slot {
  Slot(std::shared_ptr<Shared> lender, std::size_t size) : shared(std::move(lender)) {
    shared->in_turn(true, [&](Publisher& publisher) { loan = std::make_unique<Loan>(publisher.loan(size)); });
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() {
    // In a forked child the slot is the parent's, and the mutex may be held for good.
    if (shared->fork.inherited()) std::ignore = loan.release();
    if (loan) shared->in_turn(true, [this](Publisher& /*lender*/) { loan.reset(); });
  }

  std::shared_ptr<Shared> shared;
  std::unique_ptr<Loan> loan;
};

struct Lent {
  [[nodiscard]] Loan& loan() const {
    if (!slot) throw Error(Errc::invalid_argument, "this loan has ended; take a new one for each message");
    slot->shared->fork.check("loan");
    return *slot->loan;
  }

  void commit(std::optional<std::size_t> size) {
    Loan& open = loan();
    if (slot.use_count() > 1) {
      throw py::buffer_error(
          "a view of this loan still exists, and could change the message after it is published; `del` "
          "every array and memoryview made from `data`, then commit");
    }
    // Taken first, so that no other thread makes a view while this one waits for its turn.
    std::shared_ptr<Slot> taken = std::move(slot);
    try {
      taken->shared->in_turn(true, [&](Publisher& /*lender*/) { open.commit(size.value_or(open.data().size())); });
    } catch (const Error&) {
      slot = std::move(taken);
      throw;
    }
  }

  std::shared_ptr<Slot> slot;
};

void publish(const Publishing& self, py::handle object) {
  Payload payload(object);
  const std::shared_ptr<Shared> shared = self.share();
  if (payload.is_strided()) const Slot fits(shared, payload.size());
  const ByteView bytes = payload.bytes();
  shared->in_turn(bytes.size() <= small_bytes, [&](Publisher& publisher) { publisher.publish(bytes); });
}

/// A Publisher is for one thread at a time, also while it sleeps. So once another thread has had to wait for this one,
/// it only looks under the mutex, and sleeps outside.
template <class Attempt>
bool wait(const Publishing& self, std::optional<double> timeout, const std::stop_source& stop, Attempt attempt) {
  using namespace std::chrono_literals;
  const os::Time deadline = os::deadline_after(to_duration(timeout));
  for (const std::uint64_t turns_before = self.share()->turns_waited;;) {
    const bool alone = self.share()->turns_waited == turns_before;
    const bool met = self.use([&](Shared& shared, WithoutGil& /*released*/) {
      if (!alone) std::this_thread::sleep_for(1ms);
      const os::Lock lock(shared.mutex);
      return attempt(shared.publisher, std::min<os::Duration>(deadline - os::Clock::now(), alone ? 10ms : 0ms));
    });
    if (met || os::Clock::now() >= deadline || stop.stop_requested()) return met;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
}

}  // namespace

void bind_publisher(py::module_& module) {
  py::class_<Lent>(module, "Loan",
                   "A slot of shared memory to fill in place. A `with` block commits it, unless the block raises.")
      .def_property_readonly(
          "data", [](const Lent& self) { return view_of(self.slot, self.loan().data(), true); },
          "A writable view of the slot, aligned to 64. It holds whatever the slot held before.")
      .def("commit", &Lent::commit, py::arg("size") = py::none(),
           "Publishes the slot, or its first `size` bytes.\n\n"
           "Raises BufferError, and stays open, while any view of it exists: that could change a published message.")
      .def(
          "abandon", [](Lent& self) { self.slot.reset(); }, "Publishes nothing. The slot goes back with its last view.")
      .def("__copy__", [](const py::object& self) { return self; })
      .def("__enter__", [](const py::object& self) { return self; })
      .def("__exit__", [](Lent& self, py::handle error_type, const py::args& /*rest*/) {
        Lent ending{std::move(self.slot)};  // Abandoned here, unless the commit succeeds.
        if (ending.slot && error_type.is_none()) ending.commit(std::nullopt);
      });

  py::class_<Publishing>(module, "Publisher")
      .def(py::init([](std::string_view topic, std::string type, std::size_t message_bytes_max, bool latched) {
        return Publishing::make("publisher", topic, PublisherOptions{std::move(type), message_bytes_max, latched});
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
      .def("id", [](const Publishing& self) { return self.share()->id; })
      .def("close", &Publishing::close);
}

}  // namespace reel::python

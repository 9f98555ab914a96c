#include "reel/publisher.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "os/copy.hpp"
#include "os/error.hpp"
#include "os/random.hpp"
#include "shm/publish/outlet.hpp"

namespace reel {
namespace {

shm::TopicIdentity identify(std::string_view channel, const PublisherOptions& options) {
  const auto [topic, suffix] = shm::split_channel(channel);
  if (!suffix.empty() && !options.type.empty() && suffix != options.type) {
    throw Error(Errc::invalid_argument, fmt::format("the topic '{}' ends in a type other than '{}'; give the type once",
                                                    os::printable(channel), os::printable(options.type)));
  }
  const std::string_view type = suffix.empty() ? options.type : suffix;
  shm::check_name("topic", topic);
  if (!type.empty()) shm::check_name("type", type);
  shm::check_message_size(options.message_bytes_max);
  return {.publisher = os::random_id(),
          .message_bytes_max = options.message_bytes_max,
          .latched = options.latched ? 1U : 0U,
          .topic = shm::Name(topic),
          .type = shm::Name(type)};
}

}  // namespace

struct Publisher::Impl {
  explicit Impl(const shm::TopicIdentity& identity)
      : id(identity.publisher),
        current(std::make_unique<shm::Outlet>(shm::Folder::from_environment(), identity, nullptr)) {}
  ~Impl() { current->leave_word(); }

  shm::Outlet& outlet() {
    if (auto successor = current->maintain()) earlier.push_back(std::exchange(current, std::move(successor)));
    while (!earlier.empty() && !earlier.front()->has_loans()) earlier.erase(earlier.begin());
    return *current;
  }

  /// Waits a tick at a time, because a consumer's death and the deletion of the files wake nobody.
  template <class Attempt>
  bool wait(os::Duration timeout, Attempt attempt) {
    if (attempt(outlet(), os::Time())) return true;
    const os::Time deadline = os::deadline_after(timeout);
    for (os::Time now = os::Clock::now(); now < deadline; now = os::Clock::now()) {
      if (attempt(outlet(), std::min(deadline, now + os::tick))) return true;
    }
    return false;
  }

  std::uint64_t id;
  std::unique_ptr<shm::Outlet> current;
  std::vector<std::unique_ptr<shm::Outlet>> earlier;  ///< Replaced, but open loans still point into them.
};

Publisher::Publisher(std::string_view topic, const PublisherOptions& options)
    : impl_(std::make_unique<Impl>(identify(topic, options))) {}
Publisher::Publisher(Publisher&& other) noexcept = default;
Publisher& Publisher::operator=(Publisher&& other) noexcept = default;
Publisher::~Publisher() = default;

void Publisher::publish(ByteView payload) {
  Loan slot = loan(payload.size());
  os::copy(payload, slot.data().data());
  slot.commit();
}

Loan Publisher::loan(std::size_t size) {
  shm::Outlet& outlet = impl_->outlet();
  const std::uint32_t slot = outlet.loan(size);
  return {outlet, slot, {outlet.payload(slot), size}};
}

bool Publisher::wait_for_room(std::chrono::nanoseconds timeout) {
  return impl_->wait(timeout, [](shm::Outlet& outlet, os::Time until) { return outlet.await_room(until); });
}

bool Publisher::wait_for_subscribers(std::size_t count, std::chrono::nanoseconds timeout) {
  if (count > shm::consumers_max) {
    throw Error(Errc::invalid_argument,
                fmt::format("a topic has at most {} subscribers; wait for fewer", shm::consumers_max));
  }
  return impl_->wait(timeout,
                     [count](shm::Outlet& outlet, os::Time until) { return outlet.await_consumers(count, until); });
}

std::uint64_t Publisher::id() const noexcept { return impl_->id; }

Loan::Loan(shm::Outlet& outlet, std::uint32_t slot, std::span<std::byte> data) noexcept
    : outlet_(&outlet), slot_(slot), data_(data) {}

Loan::Loan(Loan&& other) noexcept
    : outlet_(std::exchange(other.outlet_, nullptr)), slot_(other.slot_), data_(std::exchange(other.data_, {})) {}

Loan& Loan::operator=(Loan&& other) noexcept {
  Loan taken(std::move(other));
  std::swap(outlet_, taken.outlet_);
  std::swap(slot_, taken.slot_);
  std::swap(data_, taken.data_);
  return *this;
}

Loan::~Loan() {
  if (outlet_ != nullptr) outlet_->abandon(slot_);
}

std::span<std::byte> Loan::data() const noexcept { return data_; }

void Loan::commit() { commit(data_.size()); }

void Loan::commit(std::size_t size) {
  if (outlet_ == nullptr) throw Error(Errc::invalid_argument, "this loan has ended; take a new one for each message");
  if (size > data_.size()) {
    throw Error(Errc::too_large,
                fmt::format("cannot commit {} bytes of a loan of {}; borrow the full size", size, data_.size()));
  }
  outlet_->commit(slot_, size);
  outlet_ = nullptr;
  data_ = {};
}

}  // namespace reel

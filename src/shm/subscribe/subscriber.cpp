#include "reel/subscriber.hpp"

#include <utility>

#include "shm/subscribe/inbox.hpp"

namespace reel {

struct Subscriber::Impl : shm::Inbox {
  using Inbox::Inbox;
};

Subscriber::Subscriber(const std::vector<std::string>& patterns, const SubscriberOptions& options)
    : impl_(std::make_unique<Impl>(shm::Interest::of(patterns, options), options)) {}
Subscriber::Subscriber(Subscriber&& other) noexcept = default;
Subscriber& Subscriber::operator=(Subscriber&& other) noexcept = default;
Subscriber::~Subscriber() = default;

std::optional<Message> Subscriber::receive(std::chrono::nanoseconds timeout) { return impl_->receive(timeout); }

std::uint64_t Subscriber::lost() const noexcept { return impl_->lost(); }

Message::Message(std::shared_ptr<shm::Inlet> inlet, std::uint32_t slot, ByteView data, std::uint64_t sequence,
                 std::chrono::steady_clock::time_point publish_time) noexcept
    : inlet_(std::move(inlet)), slot_(slot), data_(data), sequence_(sequence), publish_time_(publish_time) {}

Message::Message(Message&& other) noexcept = default;

Message& Message::operator=(Message&& other) noexcept {
  Message taken(std::move(other));
  std::swap(inlet_, taken.inlet_);
  std::swap(slot_, taken.slot_);
  data_ = taken.data_;
  sequence_ = taken.sequence_;
  publish_time_ = taken.publish_time_;
  return *this;
}

Message::~Message() {
  if (inlet_) inlet_->give_back(slot_);
}

ByteView Message::data() const noexcept { return data_; }
std::string_view Message::topic() const noexcept { return inlet_->file().topic(); }
std::string_view Message::type() const noexcept { return inlet_->file().type(); }
std::uint64_t Message::publisher() const noexcept { return inlet_->file().publisher(); }
bool Message::latched() const noexcept { return inlet_->file().latched(); }
std::uint64_t Message::sequence() const noexcept { return sequence_; }
std::chrono::steady_clock::time_point Message::publish_time() const noexcept { return publish_time_; }

}  // namespace reel

#include "rpc/peer.hpp"

#include <algorithm>
#include <tuple>

#include "os/copy.hpp"

namespace reel::rpc {

Peer::Peer(const shm::Folder& folder, const std::string& name, os::Fd fd, std::uint64_t message_bytes_max)
    : message_bytes_max_(message_bytes_max),
      segment_(std::move(fd)),
      header_(folder.map<ChannelHeader>(name, segment_, channel_magic)),
      requests_(header_->requests.data(), client_calls_max),
      replies_(header_->replies.data(), client_calls_max) {
  // Sequentially consistent: see Channel::check_server().
  Standing unseen = Standing::unseen;
  gone_ = dropped_ = !header_->standing.compare_exchange_strong(unseen, Standing::accepted);
  check_client();
}

bool Peer::has_work() const noexcept {
  // Relaxed: only a hint, which cancellations_changed() follows up.
  return !dropped_ &&
         (requests_.get(received_) || header_->cancel_epoch.load(std::memory_order_relaxed) != cancel_epoch_);
}

std::optional<Peer::Arrival> Peer::receive() {
  const std::optional<std::uint32_t> index = dropped_ ? std::nullopt : requests_.get(received_);
  if (!index) return std::nullopt;
  ++received_;
  // Pairs with answer(). The client orders that reply before this request too, but ThreadSanitizer cannot see it.
  std::ignore = answered_.load(std::memory_order_acquire);
  std::byte* memory = *index < client_calls_max
                          ? segment_.find(slot_offset(*index, message_bytes_max_), slot_bytes(message_bytes_max_))
                          : nullptr;
  if (auto* slot = reinterpret_cast<SlotHeader*>(memory)) {
    const Arrival arrival{*index, slot, shm::copy_once(slot->request)};
    if (arrival.fields.size <= message_bytes_max_) return arrival;
  }
  gone_ = dropped_ = true;
  header_->standing.store(Standing::dropped);
  return std::nullopt;
}

bool Peer::cancellations_changed() noexcept {
  const std::uint32_t epoch = header_->cancel_epoch.load(std::memory_order_acquire);  // Pairs with Channel::cancel().
  return std::exchange(cancel_epoch_, epoch) != epoch;
}

void Peer::answer(const Arrival& call, Outcome outcome, ByteView payload, std::string_view type) noexcept {
  const bool too_large = outcome == Outcome::reply && payload.size() > message_bytes_max_;
  // Relaxed: a client that is seen to have cancelled reads no answer, and one that is missed frees the slot itself.
  const bool unread = call.fields.one_way != 0 || call.slot->cancelled.load(std::memory_order_relaxed) != 0;
  const bool has_payload = !too_large && (outcome == Outcome::reply || outcome == Outcome::remote_error);
  if (call.slot->upkeep == Upkeep::may_free && (unread || !has_payload)) {
    os::discard(segment_.fd(), payload_offset(call.index, message_bytes_max_), payload_room(message_bytes_max_));
    call.slot->upkeep = Upkeep::freed;
  }
  if (too_large) {
    call.slot->reply = {.outcome = Outcome::too_large, .size = payload.size()};
  } else if (unread || !has_payload) {
    call.slot->reply = {.outcome = outcome};
  } else {
    const ByteView head = std::as_bytes(std::span(type.substr(0, shm::name_bytes_max)));
    const ByteView body =
        payload.first(std::min<std::size_t>(payload.size(), payload_room(message_bytes_max_) - head.size()));
    os::copy(body, os::copy(head, payload_of(call.slot)));
    call.slot->reply = {outcome, static_cast<std::uint32_t>(head.size()), head.size() + body.size()};
  }
  // Acquire and release pair with each other: a thread that reuses a cell comes after the request that proved it free.
  replies_.put(answered_.fetch_add(1, std::memory_order_acq_rel), call.index);
  header_->bell.ring();
}

}  // namespace reel::rpc

#include "shm/subscribe/inlet.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"

namespace reel::shm {
namespace {

constexpr std::uint32_t no_slot = std::numeric_limits<std::uint32_t>::max();

/// A queue stops short of the memory that is kept for others, so more may be free than it needs.
Error cannot_grow(const Folder& folder, const TopicFile& file, std::uint32_t depth, std::uint64_t free) {
  return {Errc::no_space,
          fmt::format("the queue of '{}' could not grow to {}, because {} has only {} free, part of which is kept "
                      "for other programs; enlarge shared memory (in Docker, --shm-size)",
                      os::printable(file.topic()), os::format_size(depth * slot_bytes(file.message_bytes_max())),
                      folder.path().string(), os::format_size(free))};
}

Trouble short_of_memory(const Folder& folder, const TopicFile& file, const Grant& grant) {
  const std::uint64_t needed = grant.wanted_depth * slot_bytes(file.message_bytes_max());
  const std::string topic = os::printable(file.topic());
  const std::uint64_t free = grant.free_kib * os::kib;
  if (grant.depth == 0) return {folder.too_little(fmt::format("the queue of '{}'", topic), needed, free)};
  return {Error(Errc::no_space,
                fmt::format("the queue of '{}' holds {} messages instead of {} ({}), because {} has only {} free "
                            "for all queues; enlarge shared memory (in Docker, --shm-size)",
                            topic, grant.depth, grant.wanted_depth, os::format_size(needed), folder.path().string(),
                            os::format_size(free))),
          true};
}

}  // namespace

Inlet::Inlet(TopicFile file, std::shared_ptr<const Registration> registration, Delivery delivery,
             std::optional<std::uint64_t> resume_at)
    : file_(std::move(file)),
      registration_(std::move(registration)),
      lane_(file_.header().lanes[registration_->index()]),
      queued_(delivery == Delivery::queued),
      resumed_(resume_at.has_value()),
      last_time_ns_(file_.created_ns()),
      expected_(resume_at) {
  check_publisher(true);
}

bool Inlet::poll() {
  if (!broken_ && !grant_) poll_unattached();
  if (!broken_ && grant_) queued_ ? poll_queue() : poll_mailbox();
  return next_ || trouble_ || owes_unknown_loss_ || owes_loss();
}

void Inlet::poll_unattached() {
  if (next_ && queued_) return;
  // Pairs with Outlet::commit(). Read before the lane: if there is none then, none of these messages was sent to us.
  const std::uint64_t done = file_.header().done.load(std::memory_order_acquire);
  const bool granted = has_lane();
  const bool accountable = resumed_ && queued_;
  if (file_.latched() && !end_ && !accountable) copy_latched();
  if (broken_ || (next_ && queued_)) return;
  if (granted) {
    attach();
  } else if (accountable) {
    missing_until_ = std::min(done, end_.value_or(done));
  }
}

std::uint64_t Inlet::earliest_sequence() const noexcept {
  // Pairs with Outlet::commit(), and is read before the lane, as in poll_unattached().
  const std::uint64_t done = file_.header().done.load(std::memory_order_acquire);
  const std::uint64_t first = has_lane() ? lane_.grant.first_sequence : done;
  return file_.latched() && !end_ && first > 0 ? first - 1 : first;
}

bool Inlet::has_lane() const noexcept {
  return lane_.owner.load(std::memory_order_acquire) == registration_->id();  // Pairs with OutLane's constructor.
}

void Inlet::attach() {
  const Grant grant = grant_.emplace(lane_.grant);
  if (!resumed_) expected_ = std::min(grant.owed_from, grant.first_sequence);
  if (queued_) missing_until_ = grant.first_sequence;
  if (grant.depth > 0) {
    std::byte* memory =
        grant.depth <= queue_depth_max ? file_.find(grant.cells_block, LaneCells::bytes(grant.depth)) : nullptr;
    if (memory == nullptr) return fail("a queue lies outside the file");
    cells_ = LaneCells(memory, grant.depth);
    // Relaxed: the first shelf comes before any lane.
    needs_pins_ = registration_->tally() != nullptr && file_.header().newest_shelf.load(std::memory_order_relaxed) != 0;
  }
  if (grant.depth < grant.wanted_depth) trouble_ = short_of_memory(registration_->domain().folder(), file_, grant);
}

// An idle publisher runs no code that could send its latched message, so the consumer copies it, as from a seqlock.
void Inlet::copy_latched() {
  const std::atomic<std::uint64_t>& shared = file_.header().newest;
  // With the fence below, pairs with Outlet::latch().
  const std::uint64_t newest = shared.load(std::memory_order_acquire);
  if (newest == latched_seen_) return;
  std::optional<Next> slot = read_slot(static_cast<std::uint32_t>(newest));
  if (slot) slot->copy.assign(slot->payload.begin(), slot->payload.end());
  std::atomic_thread_fence(std::memory_order_acquire);
  if (shared.load(std::memory_order_relaxed) != newest) return;  // A later poll finds the newer message.
  if (!slot) return fail("its latched message lies outside the file");

  latched_seen_ = newest;
  const std::uint64_t sequence = slot->header.sequence;
  if (sequence < expected_.value_or(0) || (has_lane() && sequence >= lane_.grant.first_sequence)) return;
  expected_ = sequence;
  slot->header.index = no_slot;
  next_ = std::move(slot);
}

void Inlet::poll_queue() {
  if (next_ || (end_ && *expected_ >= *end_)) return;
  const auto pop = [this] {
    while (!next_ && !broken_) {
      const auto block = grant_->depth > 0 ? cells_.out.get(taken_) : std::nullopt;
      if (!block) return false;
      accept(*block);
    }
    return true;
  };
  if (pop()) return;
  // Pairs with OutLane::send(). Whatever was sent before that drop, or before the death, is in the ring by now.
  std::uint64_t settled =
      died_mid_message_ ? *end_ : lane_.dropped_until.load(std::memory_order_acquire) & ~starved_bit;
  if (yielded_until_ > *expected_) {
    const std::uint64_t done = file_.header().done.load(std::memory_order_acquire);  // Pairs with Outlet::commit().
    settled = std::max(settled, std::min({yielded_until_, done, end_.value_or(done)}));
  }
  if (settled > *expected_ && !pop()) missing_until_ = std::max(missing_until_, settled);
}

void Inlet::poll_mailbox() {
  if (grant_->depth == 0 || cells_.mailbox.empty()) return;
  skip();
  // Pairs with give_back(), so that the publisher sees those slots come back before it sees the mailbox empty.
  if (taken_ - given_back_.load(std::memory_order_acquire) < latest_borrows_max) {
    told_of_borrow_limit_ = false;
    accept(cells_.mailbox.take());
  } else if (!std::exchange(told_of_borrow_limit_, true)) {
    trouble_ = {
        Error(Errc::limit_exceeded, fmt::format("this subscriber holds {} messages of '{}', the most that `latest` "
                                                "allows; destroy or copy one before receiving another",
                                                latest_borrows_max, os::printable(file_.topic())))};
  }
}

std::optional<Inlet::Next> Inlet::read_slot(std::uint32_t block) {
  const std::byte* slot = file_.find(block, slot_bytes(file_.message_bytes_max()));
  if (slot == nullptr) return std::nullopt;
  __builtin_prefetch(slot + sizeof(SlotHeader));  // Lets the payload's cache miss overlap the header's.
  Next next{copy_once(*reinterpret_cast<const SlotHeader*>(slot))};
  if (next.header.size > file_.message_bytes_max()) return std::nullopt;
  next.payload = {slot + sizeof(SlotHeader), next.header.size};
  return next;
}

void Inlet::accept(std::uint32_t block) {
  ++taken_;
  const std::optional<std::uint32_t> slot = needs_pins_ ? file_.slot_at(block) : std::nullopt;
  if (needs_pins_ && !slot) return fail("a message lies outside the file");
  if (slot && !pin(*slot)) return;
  next_ = read_slot(block);
  if (slot) {
    file_.slots()[*slot].state->unpin();  // It may wait here for long, and so may one of every other publisher.
    if (next_) next_->header.index = *slot;
  }
  if (!next_ || next_->header.sequence < *expected_)
    return fail("a message lies outside the file or is out of sequence");
  if (queued_) missing_until_ = next_->header.sequence;
}

bool Inlet::pin(std::uint32_t slot) noexcept {
  if (file_.slots()[slot].state->pin()) return true;
  // Its number went with it. Relaxed: the ring has ordered the store that counted it as begun.
  yielded_until_ = file_.header().begun.load(std::memory_order_relaxed);
  send_back(slot);
  return false;
}

void Inlet::fail(std::string_view how) {
  trouble_ = {registration_->domain().folder().damaged(file_.name(), how)};
  next_.reset();
  broken_ = true;
  owes_unknown_loss_ = queued_;
  missing_until_ = 0;
  end_ = 0;
}

Event Inlet::take() {
  if (trouble_) return *std::exchange(trouble_, std::nullopt);
  if (std::exchange(owes_unknown_loss_, false)) return loss(cause::damaged, 0);
  if (missing_until_ > *expected_) return take_loss();

  const SlotHeader header = next_->header;
  if (needs_pins_ && header.index != no_slot && !pin(header.index)) {
    next_.reset();
    missing_until_ = header.sequence + 1;
    return take_loss();
  }
  last_time_ns_ = header.publish_ns;
  std::shared_ptr<Inlet> owner = shared_from_this();
  ByteView payload = next_->payload;
  if (header.index == no_slot) {
    const auto both = std::make_shared<std::pair<std::shared_ptr<Inlet>, Bytes>>(owner, std::move(next_->copy));
    owner = std::shared_ptr<Inlet>(both, this);
    payload = both->second;
  }
  next_.reset();
  expected_ = header.sequence + 1;
  return Message(std::move(owner), header.index, payload, header.sequence, os::Time(os::Duration(header.publish_ns)));
}

Event Inlet::take_loss() {
  const auto until = [this](const char* cause, std::uint64_t end) {
    Loss lost = loss(cause, std::min(end, missing_until_) - *expected_);
    *expected_ += lost.count;
    return lost;
  };
  if (!grant_) return until(cause::files_deleted, missing_until_);
  if (*expected_ < grant_->first_sequence) return until(cause::files_deleted, grant_->first_sequence);
  if (*expected_ < yielded_until_)
    return Yielded{until(cause::no_memory, yielded_until_), os::Time(os::Duration(last_time_ns_))};
  // Relaxed: the acquire that revealed the gap has already ordered it.
  const std::uint64_t dropped = lane_.dropped_until.load(std::memory_order_relaxed);
  if (*expected_ >= (dropped & ~starved_bit)) return until(cause::publisher_died, missing_until_);
  if ((dropped & starved_bit) == 0) return until(cause::queue_overflow, dropped);
  if (grant_->depth > 0 && !std::exchange(told_of_starving_, true)) {
    const std::uint64_t free = os::free_space(file_.segment().fd());
    trouble_ = {cannot_grow(registration_->domain().folder(), file_, grant_->depth, free)};
  }
  return until(cause::no_memory, dropped & ~starved_bit);
}

Loss Inlet::loss(const char* cause, std::uint64_t count) const {
  return {.topic = file_.topic(),
          .type = file_.type(),
          .cause = cause,
          .publisher = file_.publisher(),
          .first_sequence = expected_.value_or(0),
          .count = count};
}

void Inlet::skip() noexcept {
  if (!next_) return;
  give_back(next_->header.index);
  next_.reset();
}

void Inlet::check_publisher(bool also_death) noexcept {
  if (end_ || (also_death ? file_.lives() : file_.ending() == Ending::none)) return;
  end_ = file_.header().begun.load(std::memory_order_relaxed);  // Ordered by learning of the end.
  died_mid_message_ = mid_message();
}

bool Inlet::finished() const noexcept {
  // A `latest` consumer at its limit of borrows has yet to take the last message.
  return end_ && (broken_ || queued_ || !grant_ || grant_->depth == 0 || cells_.mailbox.empty());
}

bool Inlet::mid_message() const noexcept {
  // Relaxed: only a hint while the publisher lives, and ordered by learning of its death after that.
  return file_.header().begun.load(std::memory_order_relaxed) != file_.header().done.load(std::memory_order_relaxed);
}

void Inlet::cut_off() noexcept {
  check_publisher(mid_message());
  if (!end_) end_ = file_.header().done.load(std::memory_order_acquire);  // Pairs with Outlet::commit().
}

void Inlet::give_back(std::uint32_t slot) noexcept {
  if (slot == no_slot || registration_->inherited()) return;
  if (needs_pins_) file_.slots()[slot].state->unpin_as_read();
  send_back(slot);
}

void Inlet::send_back(std::uint32_t slot) noexcept {
  // Acquire and release pair with each other and with poll_mailbox(): a thread that reuses a cell comes after the
  // receipt that proved the cell free, whichever thread made it.
  cells_.back.put(given_back_.fetch_add(1, std::memory_order_acq_rel), slot);
  if (queued_) file_.header().room.ring();
}

}  // namespace reel::shm

#include "shm/publish/out_lane.hpp"

#include <algorithm>
#include <cassert>
#include <optional>

#include "shm/files/room.hpp"

namespace reel::shm {
namespace {

std::uint32_t wanted_depth(const Interest& interest, const Rule& rule, std::uint64_t message_bytes_max) {
  if (interest.delivery == Delivery::latest) return latest_depth;
  const std::uint64_t by_bytes = rule.queue_bytes / std::max<std::uint64_t>(message_bytes_max, 1);
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(std::min(rule.queue_messages, by_bytes), 1, queue_depth_max));
}

constexpr std::uint32_t few = 4;

/// How many more slots an elastic queue that has `slots` may take, out of `bytes`. Its first few may also come from the
/// memory that is kept free: queues that filled earlier must not leave a later one so
/// short that any delay costs a message.
std::uint64_t affordable(const SlotPool& pool, std::uint32_t slots, std::uint64_t bytes) {
  const std::uint64_t usual = pool.depth_within(bytes);
  if (slots + usual >= few) return usual;
  return std::max(usual, std::min<std::uint64_t>(few - slots, pool.depth_within(pool.free_bytes() / 3)));
}

}  // namespace

OutLane::OutLane(TopicFile& file, SlotPool& pool, const Domain& domain, std::uint32_t consumer, std::uint64_t id,
                 const Interest& interest, const Rule& rule, std::uint64_t sequence, std::uint64_t owed_from)
    : pool_(&pool),
      domain_(&domain),
      shared_(&file.header().lanes[consumer]),
      bell_(&domain.bell(consumer)),
      consumer_(consumer),
      id_(id),
      queued_(interest.delivery == Delivery::queued),
      elastic_(interest.elastic && queued_),
      yields_(elastic_ && Tally::exists(domain.folder(), id)),
      grant_{.first_sequence = sequence,
             .owed_from = owed_from,
             .wanted_depth = wanted_depth(interest, rule, file.message_bytes_max()),
             .free_kib = static_cast<std::uint32_t>(std::min<std::uint64_t>(pool.free_bytes() / os::kib, UINT32_MAX))} {
  std::uint32_t depth = grant_.wanted_depth;
  if (elastic_) {
    const auto depth_with = [&](std::uint64_t more_bytes) {
      const std::uint64_t share = (pool.spare_bytes() + more_bytes) / (rule.chosen ? 1 : 2);
      return static_cast<std::uint32_t>(
          std::min<std::uint64_t>(std::max<std::uint64_t>(pool.depth_within(share), few), grant_.wanted_depth));
    };
    depth = depth_with(0);
    // The depth is for good, so it counts on what the recorders would give up.
    if (depth < grant_.wanted_depth && !yields_) depth = depth_with(takeable_bytes(domain));
  }
  reserve(file, depth);
  const std::uint64_t bytes =
      LaneCells::bytes(depth) + (elastic_ ? 0 : Shelf::bytes(depth) + depth * pool.bytes_per_slot());
  // Programs that start together take each other's room, and a lane that gets none now stays without for good.
  for (int attempt = 0; attempt < 4 && grant_.depth == 0; ++attempt) {
    if (!make_room(domain, {.bytes = bytes, .patience = yields_ ? os::Duration() : os::tick})) break;
    reserve(file, depth);
  }
  // Relaxed: published by the store to `owner`.
  shared_->grant = grant_;
  shared_->dropped_until.store(0, std::memory_order_relaxed);
  shared_->drops.store(0, std::memory_order_relaxed);
  shared_->owner.store(id, std::memory_order_release);  // Pairs with Inlet::attach().
}

void OutLane::reserve(TopicFile& file, std::uint32_t depth) {
  const std::uint32_t slots = elastic_ ? 0 : depth;
  if (!pool_->promise(slots)) return;
  const std::optional<std::uint32_t> block = pool_->take_cells(depth);
  if (!block) return pool_->withdraw(slots);
  slots_ = slots;
  grant_.depth = depth;
  grant_.cells_block = *block;
  cells_ = LaneCells(file.find(*block, LaneCells::bytes(depth)), depth);
}

void OutLane::send(std::uint32_t slot, std::uint64_t sequence) noexcept {
  assert(slot < held_.size() && held_count_ <= slots_);
  if (has_room()) {
    yields_ ? pool_->hold_for_recorder(slot) : pool_->hold(slot);
    held_[slot] = true;
    ++held_count_;
    if (queued_) {
      cells_.out.put(sent_++, (*pool_)[slot].block);
    } else {
      if (cells_.mailbox.put((*pool_)[slot].block) && in_mailbox_ != slot) let_go(in_mailbox_);
      in_mailbox_ = slot;
    }
  } else {
    shared_->drops.store(++drops_, std::memory_order_relaxed);  // Only ever displayed.
    // Pairs with the acquire in Inlet: who sees this also sees every earlier message that did fit.
    const bool starved = (slots_ < grant_.depth && !refused_) || grant_.depth == 0;
    shared_->dropped_until.store((sequence + 1) | (starved ? starved_bit : 0), std::memory_order_release);
  }
  ring();
}

void OutLane::reclaim() noexcept {
  // Bounded by what is held, so that a scribbling consumer cannot keep us here.
  for (std::uint32_t left = held_count_; left > 0; --left) {
    const auto slot = cells_.back.get(reclaimed_);
    if (!slot) return;
    ++reclaimed_;
    let_go(*slot);
  }
}

void OutLane::let_go(std::uint32_t slot) noexcept {
  if (slot >= held_.size() || !held_[slot]) return;
  held_[slot] = false;
  --held_count_;
  yields_ ? pool_->release_for_recorder(slot) : pool_->release(slot);
  if (!elastic_) return;
  --slots_;
  if (!yields_) pool_->withdraw(1);
}

void OutLane::grow_now() {
  reclaim();
  if (!refused_ && slots_ < grant_.depth && (pool_->promise_loose() || (stock() && pool_->promise_loose()))) ++slots_;
}

bool OutLane::stock() {
  if (os::coarse_now() < grow_after_) return false;
  // Doubling keeps the steps few, and the cap keeps each far below a millisecond unless one slot is larger.
  const std::uint64_t cap = std::max<std::uint64_t>(os::mib / pool_->bytes_per_slot(), 1);
  const auto wanted =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(std::min(slots_, grant_.depth - slots_), 1, cap));
  const auto stock_affordable = [&] {
    const auto step = static_cast<std::uint32_t>(
        slots_ == 0 ? 1 : std::min<std::uint64_t>(wanted, affordable(*pool_, slots_, pool_->spare_bytes())));
    return step > 0 && pool_->stock(step);
  };
  if (stock_affordable()) return true;
  if (!yields_) {
    // A recorder's backlog gives way to the queue of any other subscriber.
    const std::uint64_t bytes = wanted * pool_->bytes_per_slot();
    const bool made =
        slots_ == 0 ? make_room(*domain_, {.bytes = bytes, .patience = {}}) : make_spare_room(*domain_, bytes);
    if (made && stock_affordable()) return true;
  }
  grow_after_ = os::coarse_now() + os::tick;
  return false;
}

bool OutLane::has_room() noexcept {
  if (held_count_ == slots_ && !elastic_) reclaim();
  return held_count_ < slots_;
}

bool OutLane::full() noexcept { return open_ && queued_ && !refused_ && !has_room() && held_count_ > 0; }

void OutLane::check_refusal(std::string_view file) noexcept {
  // Relaxed: the next tick looks again.
  const bool unopened = yields_ && shared_->opened_by.load(std::memory_order_relaxed) != reading_mark(id_);
  refused_ = unopened && (refused_ || Tally::refuses(domain_->folder(), id_, file));
}

void OutLane::dissolve() {
  shared_->owner.store(0, std::memory_order_relaxed);  // Its only reader that matters is gone.
  for (std::uint32_t slot = 0; held_count_ > 0; ++slot) let_go(slot);
  pool_->withdraw(slots_);
  if (grant_.depth > 0) pool_->return_cells(grant_.depth, grant_.cells_block);
}

}  // namespace reel::shm

#include "shm/publish/outlet.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#include <fmt/format.h>

#include "os/error.hpp"
#include "shm/files/room.hpp"

namespace reel::shm {
namespace {

std::uint32_t own_slots(const TopicIdentity& identity) { return loans_max + (identity.latched != 0 ? 1 : 0); }

void check_type_agrees(const Folder& folder, const std::string& topic, const std::string& type) {
  for (const std::string& name : folder.list(TopicFile::prefix_of(topic))) {
    if (folder.is_foreign_leftover(name)) continue;
    const auto other = TopicFile::open(folder, name);
    if (other && other->topic() == topic && other->type() != type && other->lives()) {
      throw Error(Errc::type_mismatch,
                  fmt::format("'{}' is already published with type '{}', not '{}'; use that type or another topic",
                              os::printable(topic), os::printable(other->type()), os::printable(type)));
    }
  }
}

}  // namespace

Outlet::Created Outlet::create(const Folder& folder, const TopicIdentity& identity) {
  const std::string topic = identity.topic.str();
  const std::string purpose = fmt::format("a publisher of '{}'", os::printable(topic));
  const std::uint64_t size = SlotPool::initial_bytes(identity.message_bytes_max, own_slots(identity));
  // It repeats if the folder is deleted at that very moment, or another program takes the room that was made.
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::shared_ptr<Domain> domain = Domain::join(folder);
    check_type_agrees(folder, topic, identity.type.str());
    const std::string name = TopicFile::new_name({topic, identity.type.view()});
    const bool had_room = make_room(*domain, {.bytes = size});
    os::LockFile lock;
    try {
      lock = folder.create(name, std::as_bytes(std::span(&identity, 1)), size, os::LockKind::exclusive, purpose);
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || !had_room || attempt >= 20) throw;
    }
    if (!lock) continue;
    if (auto file = TopicFile::open(folder, name)) return {std::move(domain), std::move(lock), std::move(*file)};
  }
  throw Error(Errc::system,
              fmt::format("cannot create a file in {}; check that nothing keeps deleting it", folder.path().string()));
}

Outlet::Outlet(const Folder& folder, const TopicIdentity& identity, Outlet* predecessor)
    : Outlet(create(folder, identity), identity, predecessor != nullptr ? predecessor->sequence_ : 0) {
  if (predecessor != nullptr) {
    // Before any lane is granted, because a consumer that has one no longer looks for the latched message.
    if (predecessor->latched_slot_) {
      const std::uint32_t slot = loan(0);
      std::memcpy(pool_[slot].header, predecessor->pool_[*predecessor->latched_slot_].header, pool_.bytes_per_slot());
      latch(slot);
      abandon(slot);
    }
    for (const OutLane& lane : predecessor->lanes_) owed_from_[lane.id()] = lane.owed_from();
    predecessor->end(Ending::moved);  // Before the queues are granted, which may need its memory.
  }
  // Pairs with the fence in Registration::announce(): we see the consumer, or its scan sees our file.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  follow_consumers();
  announce();
}

Outlet::Outlet(Created created, const TopicIdentity& identity, std::uint64_t sequence)
    : domain_(std::move(created.domain)),
      lock_(std::move(created.lock)),
      identity_(identity),
      file_(std::move(created.file)),
      pool_(file_, own_slots(identity)),
      considered_(consumers_max),
      sequence_(sequence),
      next_tick_(os::coarse_now() + os::tick) {
  // Relaxed: it is only ever a date.
  file_.header().created_ns.store(os::Clock::now().time_since_epoch().count(), std::memory_order_relaxed);
  // Relaxed: a reader that still sees 0 concludes that there is nothing for it yet, which is true.
  file_.header().begun.store(sequence, std::memory_order_relaxed);
  file_.header().done.store(sequence, std::memory_order_relaxed);
}

void Outlet::end(Ending ending) noexcept {
  if (!lock_) return;  // It has ended already, or belongs to the parent process.
  file_.header().ending.store(ending, std::memory_order_release);  // Pairs with TopicFile::ending().
  lock_ = {};
  TopicFile::reap(*domain_, file_.name());
  // A stopped consumer may keep the file for long. It should then cost only the messages that wait in it.
  for (OutLane& lane : lanes_) lane.reclaim();
  if (!lanes_.empty()) pool_.discard_free();
  announce();
}

void Outlet::announce() {
  domain_->header().publishers_epoch.fetch_add(1, std::memory_order_release);  // Pairs with Consumer's acquire.
  for (const OutLane& lane : lanes_) lane.ring();
}

void Outlet::follow_consumers() {
  // Pairs with Registration::announce(). Read first, so that a change during the scan causes another.
  const std::uint32_t epoch = domain_->header().consumers_epoch.load(std::memory_order_acquire);
  if (epoch == consumers_epoch_) return;
  // Leavers go first, so that newcomers get their memory.
  drop_dead_lanes();
  for (OutLane& lane : lanes_) {
    if (domain_->consumer_id(lane.consumer()) != lane.id()) lane.close();
  }
  for (std::uint32_t consumer = 0; consumer < consumers_max; ++consumer) {
    const std::uint64_t id = domain_->consumer_id(consumer);
    if (id == 0 || (id & closed_bit) != 0 || id == considered_[consumer]) continue;
    welcome(consumer, id);
    considered_[consumer] = id;
  }
  consumers_epoch_ = epoch;
}

void Outlet::drop_dead_lanes() {
  std::erase_if(lanes_, [&](OutLane& lane) {
    if (domain_->consumer_lives(lane.consumer(), lane.id())) return false;
    lane.dissolve();
    return true;
  });
}

void Outlet::welcome(std::uint32_t consumer, std::uint64_t id) {
  // The place may have changed hands since the lanes were checked, and a place has one lane.
  if (std::ranges::count(lanes_, consumer, &OutLane::consumer) > 0) drop_dead_lanes();
  const std::optional<Interest> interest = domain_->interest(consumer, id);
  const Rule* rule = interest ? interest->match({file_.topic(), file_.type()}) : nullptr;
  if (rule == nullptr || !interest->accepts_type(file_.type())) return;
  const std::uint64_t owed_from = owed_from_.contains(id) ? owed_from_[id] : sequence_;
  lanes_.emplace_back(file_, pool_, *domain_, consumer, id, *interest, *rule, sequence_, owed_from);
  lanes_fit_ = 0;
}

void Outlet::grow_lanes() {
  for (OutLane& lane : lanes_) lane.grow();
  if (lanes_fit_ == pool_.size()) return;
  for (OutLane& lane : lanes_) lane.fit_pool();
  lanes_fit_ = pool_.size();
}

std::uint32_t Outlet::loan(std::size_t size) {
  fork_.check("publisher");
  if (size > identity_.message_bytes_max) {
    throw Error(Errc::too_large, fmt::format("a message of {} bytes does not fit the {}-byte slots of '{}'; raise the "
                                             "publisher's message_bytes_max",
                                             size, identity_.message_bytes_max, os::printable(file_.topic())));
  }
  if (loans_ == loans_max) {
    throw Error(Errc::limit_exceeded, fmt::format("'{}' already has {} loans open; commit or destroy one first",
                                                  os::printable(file_.topic()), loans_max));
  }
  for (OutLane& lane : lanes_) lane.reclaim();
  ++loans_;
  return pool_.acquire();
}

void Outlet::commit(std::uint32_t slot, std::size_t size) {
  fork_.check("publisher");
  if (successor_ != nullptr) {
    Outlet* current = successor_;
    while (current->successor_ != nullptr) current = current->successor_;
    const std::uint32_t moved = current->loan(size);
    std::memcpy(current->payload(moved), payload(slot), size);
    current->commit(moved, size);
    return abandon(slot);
  }
  follow_consumers();
  grow_lanes();
  TopicHeader& header = file_.header();
  *pool_[slot].header = {
      .sequence = sequence_, .publish_ns = os::Clock::now().time_since_epoch().count(), .size = size, .index = slot};
  // Relaxed: it matters only after our death, and each lane's release store keeps it ahead of the fan-out.
  header.begun.store(sequence_ + 1, std::memory_order_relaxed);
  for (OutLane& lane : lanes_) {
    if (lane.open()) lane.send(slot, sequence_);
  }
  ++sequence_;
  if (identity_.latched != 0) latch(slot);
  header.done.store(sequence_, std::memory_order_release);  // Pairs with Inlet: every lane has had the message.
  abandon(slot);
}

void Outlet::latch(std::uint32_t slot) noexcept {
  pool_.hold(slot);
  // Both pair with Inlet::copy_latched(). The store publishes this slot. The fence keeps it ahead of any reuse of the
  // previous one, so that a reader who copies a half-rewritten slot finds `newest` changed.
  file_.header().newest.store(sequence_ << 32U | pool_[slot].block, std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_release);
  if (const auto previous = std::exchange(latched_slot_, slot)) pool_.release(*previous);
}

void Outlet::abandon(std::uint32_t slot) noexcept {
  assert(loans_ > 0);
  pool_.release(slot);
  --loans_;
}

bool Outlet::has_room() {
  grow_lanes();
  return std::ranges::none_of(lanes_, [](OutLane& lane) { return lane.full(); });
}

bool Outlet::await_room(os::Time deadline) {
  fork_.check("publisher");
  follow_consumers();
  if (has_room()) return true;
  os::Doorbell& room = file_.header().room;
  const std::uint32_t token = room.arm();
  if (!has_room()) room.sleep(token, deadline);
  room.disarm();
  return has_room();
}

bool Outlet::await_consumers(std::size_t count, os::Time deadline) {
  fork_.check("publisher");
  follow_consumers();
  drop_dead_lanes();
  if (static_cast<std::size_t>(std::ranges::count_if(lanes_, &OutLane::open)) >= count) return true;
  os::futex_wait(domain_->header().consumers_epoch, *consumers_epoch_, deadline);
  return false;
}

std::unique_ptr<Outlet> Outlet::maintain() {
  const os::Time now = os::coarse_now();
  if (now < next_tick_ || fork_.inherited()) return nullptr;
  drop_dead_lanes();
  for (OutLane& lane : lanes_) lane.check_refusal(file_.name());
  if (!domain_->deleted() && !os::is_unlinked(file_.segment().fd())) {
    next_tick_ = now + os::tick;
    return nullptr;
  }
  auto successor = std::make_unique<Outlet>(domain_->folder(), identity_, this);
  successor_ = successor.get();
  return successor;
}

void Outlet::leave_word() noexcept {
  if (!lock_ || lanes_.empty() || !os::is_unlinked(file_.segment().fd()) || domain_->deleted()) return;
  try {
    const Outlet successor(domain_->folder(), identity_, this);
  } catch (const std::exception&) {
    return;  // A destructor has nobody to tell.
  }
}

}  // namespace reel::shm

#include "shm/files/domain.hpp"

#include <map>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/random.hpp"
#include "os/wait/mutex.hpp"
#include "shm/files/room.hpp"
#include "shm/files/topic_file.hpp"

namespace reel::shm {
namespace {

constexpr const char* file_name = "domain";
constexpr std::uint64_t membership_byte = 0;
constexpr std::uint64_t consumer_byte(std::uint32_t consumer) { return 1 + std::uint64_t{consumer}; }

struct Memberships {
  os::ForkGuard fork;
  os::Mutex mutex;
  std::map<std::filesystem::path, std::weak_ptr<Domain>> by_folder REEL_GUARDED_BY(mutex);
  const Memberships* parents = nullptr;  ///< Abandoned, not destroyed: the fork may have caught them locked.
};

Memberships& memberships() {
  static std::atomic<Memberships*> instance{nullptr};
  // Acquire and release pair with each other, and publish the new object.
  Memberships* current = instance.load(std::memory_order_acquire);
  while (current == nullptr || current->fork.inherited()) {
    auto fresh = std::make_unique<Memberships>();
    fresh->parents = current;
    if (instance.compare_exchange_strong(current, fresh.get(), std::memory_order_acq_rel)) current = fresh.release();
  }
  return *current;
}

/// Null if the file was being made or removed just then.
std::shared_ptr<Domain> try_join(const Folder& folder) {
  if (folder.is_foreign_leftover(file_name)) folder.remove(file_name);
  os::LockFile lock = folder.open_lock(file_name);
  if (!lock) {
    const Preamble preamble{.magic = domain_magic};
    lock = folder.create(file_name, std::as_bytes(std::span(&preamble, 1)), sizeof(DomainHeader), os::LockKind::shared,
                         "a domain");
  } else if (lock.try_lock(membership_byte, os::LockKind::exclusive)) {
    // Everybody who used it is dead. Starting afresh also gets rid of a damaged file, or one of another version.
    if (!os::is_unlinked(lock.get())) folder.remove(file_name);
    return nullptr;
  }
  if (!lock || !lock.try_lock(membership_byte, os::LockKind::shared)) return nullptr;
  os::Fd fd = folder.open(file_name);
  // While the locked file keeps its name, the one just opened by that name is the same.
  if (!fd || os::is_unlinked(lock.get())) return nullptr;
  return std::make_shared<Domain>(folder, std::move(lock), std::move(fd));
}

}  // namespace

std::shared_ptr<Domain> Domain::join(const Folder& folder) {
  Memberships& known = memberships();
  const os::Lock guard(known.mutex);
  std::erase_if(known.by_folder, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Domain>& entry = known.by_folder[folder.path()];
  if (auto domain = entry.lock(); domain && !domain->deleted()) return domain;

  for (const os::Time deadline = os::Clock::now() + std::chrono::seconds(5); os::Clock::now() < deadline;) {
    if (auto domain = try_join(folder)) {
      domain->sweep();
      entry = domain;
      return domain;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  throw Error(Errc::in_use,
              fmt::format("cannot join {}: a process seems to be stopped while cleaning up there; resume or end that "
                          "process, or delete the folder",
                          folder.path().string()));
}

Domain::Domain(Folder folder, os::LockFile lock, os::Fd fd)
    : folder_(std::move(folder)),
      lock_(std::move(lock)),
      segment_(std::move(fd)),
      header_(folder_.map<DomainHeader>(file_name, segment_, domain_magic)) {}

Domain::~Domain() {
  if (!lock_) return;
  // Letting go first means that of two who leave together, at least one finds itself the last.
  lock_.unlock(membership_byte);
  if (deleted() || os::is_locked(lock_.get(), membership_byte)) return;
  sweep();
  try {
    if (!lock_.try_lock(membership_byte, os::LockKind::exclusive) || deleted()) return;
  } catch (const Error&) {
    return;  // The next user cleans up.
  }
  folder_.remove(file_name);
  lock_ = {};
  folder_.remove_if_empty();
}

std::uint64_t Domain::consumer_id(std::uint32_t consumer) const noexcept {
  return header_->consumer_ids[consumer].load(std::memory_order_acquire);  // Pairs with Registration::announce().
}

bool Domain::consumer_lives(std::uint32_t consumer, std::uint64_t id) const noexcept {
  return (consumer_id(consumer) & ~closed_bit) == id && os::is_locked(segment_.fd(), consumer_byte(consumer));
}

std::optional<Interest> Domain::interest(std::uint32_t consumer, std::uint64_t id) const {
  std::optional<Interest> found = Interest::read(segment_.fd(), interest_offset(consumer));
  // Pairs with the fence in Registration's constructor: a reader of a successor's record sees the id change.
  std::atomic_thread_fence(std::memory_order_acquire);
  return consumer_lives(consumer, id) ? found : std::nullopt;
}

bool Domain::has_consumers() const noexcept {
  for (std::uint32_t consumer = 0; consumer < consumers_max; ++consumer) {
    const std::uint64_t id = consumer_id(consumer) & ~closed_bit;
    if (id != 0 && consumer_lives(consumer, id)) return true;
  }
  return false;
}

void Domain::sweep() const noexcept {
  try {
    for (const std::string& name : folder_.list(TopicFile::prefix)) TopicFile::reap(*this, name);
    for (const std::string& name : folder_.list(Tally::prefix)) {
      if (!folder_.foreign_owner(name)) folder_.remove_if_abandoned(name);
    }
    // There is no telling whom a file that we may not open is waiting for, unless there is nobody.
    for (const std::string_view prefix : {TopicFile::prefix, Tally::prefix}) {
      if (has_consumers()) break;
      for (const std::string& name : folder_.foreign_leftovers(prefix)) {
        if (!has_consumers() && !deleted()) folder_.remove(name);
      }
    }
    for (const std::string& name : folder_.list(owned_prefix)) {
      // Another user's private file is theirs to sweep.
      const std::string maker = name.substr(0, name.find(dependant_mark));
      if (::access((folder_.path() / maker).c_str(), W_OK) != 0 && errno == EACCES) continue;
      if (!folder_.is_held(maker)) folder_.remove_if_abandoned(name);
    }
  } catch (const std::exception&) {
    return;  // Tidying is best effort, and the next user tries again.
  }
}

Registration::Registration(const Folder& folder, const Interest& interest, Yields yields) {
  const Bytes record = interest.encode();
  do {
    domain_ = Domain::join(folder);
    lock_ = folder.open_lock(file_name);
    id_ = os::random_id();
    make_room(*domain_, {.bytes = record.size() + sizeof(TallyHeader)});
    if (yields == Yields::yes) tally_ = Tally::create(folder, id_);
  } while (!lock_ || domain_->deleted() || (yields == Yields::yes && !tally_));

  while (!lock_.try_lock(consumer_byte(index_), os::LockKind::exclusive)) {
    if (++index_ == consumers_max) {
      throw Error(Errc::limit_exceeded,
                  fmt::format("{} has its limit of {} subscribers; let one subscriber take several "
                              "topics, or use another REEL_DOMAIN",
                              folder.path().string(), consumers_max));
    }
  }
  // A dead predecessor's id goes before its record is overwritten. Pairs with the fence in Domain::interest().
  domain_->header().consumer_ids[index_].store(0, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_release);
  if (!os::reserve(lock_.get(), interest_offset(index_), record.size())) {
    throw folder.too_little("a subscriber", record.size(), os::free_space(lock_.get()));
  }
  os::write_at(lock_.get(), record, interest_offset(index_));
  announce(id_);
}

Registration::~Registration() {
  if (inherited()) return;
  announce(0);
  lock_ = {};
  tally_.reset();
  domain_->sweep();  // Publishers that have exited may have left their files for us.
}

void Registration::close() const noexcept {
  if (!inherited()) announce(id_ | closed_bit);
}

void Registration::announce(std::uint64_t id) const noexcept {
  DomainHeader& header = domain_->header();
  // Pairs with Domain::consumer_id(): publishes the record, or the end of our last use of the publishers' slots.
  header.consumer_ids[index_].store(id, std::memory_order_release);
  // Pairs with a publisher's acquire before each commit.
  header.consumers_epoch.fetch_add(1, std::memory_order_release);
  // Pairs with the fence in Outlet's announcement: it sees this consumer, or this consumer's scan sees its file.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  os::futex_wake(header.consumers_epoch);
}

}  // namespace reel::shm

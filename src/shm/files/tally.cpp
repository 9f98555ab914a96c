#include "shm/files/tally.hpp"

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "os/hash.hpp"

namespace reel::shm {
namespace {

std::string name_of(std::uint64_t id) { return fmt::format("{}{:016x}", Tally::prefix, id); }

}  // namespace

Tally::Tally(const Folder& folder, std::uint64_t id, os::Fd fd, os::LockFile lock)
    : path_(folder.path() / name_of(id)),
      lock_(std::move(lock)),
      segment_(std::move(fd)),
      header_(folder.map<TallyHeader>(name_of(id), segment_, tally_magic)) {}

Tally::~Tally() {
  if (lock_) ::unlink(path_.c_str());
}

std::unique_ptr<Tally> Tally::create(const Folder& folder, std::uint64_t id) {
  const Preamble preamble{.magic = tally_magic};
  os::LockFile lock = folder.create(name_of(id), std::as_bytes(std::span(&preamble, 1)), sizeof(TallyHeader),
                                    os::LockKind::exclusive, "a recorder");
  return lock ? open(folder, id, std::move(lock)) : nullptr;
}

std::unique_ptr<Tally> Tally::open(const Folder& folder, std::uint64_t id, os::LockFile lock) {
  os::Fd fd = folder.open(name_of(id));
  return fd ? std::make_unique<Tally>(folder, id, std::move(fd), std::move(lock)) : nullptr;
}

bool Tally::exists(const Folder& folder, std::uint64_t id) {
  return ::access((folder.path() / name_of(id)).c_str(), F_OK) == 0;
}

// Relaxed, here and in refuses(): a hash publishes nothing else, and is looked for again.
void Tally::refuse(std::string_view file) const noexcept {
  const std::uint64_t place = header_->refusals.fetch_add(1, std::memory_order_relaxed) % header_->refused.size();
  header_->refused[place].store(os::name_hash(file), std::memory_order_relaxed);
}

bool Tally::refuses(const Folder& folder, std::uint64_t id, std::string_view file) noexcept {
  try {
    const std::unique_ptr<Tally> tally = open(folder, id);
    const auto load = [](const std::atomic<std::uint64_t>& hash) { return hash.load(std::memory_order_relaxed); };
    return tally && std::ranges::count(tally->header_->refused, os::name_hash(file), load) > 0;
  } catch (const std::exception&) {
    return false;  // Waiting for it loses nothing.
  }
}

// Two who name a topic at once each get an entry for it, which does no harm.
TallyEntry& Tally::entry_for(const Count& count) const noexcept {
  using Use = TallyEntry::Use;
  for (TallyEntry& entry : std::span(header_->entries).subspan(1)) {
    Use use = Use::free;
    // Acquire pairs with the release below, which publishes the names.
    if (entry.use.compare_exchange_strong(use, Use::claimed, std::memory_order_acquire)) {
      entry.topic = Name(count.topic);
      entry.type = Name(count.type);
      entry.use.store(Use::named, std::memory_order_release);
      return entry;
    }
    if (use == Use::named && entry.topic.view() == count.topic && entry.type.view() == count.type) return entry;
  }
  return header_->entries.front();
}

void Tally::add(const Count& count) const noexcept {
  TallyEntry& entry = entry_for(count);
  // Relaxed: published with the count. A race can only make the date a little late.
  if (entry.messages.load(std::memory_order_relaxed) == 0)
    entry.since_ns.store(count.since_ns, std::memory_order_relaxed);
  entry.messages.fetch_add(count.messages, std::memory_order_release);  // Pairs with collect().
}

std::vector<Tally::Count> Tally::collect() const {
  std::vector<Count> counts;
  for (TallyEntry& entry : header_->entries) {
    const std::uint64_t messages = entry.messages.exchange(0, std::memory_order_acquire);  // Pairs with add().
    if (messages == 0) continue;
    counts.push_back({copy_once(entry.topic).str(), copy_once(entry.type).str(), messages,
                      entry.since_ns.load(std::memory_order_relaxed)});
  }
  return counts;
}

}  // namespace reel::shm

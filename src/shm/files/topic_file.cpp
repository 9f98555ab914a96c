#include "shm/files/topic_file.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>

#include <fmt/format.h>

#include "os/hash.hpp"
#include "os/random.hpp"

namespace reel::shm {

std::string TopicFile::prefix_of(std::string_view topic) {
  return fmt::format("{}{:016x}-", prefix, os::name_hash(topic));
}

std::string TopicFile::new_name(TopicName channel) {
  std::string name = fmt::format("{}{:016x}", prefix_of(channel.topic), os::random_id());
  std::string spelt = name + '-';
  for (const char c : fmt::format("{}#{}", channel.topic, channel.type)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte < 0x80 && (std::isalnum(byte) != 0 || c == '_' || c == '.');
    spelt += plain ? std::string(1, c) : fmt::format("%{:02x}", byte);
  }
  return spelt.size() <= NAME_MAX ? spelt : name;
}

std::optional<std::string> TopicFile::channel_in(std::string_view name) {
  const std::string_view spelt = name.substr(name.rfind('-') + 1);
  std::string channel;
  for (std::size_t i = 0; i < spelt.size(); ++i) {
    auto byte = static_cast<unsigned char>(spelt[i]);
    if (byte == '%' && i + 2 < spelt.size()) {
      std::from_chars(spelt.data() + i + 1, spelt.data() + i + 3, byte, 16);
      i += 2;
    }
    channel += static_cast<char>(byte);
  }
  return name.starts_with(prefix_of(split_channel(channel).topic)) ? std::optional(channel) : std::nullopt;
}

TopicFile::TopicFile(const Folder& folder, std::string name, os::Fd fd)
    : name_(std::move(name)), segment_(std::move(fd)) {
  header_ = folder.map<TopicHeader>(name_, segment_, topic_magic);
  identity_ = copy_once(header_->identity);
  topic_ = identity_.topic.str();
  type_ = identity_.type.str();
  if (identity_.message_bytes_max > message_bytes_limit || !name_.starts_with(prefix_of(topic_))) {
    throw folder.damaged(name_, "its header makes no sense");
  }
}

std::optional<TopicFile> TopicFile::open(const Folder& folder, const std::string& name) {
  os::Fd fd = folder.open(name);
  if (!fd) return std::nullopt;
  return TopicFile(folder, name, std::move(fd));
}

// Names are never reused and death is final, so unlike the domain file this needs no lock to be removed safely.
void TopicFile::reap(const Domain& domain, const std::string& name) noexcept {
  try {
    os::Fd fd = domain.folder().open(name);
    // A deleted domain knows nothing of the consumers that files made since are waiting for.
    if (!fd || os::is_locked(fd.get(), 0) || domain.deleted()) return;
    const TopicFile file(domain.folder(), name, std::move(fd));
    for (std::uint32_t consumer = 0; consumer < consumers_max; ++consumer) {
      // Sequentially consistent, like the store to `opened_by`: of two who open and reap, one sees both marks.
      const Lane& lane = file.header().lanes[consumer];
      const std::uint64_t owner = lane.owner.load();
      const std::uint64_t mark = lane.opened_by.load();
      if (owner == 0 || mark == owner || !domain.consumer_lives(consumer, owner)) continue;
      if (mark == reading_mark(owner) || !Tally::refuses(domain.folder(), owner, name)) return;
    }
  } catch (const Error& error) {
    if (error.code() != Errc::damaged && error.code() != Errc::version_mismatch) return;
  }
  domain.folder().remove(name);
}

void TopicFile::follow_shelves() {
  const std::uint64_t slot_blocks = slot_bytes(message_bytes_max()) / block_bytes;
  const std::uint64_t known_until = slots_.empty() ? 1 : slots_.back().block + slot_blocks;
  std::vector<Slot> newest_first;
  std::uint64_t limit = std::uint64_t{1} << 32U;
  // Pairs with SlotPool::add_shelf(): the shelves are written, and the file has their size.
  for (std::uint32_t block = header_->newest_shelf.load(std::memory_order_acquire); block >= known_until;) {
    std::byte* memory = find(block, sizeof(Shelf));
    if (memory == nullptr) return;
    const Shelf shelf = copy_once(*reinterpret_cast<const Shelf*>(memory));
    const std::uint64_t first = block + Shelf::bytes(shelf.count) / block_bytes;
    const std::uint64_t end = first + shelf.count * slot_blocks;
    memory = end <= limit ? find(block, (end - block) * block_bytes) : nullptr;
    if (memory == nullptr) return;
    for (std::uint32_t i = shelf.count; i-- > 0;)
      newest_first.push_back({static_cast<std::uint32_t>(first + i * slot_blocks), Shelf::states(memory) + i});
    limit = block;
    block = shelf.previous;
  }
  slots_.insert(slots_.end(), newest_first.rbegin(), newest_first.rend());
}

std::optional<std::uint32_t> TopicFile::slot_at(std::uint32_t block) {
  if (slots_.empty() || block > slots_.back().block) follow_shelves();
  const auto found = std::ranges::lower_bound(slots_, block, {}, &Slot::block);
  if (found == slots_.end() || found->block != block) return std::nullopt;
  return static_cast<std::uint32_t>(found - slots_.begin());
}

// Sequentially consistent throughout: see reap(), and make_room()'s side of the exchange.
TopicFile::Claim TopicFile::claim(const Registration& consumer) const noexcept {
  std::atomic<std::uint64_t>& mark = header_->lanes[consumer.index()].opened_by;
  const std::uint64_t id = consumer.id();
  if (consumer.tally() == nullptr) {
    mark.store(id);
    return Claim::granted;
  }
  for (std::uint64_t seen = mark.load();;) {
    if (seen == id) return Claim::counted;
    if (seen == dropping_mark(id)) return Claim::being_counted;
    if (mark.compare_exchange_weak(seen, reading_mark(id))) return Claim::granted;
  }
}

Ending TopicFile::ending() const noexcept {
  return header_->ending.load(std::memory_order_acquire);  // Pairs with Outlet::end(): all that it sent is visible.
}

// A dead publisher's stores are ordered before our loads by the kernel's release of its lock.
bool TopicFile::lives() const noexcept { return ending() == Ending::none && os::is_locked(segment_.fd(), 0); }

}  // namespace reel::shm

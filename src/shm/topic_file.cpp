#include "shm/topic_file.hpp"

#include <fmt/format.h>

#include "os/hash.hpp"

namespace reel::shm {

std::string TopicFile::prefix_of(std::string_view topic) {
  return fmt::format("{}{:016x}-", prefix, os::name_hash(topic));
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
      // Sequentially consistent, like the store to `opened_by`: of two consumers that open and reap, one sees both
      // marks.
      const Lane& lane = file.header().lanes[consumer];
      const std::uint64_t owner = lane.owner.load();
      if (owner != 0 && lane.opened_by.load() != owner && domain.consumer_lives(consumer, owner)) return;
    }
  } catch (const Error& error) {
    if (error.code() != Errc::damaged && error.code() != Errc::version_mismatch) return;
  }
  domain.folder().remove(name);
}

Ending TopicFile::ending() const noexcept {
  return header_->ending.load(std::memory_order_acquire);  // Pairs with Outlet::end(): all that it sent is visible.
}

// A dead publisher's stores are ordered before our loads by the kernel's release of its lock.
bool TopicFile::lives() const noexcept { return ending() == Ending::none && os::is_locked(segment_.fd(), 0); }

}  // namespace reel::shm

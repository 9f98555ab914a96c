#include "shm/files/room.hpp"

#include <algorithm>
#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "os/file/segment.hpp"
#include "shm/files/topic_file.hpp"

namespace reel::shm {
namespace {

using Reach = SlotState::Reach;

/// Only whole pages are reserved and freed, and they may be this large.
constexpr std::uint64_t page_bytes_max = 64 * os::kib;

/// What a file system has, against what is asked of it.
class Space {
 public:
  Space(const Domain& domain, std::uint64_t bytes) : wanted_(bytes + page_bytes_max) {
    if (::fstatvfs(domain.fd(), &status_) != 0) status_ = {};  // Like a tmpfs without limits.
  }

  [[nodiscard]] std::uint64_t missing_bytes() const {
    return status_.f_blocks == 0 ? 0 : wanted_ - std::min(wanted_, free_bytes());
  }
  [[nodiscard]] std::uint64_t total_bytes() const { return std::uint64_t{status_.f_blocks} * status_.f_frsize; }
  [[nodiscard]] bool suffices() const { return missing_bytes() == 0 && (status_.f_files == 0 || status_.f_favail > 0); }
  /// Whether so many waiting files leave too little. Once a recorder has opened them their headers and inodes cannot be
  /// taken, so beyond a small share they must leave as much free, for those who start while it works through them.
  [[nodiscard]] bool crowded_by(std::uint64_t files, std::uint64_t bytes) const {
    const std::uint64_t byte_share = std::min<std::uint64_t>(total_bytes() / 8, 32 * os::mib);
    const std::uint64_t file_share = status_.f_files / 8;
    return (status_.f_blocks > 0 && bytes > byte_share && free_bytes() < wanted_ + byte_share) ||
           (files > file_share && status_.f_favail < file_share);
  }

 private:
  [[nodiscard]] std::uint64_t free_bytes() const { return std::uint64_t{status_.f_bavail} * status_.f_frsize; }

  std::uint64_t wanted_;
  struct statvfs status_{};
};

/// A publisher's file, and what may be done to it.
class Holder {
 public:
  Holder(const Domain& domain, TopicFile file) : domain_(domain), file_(std::move(file)) {
    file_.follow_shelves();
    // One that has moved may still be filling a loan here, and its successor accounts for these messages.
    if (os::is_locked(file_.segment().fd(), 0) || file_.ending() == Ending::moved) return;
    only_recorders_ = removable_ = true;
    for (std::uint32_t consumer = 0; consumer < consumers_max; ++consumer) {
      Lane& lane = file_.header().lanes[consumer];
      const std::uint64_t owner = lane.owner.load();  // Sequentially consistent, as in TopicFile::reap().
      if (owner == 0 || !domain.consumer_lives(consumer, owner)) continue;
      const bool yields = Tally::exists(domain.folder(), owner);
      const std::uint64_t mark = lane.opened_by.load();
      only_recorders_ &= yields;
      if (mark == owner) continue;
      removable_ &= yields && mark != reading_mark(owner) && mark != dropping_mark(owner) &&
                    lane.grant.owed_from == lane.grant.first_sequence;
      debts_.push_back({&lane, owner, mark});
    }
  }

  [[nodiscard]] std::int64_t created_ns() const { return file_.created_ns(); }
  /// Whether it waits only for recorders that have not opened it.
  [[nodiscard]] bool removable() const { return removable_; }
  [[nodiscard]] std::uint64_t takeable_bytes() {
    struct stat status{};
    if (removable_ && ::fstat(file_.segment().fd(), &status) == 0)
      return static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE;
    const auto is_takeable = [this](const TopicFile::Slot& slot) {
      return slot.state->within(widen(Reach::queued, slot));
    };
    return static_cast<std::uint64_t>(std::ranges::count_if(file_.slots(), is_takeable)) * bytes_per_slot();
  }

  /// Frees the memory of slots within `reach`, until the space has `bytes`.
  void take_slots(Reach reach, std::uint64_t bytes) {
    const os::LockFile lock = domain_.folder().open_lock(file_.name());
    if (!lock || !lock.try_lock(taker_byte, os::LockKind::exclusive)) return;
    const std::vector<TopicFile::Slot>& slots = file_.slots();
    std::uint64_t missing = Space(domain_, bytes).missing_bytes();
    for (std::size_t next = 0; next < slots.size() && missing > 0;) {
      // Neighbours go in one call, because only whole pages are freed.
      const std::size_t first = next;
      const std::uint64_t start = slots[first].block * block_bytes;
      std::uint64_t size = 0;
      for (; next < slots.size() && slots[next].block * block_bytes == start + size &&
             size < missing + page_bytes_max && slots[next].state->take(widen(reach, slots[next]));
           ++next) {
        size += bytes_per_slot();
      }
      if (size == 0) {
        ++next;
        continue;
      }
      os::discard(file_.segment().fd(), start, size);
      for (std::size_t i = first; i < next; ++i) slots[i].state->set_emptied();
      missing = Space(domain_, bytes).missing_bytes();
    }
  }

  /// Counts its messages in the tallies of those it waits for, and removes it, if it is removable().
  void remove() {
    if (!removable_) return;
    const std::uint64_t end = file_.header().begun.load(std::memory_order_relaxed);  // Ordered by learning of the end.
    for (auto [lane, owner, mark] : debts_) {
      const std::unique_ptr<Tally> tally = Tally::open(domain_.folder(), owner);
      // Sequentially consistent, against TopicFile::claim(): either the recorder reads the messages or we count them.
      if (!tally || !lane->opened_by.compare_exchange_strong(mark, dropping_mark(owner))) return;
      const std::uint64_t count = end - std::min(end, lane->grant.first_sequence);
      if (count > 0) tally->add({file_.topic(), file_.type(), count, created_ns()});
      lane->opened_by.store(owner);
    }
    take_slots(Reach::queued, UINT64_MAX / 2);  // A subscriber that has it open would keep these from being freed.
    TopicFile::reap(domain_, file_.name());
  }

 private:
  struct Debt {
    Lane* lane;
    std::uint64_t owner;
    std::uint64_t mark;
  };

  [[nodiscard]] std::uint64_t bytes_per_slot() const { return slot_bytes(file_.message_bytes_max()); }
  /// A killed publisher could not give up its own slots. Anybody may be copying the latched message, without a pin.
  [[nodiscard]] Reach widen(Reach reach, const TopicFile::Slot& slot) const {
    const auto latched = static_cast<std::uint32_t>(file_.header().newest.load(std::memory_order_relaxed));
    return reach == Reach::queued && only_recorders_ && slot.block != latched ? Reach::all : reach;
  }

  const Domain& domain_;
  TopicFile file_;
  std::vector<Debt> debts_;
  bool only_recorders_ = false;
  bool removable_ = false;
};

/// One file is open at a time, since there may be more of them than descriptors, and an open one keeps its memory.
template <class Action>
void visit(const Domain& domain, const std::string& name, const Action& action) {
  try {
    if (auto file = TopicFile::open(domain.folder(), name)) {
      Holder holder(domain, std::move(*file));
      action(holder);
    }
  } catch (const Error&) {
    return;  // Another user's, or damaged. The others may be enough.
  }
}

/// False if all that could be taken is not enough.
bool take_once(const Domain& domain, const RoomRequest& request) {
  const auto space = [&] { return Space(domain, request.bytes); };
  const std::vector<std::string> names = domain.folder().list(TopicFile::prefix);
  if (space().suffices() && !space().crowded_by(names.size(), UINT64_MAX) && names.size() <= request.waiting_files_max)
    return true;

  struct Candidate {
    std::int64_t created_ns;
    std::string name;
    std::uint64_t bytes;
    bool removable;
  };
  std::vector<Candidate> candidates;
  std::uint64_t takeable = 0;
  std::uint64_t waiting_bytes = 0;
  std::uint64_t waiting_files = 0;
  for (const std::string& name : names) {
    visit(domain, name, [&](Holder& holder) {
      const std::uint64_t bytes = holder.takeable_bytes();
      if (bytes > 0) candidates.push_back({holder.created_ns(), name, bytes, holder.removable()});
      takeable += bytes;
      waiting_bytes += holder.removable() ? bytes : 0;
      waiting_files += holder.removable() ? 1 : 0;
    });
  }
  if (takeable < space().missing_bytes() || (space().missing_bytes() == 0 && waiting_files == 0)) return false;
  std::ranges::sort(candidates, {}, &Candidate::created_ns);

  const auto take_slots = [&](Reach reach) {
    for (const Candidate& candidate : candidates) {
      if (space().missing_bytes() == 0) return;
      visit(domain, candidate.name, [&](Holder& holder) { holder.take_slots(reach, request.bytes); });
    }
  };
  take_slots(Reach::spare);
  for (const Candidate& candidate : candidates) {
    if (!candidate.removable) continue;
    const Space now = space();
    if (now.suffices() && !now.crowded_by(waiting_files, waiting_bytes) && waiting_files <= request.waiting_files_max)
      break;
    visit(domain, candidate.name, [](Holder& holder) { holder.remove(); });
    waiting_bytes -= candidate.bytes;
    --waiting_files;
  }
  take_slots(Reach::queued);
  return true;
}

bool has_recorder(const Domain& domain) { return !domain.folder().list(Tally::prefix).empty(); }

}  // namespace

bool make_room(const Domain& domain, const RoomRequest& request) noexcept {
  try {
    if (domain.deleted()) return false;  // It knows nothing of the consumers that newer files are waiting for.
    for (const os::Time deadline = os::deadline_after(request.patience);;) {
      const bool hopeful = take_once(domain, request);
      if (Space(domain, request.bytes).suffices()) return true;
      if (!hopeful || os::Clock::now() >= deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  } catch (const std::exception&) {
    return false;  // The caller meets the shortage, and explains it.
  }
}

bool make_spare_room(const Domain& domain, std::uint64_t bytes) noexcept {
  try {
    return has_recorder(domain) &&
           make_room(domain, {.bytes = bytes + os::kept_free(Space(domain, 0).total_bytes()), .patience = {}});
  } catch (const std::exception&) {
    return false;  // The queue stays as it is, and its subscriber is told of each loss.
  }
}

std::uint64_t takeable_bytes(const Domain& domain) noexcept {
  std::uint64_t bytes = 0;
  try {
    if (!has_recorder(domain)) return 0;
    for (const std::string& name : domain.folder().list(TopicFile::prefix))
      visit(domain, name, [&](Holder& holder) { bytes += holder.takeable_bytes(); });
  } catch (const std::exception&) {
    return bytes;  // Too low a figure only makes a queue shorter.
  }
  return bytes;
}

}  // namespace reel::shm

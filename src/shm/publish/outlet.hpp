#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "shm/publish/out_lane.hpp"

namespace reel::shm {

/// A publisher's file and its lanes. It has no thread: it notices consumers coming and going inside the calls made on
/// it. Use from one thread at a time.
class Outlet {
 public:
  /// Creates the file, ending `predecessor`, if there is one, and carrying on from it. Throws Error.
  Outlet(const Folder& folder, const TopicIdentity& identity, Outlet* predecessor);
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet() { end(Ending::closed); }

  /// Lends a slot, which must then be committed or abandoned. Throws Error.
  [[nodiscard]] std::uint32_t loan(std::size_t size);
  [[nodiscard]] std::byte* payload(std::uint32_t slot) const noexcept {
    return reinterpret_cast<std::byte*>(pool_[slot].header + 1);
  }
  void commit(std::uint32_t slot, std::size_t size);
  void abandon(std::uint32_t slot) noexcept;

  /// Each waits until `deadline` at the latest, and may return false sooner.
  [[nodiscard]] bool await_room(os::Time deadline);
  [[nodiscard]] bool await_consumers(std::size_t count, os::Time deadline);

  /// Once a tick, lets go of dead consumers. If the files were deleted, returns the outlet that replaces this one,
  /// and to which this one's open loans are then committed.
  [[nodiscard]] std::unique_ptr<Outlet> maintain();
  /// For a publisher that is ending: if only its own file was deleted, leaves another that tells consumers their loss.
  void leave_word() noexcept;
  [[nodiscard]] bool has_loans() const noexcept { return loans_ > 0; }

 private:
  struct Created {
    std::shared_ptr<Domain> domain;
    os::LockFile lock;
    TopicFile file;
  };
  static Created create(const Folder& folder, const TopicIdentity& identity);
  Outlet(Created created, const TopicIdentity& identity, std::uint64_t sequence);

  void end(Ending ending) noexcept;
  void grow_lanes();
  /// Matches the lanes to the domain's consumers, if those have changed.
  void follow_consumers();
  void drop_dead_lanes();
  void welcome(std::uint32_t consumer, std::uint64_t id);
  void latch(std::uint32_t slot) noexcept;
  /// Tells the consumers that a publisher has come or gone.
  void announce();
  [[nodiscard]] bool has_room();

  std::shared_ptr<Domain> domain_;
  os::LockFile lock_;
  os::ForkGuard fork_;
  TopicIdentity identity_;
  TopicFile file_;
  SlotPool pool_;
  std::vector<OutLane> lanes_;
  std::uint32_t lanes_fit_ = 0;            ///< The size of the pool that every lane was last fitted to.
  std::vector<std::uint64_t> considered_;  ///< By place: the consumer that was last looked at there.
  std::optional<std::uint32_t> consumers_epoch_;
  std::uint64_t sequence_;
  std::uint32_t loans_ = 0;
  std::optional<std::uint32_t> latched_slot_;
  os::Time next_tick_;
  std::map<std::uint64_t, std::uint64_t> owed_from_;  ///< By consumer id, from the predecessor.
  Outlet* successor_ = nullptr;
};

}  // namespace reel::shm

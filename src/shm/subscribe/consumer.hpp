#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "shm/subscribe/inlet.hpp"
#include "shm/subscribe/strangers.hpp"

namespace reel::shm {

/// Finds the publishers that an interest matches, and merges what they send by publish time. It never waits: its owner
/// sleeps on bell(), and calls poll() or ready() at least once a tick. Use from one thread at a time.
class Consumer {
 public:
  /// Is told of each publisher that was there first. None of its messages before `sequence` is offered.
  using OnStart = std::function<void(const TopicFile& file, std::uint64_t sequence)>;

  /// Throws Error.
  explicit Consumer(Interest interest, Yields yields = Yields::no, const OnStart& on_start = {});

  /// Whether poll() has something.
  [[nodiscard]] bool ready();
  [[nodiscard]] Event poll();
  /// Rings when there may be something. It changes if the files are deleted.
  [[nodiscard]] const std::shared_ptr<os::Doorbell>& bell() const noexcept { return bell_; }
  /// When it subscribed.
  [[nodiscard]] os::Time since() const noexcept { return since_; }
  /// When poll() last looked at every lane, which saves a spinning caller reading the clock again.
  [[nodiscard]] os::Time scanned_at() const noexcept { return scanned_at_; }

  /// Ends the subscription. poll() still gives all that was published until now, and after that nothing, for good.
  void close();

 private:
  struct Waiting {
    std::int64_t time_ns;
    Inlet* inlet;
    /// Reversed, for a heap with the oldest on top.
    bool operator<(const Waiting& other) const noexcept { return time_ns > other.time_ns; }
  };

  void enrol(const Folder& folder);
  void scan();
  void gather();
  void keep_newest_of_each_topic();
  void retire(const Inlet& inlet);
  void tick();
  void discover();
  /// False if the file must be looked at again later.
  bool consider(const std::string& name);
  void meet_stranger(const std::string& name, uid_t owner);
  void collect_tally();
  void report_unknown_loss(std::string_view cause);

  Interest interest_;
  Yields yields_;
  Strangers strangers_;
  std::shared_ptr<const Registration> registration_;
  std::shared_ptr<os::Doorbell> bell_;
  os::Time since_;
  os::ForkGuard fork_;
  bool closed_ = false;

  std::uint32_t publishers_epoch_ = 0;
  bool must_discover_ = false;
  bool being_counted_ = false;  ///< Somebody is putting a file's messages into the tally.
  std::set<std::string> considered_;
  std::set<std::string> unreadable_;
  std::map<std::uint64_t, std::uint64_t> resume_at_;  ///< By publisher, for those that are moving to a new file.
  std::vector<std::shared_ptr<Inlet>> inlets_;        ///< Sorted by topic.
  os::Time scanned_at_;
  os::Time next_tick_;
  std::size_t next_to_check_ = 0;

  std::deque<Event> notices_;
  std::vector<Waiting> heap_;
  Inlet* just_taken_ = nullptr;
  bool took_message_ = false;
  /// Every message that was published before this had been seen by the last scan.
  std::int64_t horizon_ns_ = 0;
};

}  // namespace reel::shm

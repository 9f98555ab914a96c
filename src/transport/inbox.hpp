#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/wait/event_fd.hpp"
#include "os/wait/mutex.hpp"
#include "transport/source.hpp"

namespace reel::transport {

struct Channel {
  std::string topic;
  std::string type;
  std::string type_hash;

  auto operator<=>(const Channel&) const = default;
};

struct Arrival {
  Bytes payload;
  std::optional<Origin> numbering;
  bool latched = false;
  /// Of the whole channel: its QoS lists every publisher so far, also those that have gone.
  std::shared_ptr<const msg::Description> description;
  /// The inbox sets its `reception_ns`, and a `publish_ns` that is 0.
  std::optional<Envelope> envelope;
};

/// What a transport's sequence numbers are like.
enum class Numbers {
  wrapping,   ///< Of 32 bits. One that is not the highest so far is still a message.
  unordered,  ///< The same, of 64 bits.
  rising,     ///< Of 64 bits. One that is not the highest so far was given or counted already, and is dropped.
};

/// Carries messages from a library's threads to one reader, and counts those that it has no room for or that a
/// publisher's numbering shows to be missing. Any thread may fill it, and never waits for the reader.
class Inbox {
 public:
  /// Well above the streams of a recording. Losses on further topics are unattributed.
  static constexpr std::size_t topics_max = 16384;
  /// With more, those that have been silent for longest are forgotten.
  static constexpr std::size_t publishers_max = 65536;
  /// The room beyond `bytes_max` for latched messages, which never come again.
  static constexpr std::size_t latched_bytes = std::size_t{32} << 20;
  /// Of notices and alarms that wait. Further ones are only counted, but as many again may end an alarm.
  static constexpr std::size_t told_max = 4096;

  /// A single message may be larger than `bytes_max`, if no other is waiting.
  explicit Inbox(std::size_t bytes_max, Numbers numbers = Numbers::rising) : bytes_max_(bytes_max), numbers_(numbers) {}

  /// Stamps it with the time. A publisher's first number is no gap.
  void push(const Channel& channel, Arrival arrival);
  /// Counts messages that the source itself gave up. `cause` is one of os/causes.hpp. With `first`, they take their
  /// places in their publisher's numbering, as if pushed.
  void lose(const Channel& channel, const std::shared_ptr<const msg::Description>& description, std::string_view cause,
            std::uint64_t count, std::optional<Origin> first);
  /// These overtake the messages that wait.
  void tell(Notice notice);
  void tell(Alarm alarm);
  /// What the publisher skips before its next new number is no gap, such as history that a late reader was never owed.
  void excuse(std::uint64_t publisher);
  /// Its next number counts as its first.
  void forget(std::uint64_t publisher);
  /// Later messages and losses are ignored.
  void seal();

  // As in Source.
  [[nodiscard]] Event poll();
  [[nodiscard]] bool prepare_wait();
  [[nodiscard]] int fd() const noexcept { return readable_.fd(); }

 private:
  struct Item;
  /// By cause, the gaps queued since a topic's last message. Further losses extend them, which bounds their number.
  using OpenGaps = std::map<std::string_view, Item*>;
  using Topic = std::pair<const Channel, OpenGaps>;
  using Described = std::shared_ptr<const msg::Description>;
  struct Item {
    Topic* topic = nullptr;
    Arrival arrival;  ///< Of a gap, its description and its first number.
    os::Time time;
    std::string_view cause;  ///< Empty for a message.
    std::uint64_t lost = 0;
  };
  struct Publisher {
    const Topic* topic = nullptr;  ///< Null once it has used two, because a gap might then be on one that we ignore.
    std::uint64_t last = 0;
    std::uint64_t turn = 0;  ///< When it was last heard, by `turns_`.
    bool excused = false;
  };

  Topic* topic_of(const Channel& channel, std::uint64_t count) REEL_REQUIRES(mutex_);
  /// Accounts for `count` numbers from `numbering` on, which it widens to 64 bits. False for a repeat to drop.
  bool follow(Topic& topic, const Described& description, Origin& numbering, std::uint64_t count) REEL_REQUIRES(mutex_);
  void add_gap(Topic& topic, const Described& description, std::string_view cause, std::uint64_t count,
               std::optional<Origin> first) REEL_REQUIRES(mutex_);
  void add_told(Event event, std::size_t limit);
  void wake_reader() REEL_REQUIRES(mutex_);

  const std::size_t bytes_max_;
  const Numbers numbers_;
  const os::EventFd readable_;
  Item current_;  ///< The reader's own.

  os::Mutex mutex_;
  std::deque<Item> items_ REEL_GUARDED_BY(mutex_);
  std::size_t bytes_ REEL_GUARDED_BY(mutex_) = 0;
  std::deque<Event> told_ REEL_GUARDED_BY(mutex_);
  std::uint64_t untold_ REEL_GUARDED_BY(mutex_) = 0;
  std::map<Channel, OpenGaps> topics_ REEL_GUARDED_BY(mutex_);
  Topic unknown_ REEL_GUARDED_BY(mutex_);
  std::map<std::uint64_t, Publisher> publishers_ REEL_GUARDED_BY(mutex_);
  std::uint64_t turns_ REEL_GUARDED_BY(mutex_) = 0;
  bool reader_waits_ REEL_GUARDED_BY(mutex_) = false;
  bool sealed_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::transport

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "os/wait/event_fd.hpp"
#include "os/wait/mutex.hpp"
#include "transport/source.hpp"
#include "transport/zenoh/keys.hpp"

namespace reel::transport {

/// Carries messages from Zenoh's threads to one reader, and counts those that it has no room for or that a publisher's
/// numbering shows to be missing. Needs no Zenoh. push() never waits for the reader, and any thread may call it.
class ZenohQueue {
 public:
  /// Well above the streams of a recording. Losses on further topics are unattributed.
  static constexpr std::size_t topics_max = 16384;

  /// A single message may be larger than `bytes_max`, if no other is waiting.
  explicit ZenohQueue(std::size_t bytes_max) : bytes_max_(bytes_max) {}

  /// `numbering` is the sample's source info, which only some publishers send. Its sequence wraps at 32 bits.
  void push(const ZenohTopic& name, Bytes payload, std::optional<Origin> numbering);
  /// Later pushes are ignored.
  void seal();

  // As in Source.
  [[nodiscard]] Event poll();
  [[nodiscard]] bool prepare_wait();
  [[nodiscard]] int fd() const noexcept { return readable_.fd(); }

 private:
  struct Item;
  /// By cause, the gaps queued since a topic's last message. Further losses extend them, which bounds their number.
  using OpenGaps = std::map<std::string_view, Item*>;
  using Topic = std::pair<const ZenohTopic, OpenGaps>;
  struct Item {
    Topic* topic = nullptr;
    Bytes payload;
    os::Time time;
    std::optional<Origin> origin;
    std::string_view cause;  ///< Empty for a message.
    std::uint64_t lost = 0;
  };
  struct Publisher {
    const Topic* topic = nullptr;  ///< Null once it has used two, because a gap might then be on one that we ignore.
    std::uint64_t last = 0;
  };

  Origin follow(Topic& topic, Origin numbering) REEL_REQUIRES(mutex_);
  void lose(Topic& topic, std::string_view cause, std::uint64_t count, std::optional<Origin> first)
      REEL_REQUIRES(mutex_);

  const std::size_t bytes_max_;
  const os::EventFd readable_;
  Item current_;  ///< The reader's own.

  os::Mutex mutex_;
  std::deque<Item> items_ REEL_GUARDED_BY(mutex_);
  std::size_t bytes_ REEL_GUARDED_BY(mutex_) = 0;
  std::map<ZenohTopic, OpenGaps> topics_ REEL_GUARDED_BY(mutex_);
  Topic unknown_ REEL_GUARDED_BY(mutex_);
  std::map<std::uint64_t, Publisher> publishers_ REEL_GUARDED_BY(mutex_);
  bool reader_waits_ REEL_GUARDED_BY(mutex_) = false;
  bool sealed_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::transport

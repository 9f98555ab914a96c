#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>
#include <variant>

#include "os/causes.hpp"
#include "os/wait/thread.hpp"
#include "transport/inbox.hpp"
#include "transport/ros2/dds/discovery.hpp"
#include "transport/ros2/dds/participant.hpp"
#include "transport/ros2/dds/reader.hpp"
#include "transport/ros2/dds/rediscovery.hpp"
#include "transport/ros2/dds/roster.hpp"
#include "transport/ros2/entry.hpp"

namespace reel::transport::dds {
namespace {

/// close() waits for a pause of this length in the messages, at most so many times.
constexpr std::chrono::milliseconds closing_pause{100};
constexpr int closing_rounds = 4;

/// All that Cyclone's threads touch.
class Listener {
 public:
  Listener(const RecorderOptions& options, const shm::Interest& wanted)
      : inbox(options.queue_bytes), roster(wanted, options.ros2, inbox) {
    participant_.emplace([this](std::string warning) { inbox.tell(Notice{std::move(warning)}); });
    watch_writers(participant_->get(), writers_);
    watch_readers(participant_->get(), readers_);
    rediscovery_.start(participant_->get());
    // Discovery's own thread holds a lock that making a reader needs, and the source's may be waiting for the disk.
    subscriber_ = os::start_thread("reel-dds", [this] { make_readers(); });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { leave(); }

  /// Lets Cyclone's threads hand over what has reached this host but still sits in their sockets. Cyclone cannot say
  /// when that is done, so this waits for a pause, and not for long, because a live robot never pauses.
  void linger() const {
    for (int round = 0; participant_ && round < closing_rounds; ++round) {
      const std::uint64_t before = samples_.load(std::memory_order_relaxed);
      std::this_thread::sleep_for(closing_pause);
      if (samples_.load(std::memory_order_relaxed) == before) break;
    }
  }

  /// No callback runs after it.
  void leave() {
    inbox.seal();
    roster.close();
    subscriber_ = {};
    rediscovery_.stop();
    participant_.reset();
  }

  Inbox inbox;
  Roster roster;
  std::atomic<bool> out_of_memory = false;  ///< It guards nothing else, so every access is relaxed.

 private:
  void make_readers() {
    while (const std::optional<Roster::Request> request = roster.next_request()) {
      try {
        make_reader(*request);
      } catch (const std::exception&) {
        missed();
      }
    }
  }

  void make_reader(const Roster::Request& request) {
    try {
      subscribe(
          participant_->get(), *request.what, *request.type_hash,
          [this, what = request.what](const Guid& from, Received sample) { receive(what, from, std::move(sample)); });
    } catch (const Error& error) {
      roster.failed(request, error.what());
    }
  }

  void receive(const Subscription* reader, const Guid& from, Received sample) noexcept {
    samples_.fetch_add(1, std::memory_order_relaxed);  // Only a sign of activity.
    try {
      roster.receive(reader, from, std::move(sample));
    } catch (const std::exception&) {
      missed();
    }
  }

  /// No later message shows what a publisher sent if it goes, or the run ends, before it is heard.
  void unheard(Alarm alarm) {
    if (!alarm.over) inbox.lose({}, nullptr, cause::source_failed, 0, std::nullopt);
    inbox.tell(std::move(alarm));
  }

  void missed() noexcept { out_of_memory.store(true, std::memory_order_relaxed); }

  std::atomic<std::uint64_t> samples_ = 0;
  Watcher writers_{.came = [this](const Endpoint& found) { roster.add_writer(found); },
                   .went = [this](const Guid& guid) { roster.remove_writer(guid); },
                   .missed = [this] { missed(); }};
  Watcher readers_{.came = [this](const Endpoint& found) { roster.add_subscriber(found); },
                   .went = [this](const Guid& guid) { roster.remove_subscriber(guid); },
                   .missed = [] {}};
  Rediscovery rediscovery_{[this](Alarm alarm) { unheard(std::move(alarm)); }, [this] { missed(); }};
  std::optional<Participant> participant_;
  std::jthread subscriber_;
};

class DdsSource final : public Source {
 public:
  DdsSource(const RecorderOptions& options, const shm::Interest& wanted)
      : listener_(std::make_unique<Listener>(options, wanted)) {}
  ~DdsSource() override {
    if (inherited()) std::ignore = listener_.release();  // Its threads are the parent's.
  }

  Event poll() override {
    refuse_inherited();
    Event event = listener_->inbox.poll();
    if (std::holds_alternative<std::monostate>(event) &&
        listener_->out_of_memory.exchange(false, std::memory_order_relaxed)) {
      return Gap{.cause = cause::no_memory};
    }
    return event;
  }

  bool prepare_wait() override {
    refuse_inherited();
    return listener_->inbox.prepare_wait();
  }
  [[nodiscard]] int fd() const noexcept override { return listener_->inbox.fd(); }

  [[nodiscard]] std::string_view blind_spot() const noexcept override {
    return "DDS shows a loss only as a gap between two messages of one publisher, so not before the first that arrives "
           "or after the last.";
  }

  [[nodiscard]] std::vector<Offer> offers() const override {
    refuse_inherited();
    return listener_->roster.offers();
  }

  void close() override {
    if (inherited()) return;
    listener_->linger();
    listener_->leave();
  }

 private:
  std::unique_ptr<Listener> listener_;
};

}  // namespace
}  // namespace reel::transport::dds

namespace reel::transport {

std::unique_ptr<Source> make_dds_source(const RecorderOptions& options, const shm::Interest& wanted) {
  return std::make_unique<dds::DdsSource>(options, wanted);
}

}  // namespace reel::transport

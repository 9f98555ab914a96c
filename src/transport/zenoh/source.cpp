#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/hash.hpp"
#include "os/wait/mutex.hpp"
#include "transport/inbox.hpp"
#include "transport/zenoh/entry.hpp"
#include "transport/zenoh/keys.hpp"
#include "transport/zenoh/listener.hpp"

namespace reel::transport {
namespace {

std::optional<Origin> numbering_of([[maybe_unused]] const z_loaned_sample_t* sample) {
#ifdef Z_FEATURE_UNSTABLE_API
  if (const z_source_info_t* info = z_sample_source_info(sample)) {
    const z_entity_global_id_t source = z_source_info_id(info);
    const z_id_t session = z_entity_global_id_zid(&source);
    const std::uint64_t hash = os::name_hash({reinterpret_cast<const char*>(session.id), sizeof session.id});
    return Origin{hash + z_entity_global_id_eid(&source), z_source_info_sn(info)};
  }
#endif
  return std::nullopt;
}

/// All that Zenoh's callbacks touch. They share its ownership, so one that is late finds it intact.
class Receiver {
 public:
  Receiver(shm::Interest wanted, std::size_t queue_bytes)
      : queue(queue_bytes, Numbers::wrapping), wanted_(std::move(wanted)) {}

  void receive(const z_loaned_sample_t* sample) {
    if (const auto channel = channel_of_key(key_of_sample(sample)))
      queue.push(*channel, {copy_of(z_sample_payload(sample)), numbering_of(sample)});
  }

  Inbox queue;

 private:
  /// Null if unwanted.
  std::shared_ptr<const Channel> channel_of_key(std::string_view key) {
    const os::Lock lock(mutex_);
    if (const auto known = channels_.find(key); known != channels_.end()) return known->second;

    const ZenohTopic name = topic_of_key(key);
    std::shared_ptr<const Channel> channel;
    if (wanted_.match({name.topic, name.type}) != nullptr)
      channel = std::make_shared<const Channel>(Channel{name.topic, name.type});
    if (channels_.size() == Inbox::topics_max) channels_.clear();
    return channels_.emplace(key, std::move(channel)).first->second;
  }

  const shm::Interest wanted_;
  os::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Channel>, std::less<>> channels_ REEL_GUARDED_BY(mutex_);  ///< A cache.
};

class ZenohSource final : public Source {
 public:
  ZenohSource(const ZenohOptions& options, shm::Interest wanted, std::size_t queue_bytes,
              const std::function<void()>& pause)
      : session_(options), listener_(session_, pause) {
    const std::vector<std::string> expressions = key_expressions(wanted);
    receiver_ = std::make_shared<Receiver>(std::move(wanted), queue_bytes);
    listener_.subscribe(expressions,
                        [receiver = receiver_](const z_loaned_sample_t* sample) { receiver->receive(sample); });
    if (!options.connect.empty() && session_.peers().empty()) {
      receiver_->queue.tell(Notice{os::printable(
          fmt::format("Zenoh has no answer from {} yet, and keeps trying", fmt::join(options.connect, " or ")))});
    }
  }

  Event poll() override {
    refuse_inherited_zenoh();
    Event event = receiver_->queue.poll();
    if (std::holds_alternative<std::monostate>(event)) return listener_.poll();
    return event;
  }

  bool prepare_wait() override {
    refuse_inherited_zenoh();
    return receiver_->queue.prepare_wait();
  }
  [[nodiscard]] int fd() const noexcept override { return receiver_->queue.fd(); }

  [[nodiscard]] std::string_view blind_spot() const noexcept override {
    return "Zenoh does not reveal what a publisher or a router drops under congestion, or what is sent while a link is "
           "down, unless the publisher numbers its messages, which dimos does not.";
  }

  void close() override {
    if (zenoh_inherited()) return;
    listener_.await_pause();
    listener_.close();
    receiver_->queue.seal();
  }

 private:
  std::shared_ptr<Receiver> receiver_;
  ZenohSession session_;
  ZenohListener listener_;
};

}  // namespace

std::unique_ptr<Source> make_zenoh_source(const ZenohOptions& options, shm::Interest wanted, std::size_t queue_bytes,
                                          const std::function<void()>& pause) {
  return std::make_unique<ZenohSource>(options, std::move(wanted), queue_bytes, pause);
}

}  // namespace reel::transport

#include <array>
#include <list>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/wait/thread.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/environment.hpp"
#include "transport/ros2/rmw_zenoh/node.hpp"
#include "transport/ros2/rmw_zenoh/receiver.hpp"
#include "transport/zenoh/keys.hpp"
#include "transport/zenoh/listener.hpp"

namespace reel::transport {

#ifdef Z_FEATURE_UNSTABLE_API
namespace rmw_zenoh {
namespace {

/// Of each publisher's cached messages.
constexpr std::size_t history_max = 10'000;
/// A large map over a slow link has to arrive within this.
constexpr std::uint64_t history_timeout_ms = 60'000;
/// More than either layout has.
constexpr std::size_t attachment_bytes_max = 256;

ZenohListener::Handler handler_for(const std::shared_ptr<Receiver>& receiver, Via via) {
  return [receiver, via](const z_loaned_sample_t* sample) {
    if (z_sample_kind(sample) != Z_SAMPLE_KIND_PUT) return;
    std::array<std::byte, attachment_bytes_max> attachment;
    std::size_t size = 0;
    if (const z_loaned_bytes_t* attached = z_sample_attachment(sample)) {
      z_bytes_reader_t reader = z_bytes_get_reader(attached);
      size = z_bytes_reader_read(&reader, reinterpret_cast<std::uint8_t*>(attachment.data()), attachment.size());
    }
    receiver->receive(
        key_of_sample(sample), [sample] { return copy_of(z_sample_payload(sample)); }, {attachment.data(), size}, via);
  };
}

class NodeSource final : public Source {
 public:
  NodeSource(const RecorderOptions& options, const shm::Interest& wanted, std::uint32_t domain)
      : qos_(options.ros2),
        receiver_(std::make_shared<Receiver>(domain, wanted, options.ros2, options.queue_bytes)),
        session_(options.zenoh, node_settings()),
        node_(session_, domain, "reel_recorder"),
        listener_(session_) {
    // Before any message, so that the first one has its QoS, and waits for its history.
    node_.watch(listener_, [receiver = receiver_](std::string_view token, bool alive) { receiver->see(token, alive); });
    // By wildcards, and not topic by topic as a node does, which would miss a new publisher's first messages.
    std::vector<std::string> expressions = topic_expressions(wanted);
    for (std::string& topic : expressions) topic = fmt::format("{}/{}/*/*", domain, topic);
    listener_.subscribe(expressions, handler_for(receiver_, Via::live));
    grant_wishes();
    if (std::string warning = node_.loneliness(); !warning.empty()) receiver_->inbox().tell(Notice{std::move(warning)});
    // A declaration can wait for a congested link, which neither Zenoh's threads nor our reader may.
    declarer_ = std::make_unique<std::jthread>(os::start_thread("reel-rmw-zenoh", [this] { serve(); }));
  }

  ~NodeSource() override {
    if (!zenoh_inherited()) {
      stop_declaring();
    } else {
      // Its thread was left behind in the parent, and may count as waiting on the receiver.
      std::ignore = declarer_.release();
      std::ignore = std::make_unique<std::shared_ptr<Receiver>>(receiver_).release();
    }
  }

  Event poll() override {
    refuse_inherited_zenoh();
    Event event = receiver_->inbox().poll();
    if (std::holds_alternative<std::monostate>(event)) return listener_.poll();
    return event;
  }

  bool prepare_wait() override {
    refuse_inherited_zenoh();
    return receiver_->inbox().prepare_wait();
  }
  [[nodiscard]] int fd() const noexcept override { return receiver_->inbox().fd(); }

  [[nodiscard]] std::string_view blind_spot() const noexcept override {
    return "rmw_zenoh reveals a loss only by a gap in a publisher's numbers, so not before the first message that "
           "arrives from it, or after the last.";
  }

  [[nodiscard]] std::vector<Offer> offers() const override {
    refuse_inherited_zenoh();
    return receiver_->offers();
  }

  void close() override {
    if (zenoh_inherited()) return;
    listener_.await_pause();
    stop_declaring();
    histories_.clear();
    listener_.close();
    receiver_->seal();
  }

 private:
  void serve() {
    try {
      while (receiver_->await_wishes()) grant_wishes();
    } catch (const std::bad_alloc&) {
      receiver_->inbox().tell(
          Notice{"memory ran out, so new ROS 2 topics come without their history; free some, and restart", true});
    }
  }

  void grant_wishes() {
    for (const Wish& wish : receiver_->take_wishes()) {
      try {
        if (wish.history) subscribe_with_history(*wish.history);
        if (wish.subscriber) node_.announce(*wish.subscriber);
      } catch (const Error& error) {
        receiver_->inbox().tell(Notice{error.what(), true});
      }
    }
  }

  void subscribe_with_history(const Name& name) {
    const std::string text = key_of(node_.owner().domain, name);
    const z_view_keyexpr_t key = view_key(text);
    ze_advanced_subscriber_options_t options;
    ze_advanced_subscriber_options_default(&options);
    options.subscriber_detection = true;
    options.query_timeout_ms = history_timeout_ms;
    options.history = {.is_enabled = true, .detect_late_publishers = true, .max_samples = history_max};
    if (ros2::overridden({}, qos_, name.topic).reliable) {
      // Without a period, the publisher's heartbeat reveals a missing last message.
      options.recovery = {.is_enabled = true, .last_sample_miss_detection = {.is_enabled = true}};
    }
    ze_owned_advanced_subscriber_t& subscriber = histories_.emplace_back().value;
    z_owned_closure_sample_t closure = listener_.closure(handler_for(receiver_, Via::history));
    if (ze_declare_advanced_subscriber(session_.get(), &subscriber, z_loan(key), z_move(closure), &options) == Z_OK)
      return;
    throw Error(Errc::system, fmt::format("cannot ask for the earlier messages of {}: {}; check the session's settings",
                                          os::printable(name.topic), zenoh_reason()));
  }

  void stop_declaring() {
    receiver_->stop();
    declarer_.reset();
  }

  const Ros2Options qos_;
  const std::shared_ptr<Receiver> receiver_;
  ZenohSession session_;
  Node node_;
  ZenohListener listener_;
  std::list<ZenohOwned<ze_owned_advanced_subscriber_t>> histories_;
  std::unique_ptr<std::jthread> declarer_;  ///< While it runs, it alone uses `node_` and `histories_`.
};

}  // namespace
}  // namespace rmw_zenoh
#endif

std::unique_ptr<Source> make_rmw_zenoh_source([[maybe_unused]] const RecorderOptions& options,
                                              [[maybe_unused]] const shm::Interest& wanted) {
#ifdef Z_FEATURE_UNSTABLE_API
  return std::make_unique<rmw_zenoh::NodeSource>(options, wanted, ros2::domain_id());
#else
  rmw_zenoh::refuse_stable_zenoh();
#endif
}

}  // namespace reel::transport

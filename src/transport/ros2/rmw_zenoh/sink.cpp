#include <algorithm>
#include <chrono>
#include <list>
#include <memory>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/text.hpp"
#include "os/wait/mutex.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/environment.hpp"
#include "transport/ros2/names.hpp"
#include "transport/ros2/rmw_zenoh/node.hpp"
#include "transport/zenoh/watched_session.hpp"

namespace reel::transport {

#ifdef Z_FEATURE_UNSTABLE_API
namespace rmw_zenoh {
namespace {

/// How soon a subscriber learns that it lacks the last message of a transient-local topic.
constexpr std::uint64_t heartbeat_ms = 500;

/// How often to wait 0.1 s for a first node. A session may open before its links to the router's other peers are up.
constexpr int first_node_pauses = 10;

using Graph = std::vector<Endpoint>;

/// The other nodes' tokens. Zenoh's threads share its ownership.
class Tokens {
 public:
  void see(std::string_view token, bool alive) {
    const os::Lock lock(mutex_);
    if (alive) {
      tokens_.emplace(token);
    } else {
      tokens_.erase(std::string(token));
    }
  }

  [[nodiscard]] Graph graph() {
    const os::Lock lock(mutex_);
    Graph endpoints;
    for (const std::string& token : tokens_) {
      if (std::optional<Endpoint> endpoint = parse_token(token)) endpoints.push_back(std::move(*endpoint));
    }
    return endpoints;
  }

 private:
  os::Mutex mutex_;
  std::set<std::string> tokens_ REEL_GUARDED_BY(mutex_);
};

bool subscribes_to(const Endpoint& endpoint, const Name& name) {
  return endpoint.role == Role::subscriber && endpoint.name.topic == name.topic && endpoint.name.type == name.type;
}

/// The hash is a part of the key, so only subscribers with the same hear us. `recorded` has the recording's, if any.
std::string hash_for(const Name& recorded, const Graph& graph) {
  // Anything else might hold a wildcard or a slash.
  const bool known = recorded.has_hash() && std::ranges::all_of(recorded.hash, [](char c) {
                       return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
                     });
  std::set<std::string, std::less<>> asked;
  for (const Endpoint& endpoint : graph) {
    if (subscribes_to(endpoint, recorded)) asked.insert(endpoint.name.hash);
  }
  if (!known) return asked.empty() ? std::string(humble_hash) : *asked.begin();
  if (asked.contains(recorded.hash)) return recorded.hash;
  const auto is_humble = [](const Endpoint& endpoint) { return endpoint.name.hash == humble_hash; };
  const bool humble = graph.empty() ? os::environment("ROS_DISTRO") == "humble"
                                    : asked.contains(humble_hash) || std::ranges::all_of(graph, is_humble);
  return humble ? std::string(humble_hash) : recorded.hash;
}

std::string joined(std::vector<std::string> warnings) {
  std::erase(warnings, std::string());
  return fmt::to_string(fmt::join(warnings, ". Also, "));
}

class NodePort final : public Port {
 public:
  NodePort(const ze_loaned_advanced_publisher_t* publisher, const Gid& gid, WatchedSession& session)
      : publisher_(publisher), session_(session), sent_{.gid = gid} {}

  void send(ByteView message) override {
    session_.send(message, [this](z_moved_bytes_t* payload) {
      ++sent_.sequence;
      sent_.publish_ns = os::Duration(std::chrono::system_clock::now().time_since_epoch()).count();
      const AttachmentBytes bytes = encode(sent_);
      z_owned_bytes_t attachment;
      z_bytes_copy_from_buf(&attachment, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
      ze_advanced_publisher_put_options_t options;
      ze_advanced_publisher_put_options_default(&options);
      options.put_options.attachment = z_move(attachment);
      return ze_advanced_publisher_put(publisher_, payload, &options);
    });
  }

 private:
  const ze_loaned_advanced_publisher_t* publisher_;
  WatchedSession& session_;
  Attachment sent_;
};

class NodeSink final : public Sink {
 public:
  NodeSink(const SinkOptions& options, std::uint32_t domain)
      : qos_(options.ros2),
        stop_(options.stop),
        session_(options.zenoh, node_settings()),
        node_(session_, domain, "reel_player"),
        listener_(session_) {
    node_.watch(listener_, [tokens = tokens_](std::string_view token, bool alive) { tokens->see(token, alive); });
    for (int pause = 0; pause < first_node_pauses && !stop_.stop_requested(); ++pause) {
      const bool begun = !tokens_->graph().empty();
      listener_.await_pause();
      if (begun) break;
    }
    first_graph_ = tokens_->graph();
  }

  [[nodiscard]] std::unique_ptr<Port> open(shm::TopicName name, std::size_t /*message_bytes*/,
                                           const msg::Description& description) override {
    refuse_inherited_zenoh();
    ros2::check_names(name);
    Endpoint endpoint{Role::publisher,
                      {std::string(name.topic), *ros2::wire_type(name.type), description.type_hash},
                      ros2::overridden(ros2::to_offer(description.qos), qos_, name.topic)};
    endpoint.name.hash = hash_for(endpoint.name, first_graph_);
    const ze_loaned_advanced_publisher_t* publisher = declare(endpoint);
    return std::make_unique<NodePort>(publisher, node_.announce(endpoint), session_);
  }

  [[nodiscard]] std::string settle(const std::stop_token& stop) override {
    const auto matches = [](const Publisher& publisher) {
      z_matching_status_t status{};
      return ze_advanced_publisher_get_matching_status(z_loan(publisher.declared.value), &status) == Z_OK &&
             status.matching;
    };
    const std::string unheard =
        await_zenoh_subscribers([&] { return std::ranges::any_of(publishers_, matches); }, stop);
    if (stop.stop_requested()) return {};
    const std::string alone = node_.loneliness();
    return alone.empty() ? joined({unheard, mismatches()}) : alone;
  }

  [[nodiscard]] std::string finish() override {
    refuse_inherited_zenoh();
    if (!stop_.stop_requested()) return joined({mismatches(), session_.finish()});
    session_.close(std::chrono::milliseconds(250));
    return {};
  }

 private:
  struct Publisher {
    Name name;
    ZenohOwned<ze_owned_advanced_publisher_t> declared;
    bool warned = false;
  };

  const ze_loaned_advanced_publisher_t* declare(const Endpoint& endpoint) {
    const std::string text = key_of(node_.owner().domain, endpoint.name);
    const z_view_keyexpr_t key = view_key(text);
    ze_advanced_publisher_options_t options;
    ze_advanced_publisher_options_default(&options);
    // Whatever the QoS: Zenoh would drop most large frames, and tell nobody.
    options.publisher_options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
    if (endpoint.qos.transient_local) {
      options.publisher_detection = true;
      options.cache.is_enabled = true;
      options.cache.max_samples = endpoint.qos.depth;
      options.cache.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
      // With best effort too: without these numbers the cache needs timestamps, which a config file may leave off.
      options.sample_miss_detection = {true, ZE_ADVANCED_PUBLISHER_HEARTBEAT_MODE_SPORADIC, heartbeat_ms};
    }
    Publisher& publisher = publishers_.emplace_back();
    publisher.name = endpoint.name;
    if (ze_declare_advanced_publisher(session_.get(), &publisher.declared.value, z_loan(key), &options) == Z_OK)
      return z_loan(publisher.declared.value);
    throw Error(Errc::system, fmt::format("cannot publish {} on Zenoh: {}; check the session's settings",
                                          os::printable(text), zenoh_reason()));
  }

  /// Names each topic once that has a subscriber with another key.
  [[nodiscard]] std::string mismatches() {
    const Graph now = tokens_->graph();
    std::vector<std::string_view> topics;
    for (Publisher& publisher : publishers_) {
      const auto deaf = [&name = publisher.name](const Endpoint& other) {
        return subscribes_to(other, name) && other.name.hash != name.hash;
      };
      if (std::ranges::any_of(now, deaf) && !std::exchange(publisher.warned, true))
        topics.emplace_back(publisher.name.topic);
    }
    if (topics.empty()) return {};
    return fmt::format(
        "subscribers of {} expect another type hash, and hear nothing; give them the recording's version of the type, "
        "and start them before the play, which then also suits Humble",
        fmt::join(topics, ", "));
  }

  const Ros2Options qos_;
  const std::stop_token stop_;
  WatchedSession session_;
  Node node_;
  const std::shared_ptr<Tokens> tokens_ = std::make_shared<Tokens>();
  ZenohListener listener_;
  Graph first_graph_;
  std::list<Publisher> publishers_;
};

}  // namespace
}  // namespace rmw_zenoh
#endif

std::unique_ptr<Sink> make_rmw_zenoh_sink([[maybe_unused]] const SinkOptions& options) {
#ifdef Z_FEATURE_UNSTABLE_API
  return std::make_unique<rmw_zenoh::NodeSink>(options, ros2::domain_id());
#else
  rmw_zenoh::refuse_stable_zenoh();
#endif
}

}  // namespace reel::transport

#include "transport/ros2/rmw_zenoh/receiver.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/hash.hpp"
#include "os/text.hpp"
#include "transport/ros2/names.hpp"

namespace reel::transport::rmw_zenoh {
namespace {

std::shared_ptr<const msg::Description> describe(const Channel& channel, const std::vector<ros2::Qos>& profiles) {
  return std::make_shared<const msg::Description>(msg::Description{
      .encoding = "cdr", .type_hash = channel.type_hash, .qos = profiles.empty() ? "" : ros2::to_yaml(profiles)});
}

}  // namespace

Receiver::Receiver(std::uint32_t domain, shm::Interest wanted, Ros2Options options, std::size_t queue_bytes)
    : domain_(domain),
      wanted_(std::move(wanted)),
      options_(std::move(options)),
      inbox_(queue_bytes, Numbers::unordered) {}

Receiver::Topic* Receiver::topic_of(std::string_view key, bool has_message) {
  if (const auto known = topics_.find(key); known != topics_.end()) return &known->second;
  if (unwanted_.contains(key)) return nullptr;
  const std::optional<Name> name = parse_key(key);
  if (!name) return nullptr;
  const Channel channel{name->topic, ros2::type_from_wire(name->type), name->has_hash() ? name->hash : ""};
  if (!ros2::is_wanted(wanted_, {channel.topic, channel.type})) {
    if (unwanted_.size() == Inbox::topics_max) unwanted_.clear();
    unwanted_.emplace(key);
    return nullptr;
  }
  if (topics_.size() < Inbox::topics_max)
    return &topics_.emplace(key, Topic{.channel = channel, .description = describe(channel, {})}).first->second;
  if (has_message) inbox_.lose({}, nullptr, cause::stream_limit, 1, std::nullopt);
  return nullptr;
}

void Receiver::see(std::string_view token, bool alive) {
  const std::optional<Endpoint> endpoint = parse_token(token);
  if (!endpoint || endpoint->role == Role::service) return;
  const Gid gid = gid_of(token);
  const std::string key = key_of(domain_, endpoint->name);
  const os::Lock lock(mutex_);
  Topic* topic = topic_of(key, false);
  if (topic == nullptr) return;
  if (!alive) {
    endpoints_ -= topic->publishers.erase(gid) + topic->subscribers.erase(gid);
  } else if (endpoints_ >= endpoints_max) {
    if (std::exchange(told_full_, true)) return;
    inbox_.tell(
        Notice{fmt::format("these topics have over {} publishers and subscribers, so further ones are recorded "
                           "without their QoS and history; name fewer topics",
                           endpoints_max)});
  } else if (endpoint->role == Role::subscriber) {
    if (topic->subscribers.insert(gid).second) ++endpoints_;
  } else {
    add_publisher(*topic, gid, *endpoint);
  }
}

void Receiver::add_publisher(Topic& topic, const Gid& gid, const Endpoint& endpoint) {
  const ros2::Qos& offered = endpoint.qos;
  if (!topic.publishers.emplace(gid, offered).second) return;
  ++endpoints_;
  topic.latches = topic.latches || offered.transient_local;
  if (topic.profiles.size() < profiles_max && std::ranges::count_if(topic.publishers, [&](const auto& each) {
                                                return each.second == offered;
                                              }) > std::ranges::count(topic.profiles, offered)) {
    topic.profiles.push_back(offered);
    topic.description = describe(topic.channel, topic.profiles);
  }

  const ros2::Qos asked = ros2::overridden({.reliable = offered.reliable, .transient_local = offered.transient_local},
                                           options_, topic.channel.topic);
  Wish wish;
  if (topic.asked.emplace(asked.reliable, asked.transient_local).second)
    wish.subscriber = Endpoint{Role::subscriber, endpoint.name, asked};
  if (offered.transient_local && asked.transient_local && !std::exchange(topic.has_history, true))
    wish.history = endpoint.name;
  if (!wish.subscriber && !wish.history) return;
  wishes_.push_back(std::move(wish));
  changed_.notify_one();
}

void Receiver::receive(std::string_view key, const std::function<Bytes()>& payload, ByteView attachment, Via via) {
  const std::optional<Attachment> sender = parse_attachment(attachment);
  const bool numbered = sender && sender->sequence > 0;
  // Without a number, a copy could not be told from a message.
  if (via == Via::history && !numbered) return;
  os::Lock lock(mutex_);
  const Topic* topic = topic_of(key, via == Via::live);
  if (topic == nullptr || (via == Via::history && !topic->has_history)) return;
  lock.unlock();
  Arrival arrival{.payload = payload(), .envelope = Envelope{.publish_ns = sender ? sender->publish_ns : 0}};
  lock.lock();

  // Such a node also has another kind of cache, which an advanced subscriber does not ask.
  if (sender && sender->labelled && !std::exchange(told_old_, true)) {
    inbox_.tell(Notice{fmt::format(
        "the publisher of {} is older than rmw_zenoh 0.6.0 (Jazzy 0.2.4, Humble 0.1.2), so what such nodes latched "
        "earlier, such as /tf_static, may be missing; update them, or start reel first",
        os::printable(topic->channel.topic))});
  }
  const auto publisher = sender ? topic->publishers.find(sender->gid) : topic->publishers.end();
  arrival.latched = publisher != topic->publishers.end() ? publisher->second.transient_local : topic->latches;
  arrival.description = topic->description;
  if (!numbered) return inbox_.push(topic->channel, std::move(arrival));
  // Programs other than rmw_zenoh make their ids up, and may use one for all their topics.
  arrival.numbering = Origin{os::name_hash(key) ^ os::name_hash(os::text_of(sender->gid)),
                             static_cast<std::uint64_t>(sender->sequence)};
  arrival.envelope->sequence = static_cast<std::uint32_t>(sender->sequence);
  merger_.take(topic->channel, std::move(arrival), via, topic->has_history, os::Clock::now());
  if (next_wake_ == os::Time::max() && merger_.deadline() != os::Time::max()) {
    next_wake_ = merger_.deadline();
    changed_.notify_one();
  }
}

std::vector<Wish> Receiver::take_wishes() {
  const os::Lock lock(mutex_);
  return std::exchange(wishes_, {});
}

bool Receiver::await_wishes() {
  os::Lock lock(mutex_);
  while (!stopped_) {
    if (const os::Time now = os::Clock::now(); next_wake_ <= now) {
      merger_.release(now);
      next_wake_ = merger_.deadline();
    }
    if (!wishes_.empty()) return true;
    lock.wait(changed_, next_wake_);
  }
  return false;
}

void Receiver::stop() {
  const os::Lock lock(mutex_);
  stopped_ = true;
  changed_.notify_one();
}

void Receiver::seal() {
  const os::Lock lock(mutex_);
  merger_.release(os::Time::max());
  inbox_.seal();
}

std::vector<Offer> Receiver::offers() const {
  const os::Lock lock(mutex_);
  std::vector<Offer> found;
  for (const auto& [key, topic] : topics_) {
    if (topic.publishers.empty()) continue;
    found.push_back({topic.channel.topic, topic.channel.type, *topic.description, topic.publishers.size(),
                     topic.subscribers.size()});
  }
  return found;
}

}  // namespace reel::transport::rmw_zenoh

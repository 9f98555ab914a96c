#include "transport/ros2/dds/roster.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/hash.hpp"
#include "os/text.hpp"
#include "transport/ros2/names.hpp"

namespace reel::transport::dds {
namespace {

/// Nothing for services, for ROS 2's own graph, and for DDS that is not ROS 2.
std::optional<std::string> ros_topic(const std::string& wire) {
  return wire.starts_with("rt/") ? std::optional(wire.substr(2)) : std::nullopt;
}

/// Why `asked` cannot match `found`, and what to do. Empty if it can.
std::string mismatch(const Endpoint& found, const ros2::Qos& asked) {
  if (!found.obstacle.empty()) {
    return fmt::format("it {}, which ROS 2 does not use; change that in the publisher's DDS profile", found.obstacle);
  }
  const auto unmet = [](std::string_view offered, std::string_view demanded) {
    return fmt::format("it is {}, and a QoS override asks for {}; drop that from --ros2-qos", offered, demanded);
  };
  if (asked.reliable && !found.qos.reliable) return unmet("best-effort", "reliable");
  if (asked.transient_local && !found.qos.transient_local) return unmet("volatile", "transient-local");
  return {};
}

std::string too_many() {
  return fmt::format("reel follows at most {} DDS topics and {} publishers; choose fewer with patterns",
                     Roster::topics_max, Roster::endpoints_max);
}

std::string unheard(std::string_view topic, std::string_view problem) {
  return fmt::format("a publisher of '{}' cannot be heard: {}", os::printable(topic), problem);
}

}  // namespace

void Roster::add_writer(const Endpoint& found) {
  const std::optional<std::string> name = ros_topic(found.topic);
  if (!name) return;
  const Channel channel{*name, ros2::type_from_wire(found.type), found.type_hash};
  if (!ros2::is_wanted(wanted_, {channel.topic, channel.type})) return;
  const ros2::Qos asked = ros2::overridden(found.qos, options_, channel.topic);
  std::string problem = mismatch(found, asked);

  const os::Lock lock(mutex_);
  Writer* writer = enter(found.guid, channel, found.qos);
  if (writer == nullptr) {
    if (std::exchange(overfull_, true)) return;
    inbox_.tell(Alarm{"dds overfull", unheard(channel.topic, too_many())});
    inbox_.lose({}, nullptr, cause::source_failed, 0, std::nullopt);
    return;
  }
  writer->reader = nullptr;
  if (problem.empty()) {
    writer->reader =
        reader_for({found.topic, found.type, found.keyed, asked.reliable, asked.transient_local}, found.type_hash);
    if (writer->reader == nullptr) problem = too_many();
  }
  writer->awaits_reader = std::ranges::count(requests_, writer->reader, &Request::what) > 0;
  set_problem(*writer, problem);
}

Roster::Writer* Roster::enter(const Guid& guid, const Channel& channel, const ros2::Qos& qos) {
  if (topics_.size() == topics_max && !topics_.contains(channel)) return nullptr;
  if (writers_.size() == endpoints_max && !writers_.contains(guid)) {
    if (gone_.empty()) return nullptr;
    inbox_.forget(writers_.at(gone_.front()).id);
    writers_.erase(gone_.front());
    gone_.pop_front();
  }
  Topic& topic = *topics_.try_emplace(channel).first;
  const std::uint64_t id = os::name_hash(os::text_of(std::as_bytes(std::span(guid))));
  const auto [place, is_new] = writers_.try_emplace(guid, Writer{.topic = &topic, .id = id});
  Writer& writer = place->second;
  if (writer.gone) {
    gone_.erase(*std::exchange(writer.gone, std::nullopt));
    writer.came_back = true;
  }
  if (!is_new && writer.topic == &topic && writer.qos == qos) return &writer;

  // A microcontroller can restart with the same GUID, and give it to another topic.
  if (writer.topic != &topic) {
    set_problem(writer, {});
    inbox_.forget(writer.id);
    writer = {.topic = &topic, .id = id};
  }
  writer.qos = qos;
  std::vector<ros2::Qos>& profiles = topic.second.profiles;
  if (profiles.size() < (std::ranges::count(profiles, qos) > 0 ? profiles_max : 2 * profiles_max)) {
    profiles.push_back(qos);
    topic.second.description = std::make_shared<const msg::Description>(
        msg::Description{.encoding = "cdr", .type_hash = channel.type_hash, .qos = ros2::to_yaml(profiles)});
  }
  return &writer;
}

const Subscription* Roster::reader_for(Subscription what, const std::string& type_hash) {
  if (readers_.size() == topics_max && !readers_.contains(what)) return nullptr;
  const auto [reader, is_new] = readers_.try_emplace(std::move(what), type_hash);
  if (is_new) {
    requests_.push_back({&reader->first, &reader->second});
    requested_.notify_one();
  }
  return &reader->first;
}

void Roster::set_problem(Writer& writer, const std::string& problem) {
  const std::string& topic = writer.topic->first.topic;
  const std::string text = problem.empty() ? problem : unheard(topic, problem);
  if (text == writer.alarm) return;
  const std::string key = fmt::format("dds writer {:016x}", writer.id);
  if (!writer.alarm.empty()) {
    inbox_.tell(Alarm{
        key, fmt::format("the publisher of '{}' that could not be heard has gone or changed", os::printable(topic)),
        true});
  }
  if (!text.empty()) {
    inbox_.tell(Alarm{key, text});
    inbox_.lose(writer.topic->first, writer.topic->second.description, cause::source_failed, 0, std::nullopt);
  }
  writer.alarm = text;
}

void Roster::remove_writer(const Guid& guid) {
  const os::Lock lock(mutex_);
  const auto found = writers_.find(guid);
  if (found == writers_.end() || found->second.gone) return;
  found->second.gone = gone_.insert(gone_.end(), guid);
  set_problem(found->second, {});
}

void Roster::add_subscriber(const Endpoint& found) {
  const std::optional<std::string> name = ros_topic(found.topic);
  if (!name) return;
  const os::Lock lock(mutex_);
  if (subscribers_.size() < endpoints_max) subscribers_[found.guid] = {*name, ros2::type_from_wire(found.type)};
}

void Roster::remove_subscriber(const Guid& guid) {
  const os::Lock lock(mutex_);
  subscribers_.erase(guid);
}

void Roster::receive(const Subscription* reader, const Guid& from, Received sample) {
  // Held until the inbox has it, because a writer's messages can come on several threads.
  const os::Lock lock(mutex_);
  const auto found = writers_.find(from);
  if (found == writers_.end() || found->second.reader == nullptr) return;
  Writer& writer = found->second;
  if (reader == writer.reader) {
    writer.awaits_reader = false;
  } else if (!writer.awaits_reader || writer.reader->transient_local || sample.sequence == 0) {
    // A reader that asks for less hears it too. That one only stands in while the right one is being made, and not
    // if it would overtake the history, or if a repeat could not be told.
    return;
  }
  if (sample.sequence != 0 && sample.sequence <= writer.last) {
    if (!writer.came_back || sample.source_ns <= writer.latest_ns) return;
    // An old number with a new time is no repeat: the writer has restarted with its old GUID.
    inbox_.forget(writer.id);
    writer = {.topic = writer.topic, .id = writer.id + 1, .qos = writer.qos, .reader = writer.reader};
  }
  writer.came_back = false;
  writer.latest_ns = std::max(writer.latest_ns, sample.source_ns);
  writer.last = std::max(writer.last, sample.sequence);
  if (sample.is_message) return pass_on(writer, std::move(sample));
  if (sample.sequence == 0) return inbox_.excuse(writer.id);
  ++writer.not_messages;
}

void Roster::pass_on(Writer& writer, Received sample) {
  if (writer.reader->keyed && writer.reader->transient_local) {
    const os::Time now = os::Clock::now();
    if (!writer.first_heard) writer.first_heard = now;
    if (now - *writer.first_heard < keyed_history_time) inbox_.excuse(writer.id);
  }
  // A writer in this process gives no numbers, and loses nothing on the way.
  const Origin numbering{writer.id, (sample.sequence != 0 ? sample.sequence : ++writer.last) - writer.not_messages};
  const auto& [channel, described] = *writer.topic;
  if (sample.no_memory) return inbox_.lose(channel, described.description, cause::no_memory, 1, numbering);
  inbox_.push(channel, {.payload = std::move(sample.payload),
                        .numbering = numbering,
                        .latched = writer.qos.transient_local,
                        .description = described.description,
                        .envelope = Envelope{.publish_ns = sample.source_ns,
                                             .sequence = static_cast<std::uint32_t>(sample.sequence)}});
}

std::optional<Roster::Request> Roster::next_request() {
  os::Lock lock(mutex_);
  while (!closed_ && requests_.empty()) lock.wait(requested_);
  if (closed_) return std::nullopt;
  const Request next = requests_.front();
  requests_.pop_front();
  return next;
}

void Roster::failed(const Request& request, std::string_view reason) {
  inbox_.tell(
      Alarm{"dds topic " + os::printable(request.what->topic), unheard(*ros_topic(request.what->topic), reason)});
  inbox_.lose({}, nullptr, cause::source_failed, 0, std::nullopt);
}

void Roster::close() {
  const os::Lock lock(mutex_);
  closed_ = true;
  requested_.notify_all();
}

std::vector<Offer> Roster::offers() const {
  const os::Lock lock(mutex_);
  std::map<const Topic*, std::size_t> publishers;
  for (const auto& [guid, writer] : writers_) {
    if (!writer.gone) ++publishers[writer.topic];
  }
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> subscribers;
  for (const auto& [guid, name] : subscribers_) ++subscribers[{name.first, name.second}];
  std::vector<Offer> all;
  for (const Topic& topic : topics_) {
    const auto live = publishers.find(&topic);
    if (live == publishers.end()) continue;
    const Channel& name = topic.first;
    all.push_back(
        {name.topic, name.type, *topic.second.description, live->second, subscribers[{name.topic, name.type}]});
  }
  return all;
}

}  // namespace reel::transport::dds

#include "record/admit/catalog.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "msg/schema/type_version.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "record/settings.hpp"
#include "transport/table.hpp"

namespace reel::record {
namespace {

bool is_only_declared(const Stream& stream) { return stream.declared && stream.pulse->read().count == 0; }

bool is_of(const Stream& stream, shm::TopicName name) {
  const std::string& topic = stream.stored.topic;
  // A declared stream has its topic as the settings spell it, which may differ by the leading slash.
  return topic_of(stream).type == name.type && (topic == name.topic || (stream.declared && names_topic(topic, name)));
}

/// Whether the messages of `wanted` may go into `stream`, which has their channel. As in a file, versions are never
/// joined, but a stream without one joins any.
bool takes(const Stream& stream, const store::Stream& wanted) {
  const std::string own = msg::type_version(stream.stored.type, stream.latest().description);
  const std::string other = msg::type_version(wanted.type, wanted.description);
  return !stream.provisional && (own.empty() || other.empty() || own == other);
}

}  // namespace

Catalog::Catalog(const RecorderOptions& options, msg::TypeBook types, store::ExistingFile earlier, Log& log)
    : options_(options),
      log_(log),
      types_(std::move(types)),
      earlier_(std::move(earlier.continued)),
      maker_(options, std::move(earlier.names), earlier_) {}

Catalog::Found Catalog::find(shm::TopicName name, std::optional<ByteView> payload, const msg::Description* said) {
  const std::string_view hash = said != nullptr ? std::string_view(said->type_hash) : std::string_view();
  os::Lock lock(mutex_);
  while (true) {
    const Stream* before = known(name, hash);
    if (before != nullptr && (!before->provisional || !payload)) {
      if (said != nullptr) before->revisions->hear(before->stored, *said);
      return {before};
    }
    if (before == nullptr && by_topic_.size() == streams_max) return {};
    lock.unlock();
    TypeChoice choice = type_of(before != nullptr ? topic_of(*before) : name, payload,
                                {.description = said != nullptr ? *said : msg::Description()});
    lock.lock();
    // Another thread may have been faster.
    if (known(name, hash) != before || (before == nullptr && by_topic_.size() == streams_max)) continue;
    const std::set<const Stream*> others = variants(name);
    const auto same = std::ranges::find_if(others, [&](const Stream* other) { return takes(*other, choice.stream); });
    if (before == nullptr && same != others.end()) {
      enter(**same, hash);
      continue;
    }
    auto [made, notes] = maker_.make(std::move(choice),
                                     {.first = payload,
                                      .before = before,
                                      .announced = said != nullptr,
                                      .variant = before != nullptr ? before->variant : others.size()},
                                     streams_);
    const Stream& stream = streams_.emplace_back(std::move(made));
    std::erase_if(by_topic_, [before](const auto& entry) { return entry.second == before; });
    enter(stream, hash);
    lock.unlock();
    if (stream.provisional) return {&stream};
    announce(stream, notes);
    return {&stream, before};
  }
}

void Catalog::enter(const Stream& stream, std::string_view hash) {
  by_topic_.try_emplace({stream.stored.topic, topic_of(stream).type, *hashes_.emplace(hash).first}, &stream);
}

const Stream* Catalog::add(shm::TopicName name, std::optional<ByteView> payload, const Given& given) {
  TypeChoice choice = type_of(name, payload, given);
  os::Lock lock(mutex_);
  if (streams_.size() >= streams_max) return nullptr;
  auto [made, notes] =
      maker_.make(std::move(choice), {.first = payload, .name = given.name, .store = given.store}, streams_);
  Stream& stream = streams_.emplace_back(std::move(made));
  stream.provisional = false;  // No message of it is still to come.
  enter(stream, "");
  lock.unlock();
  announce(stream, notes);
  return &stream;
}

TypeChoice Catalog::type_of(shm::TopicName name, std::optional<ByteView> payload, const Given& given) {
  const shm::TopicName channel{name.topic, given.description.bare_channel ? "" : name.type};
  const std::string_view source = given.name.empty() ? name.topic : given.name;
  const std::string_view setting = type_setting(options_, channel, store::plain_stream_name(source));
  const os::Lock lock(types_mutex_);
  return choose_type({name, given.description, payload.value_or(ByteView()), setting}, types_, earlier_);
}

void Catalog::announce(const Stream& stream, const std::vector<std::string>& notes) {
  const store::Stream& stored = stream.stored;
  const bool is_for_dimos =
      options_.from.empty() || !std::ranges::all_of(options_.from, &transport::Entry::is_ros2, transport::entry_of);
  log_(LogLevel::info,
       fmt::format("new stream {}: topic {}, {}, codec {}{}", stored.name, os::printable(stored.topic),
                   stored.type.empty() ? "untyped" : os::printable(stored.type), os::printable(stored.codec),
                   !stream.store                                 ? " (only for poses, and not stored)"
                   : is_for_dimos && stored.python_class.empty() ? " (dimos will not list it)"
                                                                 : ""));
  for (const std::string& note : notes) {
    if (log_.first(note)) log_(LogLevel::warning, note);
  }
}

const Stream* Catalog::known(shm::TopicName name, std::string_view hash) const {
  if (const auto found = by_topic_.find({name.topic, name.type, hash}); found != by_topic_.end()) return found->second;
  for (const auto& [key, stream] : by_topic_) {
    const std::string_view its_hash = std::get<2>(key);
    if ((its_hash == hash || (its_hash.empty() && stream->provisional)) && is_of(*stream, name)) return stream;
  }
  return nullptr;
}

std::set<const Stream*> Catalog::variants(shm::TopicName name) const {
  std::set<const Stream*> found;
  for (const auto& [key, stream] : by_topic_) {
    if (is_of(*stream, name)) found.insert(stream);
  }
  return found;
}

std::vector<const store::Stream*> Catalog::declare(Moment moment) {
  for (const auto& [key, settings] : options_.streams) {
    if (!settings.declared) continue;
    os::Lock lock(mutex_);
    const bool appeared = maker_.has_used(key);
    lock.unlock();
    // Without a `#` the topic may yet come with any type.
    if (appeared || (moment == Moment::start && settings.topic.find('#') == std::string::npos)) continue;
    std::ignore = find(shm::split_channel(settings.topic), std::nullopt);
  }
  std::vector<const store::Stream*> declared;
  const os::Lock lock(mutex_);
  for (const auto& [topic, stream] : by_topic_) {
    if (stream->declared && stream->store && (!stream->provisional || moment == Moment::close))
      declared.push_back(&stream->stored);
  }
  return declared;
}

bool Catalog::has_appeared(const std::string& key, const StreamOptions& settings) const {
  if (!settings.declared) return maker_.has_used(key);
  return std::ranges::any_of(streams_, [&](const Stream& stream) {
    return names_topic(settings.topic, topic_of(stream)) && !is_only_declared(stream);
  });
}

Catalog::Roll Catalog::roll() {
  Roll roll;
  const os::Lock lock(mutex_);
  for (const Stream& stream : streams_) {
    if (!stream.provisional && !is_only_declared(stream)) roll.streams.push_back(&stream);
  }
  for (const auto& [key, settings] : options_.streams) {
    if (settings.expected_rate_hz && !has_appeared(key, settings)) roll.awaited[key] = *settings.expected_rate_hz;
  }
  return roll;
}

std::vector<Unmet> Catalog::unmet() {
  const os::Lock lock(mutex_);
  std::vector<Unmet> all = maker_.overruled();
  for (const auto& [key, settings] : options_.streams) {
    if (!has_appeared(key, settings)) {
      all.push_back(
          {"stream " + key,
           settings.topic.empty()
               ? fmt::format("no stream called '{}' appeared, so its settings had no effect; {}", os::printable(key),
                             advice_on_name(key, "check the name"))
               : fmt::format("{}: nothing was heard on its topic {}; {}", key, os::printable(settings.topic),
                             advice_on_name(settings.topic, "check the topic, its publisher and what is excluded"))});
    }
    const auto* latest = std::get_if<pose::Latest>(&settings.pose);
    if (latest == nullptr || maker_.has_leader(latest->stream)) continue;
    all.push_back({leader_key(latest->stream),
                   fmt::format("{}: its pose is to come from '{}', but no such stream appeared; {}", os::printable(key),
                               os::printable(latest->stream),
                               advice_on_name(latest->stream, "check the name, and that the stream is recorded"))});
  }
  const TfOptions& tf = options_.tf;
  const TfOptions usual = usual_tf(options_);
  if ((tf.world_frame != usual.world_frame || tf.default_frame != usual.default_frame ||
       tf.tolerance != usual.tolerance) &&
      std::ranges::none_of(streams_,
                           [](const Stream& stream) { return stream.type.is_tf() && !is_only_declared(stream); })) {
    all.push_back({tf_settings_key, "the tf settings had no effect, because no tf was heard; record its topic too"});
  }
  const auto is_compactable = [](const Stream& stream) {
    return stream.store && !is_only_declared(stream) && (stream.type.is_image() || stream.type.is_cloud());
  };
  if (options_.compact && std::ranges::none_of(streams_, is_compactable)) {
    all.push_back({"compact",
                   "--compact had no effect, because no image or point cloud was heard; for other streams, "
                   "choose a codec such as zstd+lcm"});
  }
  return all;
}

void Catalog::review(os::Duration listened) {
  std::vector<std::string> notes;
  std::set<const Stream*> seen;
  os::Lock lock(mutex_);
  for (const auto& [topic, stream] : by_topic_) {
    const store::Stream& stored = stream->stored;
    if (!stored.expected_rate_hz || !seen.insert(stream).second) continue;
    const auto messages = static_cast<double>(stream->pulse->read().count);
    const double seconds = os::to_seconds(listened);
    // One more, since a run may end just before a message is due.
    if (messages + 1 >= *stored.expected_rate_hz * seconds / 2) continue;
    notes.push_back(fmt::format("{}: heard at {:.4g} Hz over {}, far below the expected {:g} Hz; check its publisher",
                                stored.name, messages / seconds, os::format_duration(listened),
                                *stored.expected_rate_hz));
  }
  lock.unlock();
  for (const std::string& note : notes) log_(LogLevel::warning, note);
}

}  // namespace reel::record

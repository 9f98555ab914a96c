#include "record/settings.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "msg/tf/transform.hpp"
#include "msg/tf/world_frame.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "record/wiring.hpp"
#include "shm/files/layout.hpp"
#include "store/format/notes.hpp"
#include "store/format/stream_names.hpp"
#include "transport/table.hpp"

namespace reel::record {
namespace {

constexpr os::Duration zero{0};

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(Errc::invalid_argument, otherwise);
}

/// Two or more identifiers, joined by dots.
bool is_class_path(std::string_view text) {
  bool starts_part = true;
  for (const char c : text) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    if (!letter && (starts_part || (c != '.' && (c < '0' || c > '9')))) return false;
    starts_part = c == '.';
  }
  return !starts_part && text.find('.') != std::string_view::npos;
}

void check_stream(const std::string& key, const StreamOptions& stream) {
  shm::check_name("stream", key);
  const auto demand = [&](bool holds, std::string_view otherwise) {
    require(holds, fmt::format("stream '{}': {}", os::printable(key), otherwise));
  };
  demand(stream.python_class.empty() || is_class_path(stream.python_class),
         fmt::format("'{}' is no Python class; write it as module.Class", os::printable(stream.python_class)));
  demand(stream.type.size() <= shm::name_bytes_max &&
             stream.type.find_first_of(std::string_view("# \0", 3)) == std::string::npos,
         fmt::format("'{}' is no name of a type; write it as pkg.Type or pkg/msg/Type", os::printable(stream.type)));
  demand(stream.queue_messages != 0U && stream.queue_bytes != 0U, "a queue of size 0 can hold nothing; raise it");
  demand(!stream.declared || !stream.topic.empty(), "it is declared, but has no topic; give it one");
  const double rate = stream.expected_rate_hz.value_or(1);
  demand(std::isfinite(rate) && rate > 0, "the expected rate is no positive number; give it in messages a second");
  if (const auto* latest = std::get_if<pose::Latest>(&stream.pose)) {
    demand(!latest->stream.empty(), "its pose rule `latest` names no stream; name the one to take the pose from");
    demand(latest->stream != key, "its pose rule `latest` names the stream itself; name another, or use `self`");
    demand(latest->max_age.value_or(zero) >= zero, "the maximum age of its pose is negative; make it zero or more");
  }
  const auto* function = std::get_if<pose::Function>(&stream.pose);
  demand(function == nullptr || *function, "its pose function is empty; give one, or choose another rule");
}

void check_chosen_names(const RecorderOptions& options) {
  store::StreamNames names;
  std::multimap<std::string_view, std::pair<std::string_view, std::string_view>> by_topic;  // To the type and key.
  for (const auto& [key, stream] : options.streams) {
    if (stream.topic.empty()) continue;
    shm::check_name("topic", stream.topic);
    names.reserve(key);
    const auto [topic, type] = shm::split_channel(os::without_slash(stream.topic));
    for (auto [other, end] = by_topic.equal_range(topic); other != end; ++other) {
      if (!type.empty() && !other->second.first.empty() && type != other->second.first) continue;
      throw Error(Errc::invalid_argument, fmt::format("the streams '{}' and '{}' both record the topic {}; remove one",
                                                      other->second.second, key, os::printable(stream.topic)));
    }
    by_topic.emplace(topic, std::pair<std::string_view, std::string_view>(type, key));
  }
}

/// A pattern that matches `topic` and nothing else, unless escaping makes it too long.
std::string literal(const std::string& topic) {
  std::string pattern;
  for (const char c : topic) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern.size() <= shm::name_bytes_max ? pattern : topic;
}

/// A pattern for the topics that settings under `key` apply to. An underscore in a name may have been anything.
std::string subject_of(const std::string& key, const StreamOptions& stream) {
  if (!stream.topic.empty()) return literal(stream.topic);
  std::string pattern = literal(key);
  if (store::plain_stream_name(key) != key) return pattern;
  std::ranges::replace(pattern, '_', '?');
  return pattern;
}

void check_parts(const RecorderOptions& options) {
  require(options.split_bytes != 0U && options.keep_bytes != 0U && options.split_time.value_or(os::tick) > zero &&
              options.snapshot.value_or(os::tick) > zero,
          "the split size, split time, size to keep and snapshot length must be above zero; raise or omit them");
  require(!options.snapshot || !(options.split_bytes || options.split_time),
          "a black box writes one part for each snapshot; leave out the size and time to split at");
  require(!options.keep_bytes || starts_in_parts(options),
          "only whole parts can be deleted; give a size or time to split at, along with the size to keep");
  require(!starts_in_parts(options) || options.on_existing != OnExisting::replace_streams,
          "streams cannot be replaced in parts; append to them, or have them backed up or overwritten");
}

void check_meta(const std::map<std::string, std::string>& meta) {
  for (const auto& [key, value] : meta) {
    require(key != "host" && key != "reel_version" && key != store::recording_note && key != store::part_note,
            fmt::format("reel itself notes '{}'; choose another key", key));
    shm::check_name("key of a note", key);
    require(value.size() <= text_bytes_max, fmt::format("the note '{}' is over 4 KiB; shorten it", os::printable(key)));
  }
}

/// The topics to record, with the queue that each is to have.
shm::Interest interest_with_queues(const RecorderOptions& options) {
  std::vector<std::string> patterns = options.include;
  for (const auto& [key, stream] : options.streams) {
    if (!options.include.empty() && !stream.topic.empty()) patterns.push_back(literal(stream.topic));
  }
  if (patterns.empty()) patterns.emplace_back("*");
  auto interest = shm::Interest::of(
      patterns,
      {.delivery = Delivery::queued, .queue_messages = options.queue_messages, .queue_bytes = options.queue_bytes});
  const RecorderOptions usual;
  for (shm::Rule& rule : interest.rules) {
    rule.chosen = options.queue_bytes != usual.queue_bytes || options.queue_messages != usual.queue_messages;
  }
  for (const std::string& pattern : options.exclude) interest.rules.insert(interest.rules.begin(), {pattern});
  interest.elastic = true;
  interest.ignore_leading_slash = true;
  for (const auto& [key, stream] : options.streams) {
    if (!stream.queue_messages && !stream.queue_bytes) continue;
    interest.rules.insert(interest.rules.begin(),
                          {.pattern = subject_of(key, stream),
                           .queue_messages = stream.queue_messages.value_or(options.queue_messages),
                           .queue_bytes = stream.queue_bytes.value_or(options.queue_bytes),
                           .only_sizes = true,
                           .chosen = true});
  }
  return interest;
}

}  // namespace

void check(const RecorderOptions& options) {
  require(!options.output.empty(), "the recorder has no output; name the file to write");
  require(options.memory_bytes >= os::kib, "the memory budget cannot hold a message; give it at least 1 KiB");
  require(options.commit_interval >= zero && options.sync_interval >= zero,
          "an interval is negative; make it zero or more");
  require(options.drain_timeout > zero, "the drain timeout leaves no time to close the file; make it more than zero");
  require(options.duration.value_or(os::tick) > zero, "the duration leaves no time to record; make it more than zero");
  require(options.encoder_threads <= 256, "there are too many encoder threads; use at most 256");
  require(options.tf.tolerance >= zero, "the tf tolerance is negative; make it zero or more");
  for (const std::string& frame : {options.tf.world_frame, options.tf.default_frame}) {
    static_assert(shm::name_bytes_max == msg::frame_bytes_max);
    shm::check_name("tf frame", frame);
  }
  for (const auto& [key, stream] : options.streams) check_stream(key, stream);
  for (const QosOverride& each : options.ros2.qos) shm::check_name("pattern of a QoS override", each.pattern);
  check_chosen_names(options);
  check_parts(options);
  check_meta(options.meta);
  std::ignore = interest_with_queues(options).encode();
}

Wiring Wiring::of(const RecorderOptions& options) {
  check(options);
  Wiring wiring{
      .store = {.on_existing = options.on_existing, .keep_backups = options.keep_backups, .storage = options.storage},
      .types = msg::TypeBook(options.types),
      .patterns = std::make_shared<Patterns>(options)};
  shm::Interest interest = interest_with_queues(options);
  interest.on_unwanted = [patterns = wiring.patterns](shm::TopicName name) { patterns->note_unwanted(name); };
  wiring.sources = transport::open_sources(options, interest);
  return wiring;
}

bool hears_ros2(const RecorderOptions& options) noexcept {
  return std::ranges::any_of(options.from, &transport::Entry::is_ros2, transport::entry_of);
}

TfOptions usual_tf(const RecorderOptions& options) {
  return hears_ros2(options) ? TfOptions{.world_frame = std::string(msg::auto_world_frame)} : TfOptions();
}

RecorderOptions with_world_frame(RecorderOptions options) {
  std::string& frame = options.tf.world_frame;
  if (frame == TfOptions().world_frame) frame = usual_tf(options).world_frame;
  if (hears_ros2(options) && frame.size() > 1 && frame.starts_with('/')) frame.erase(0, 1);
  return options;
}

bool starts_in_parts(const RecorderOptions& options) noexcept {
  return options.split_bytes || options.split_time || options.snapshot;
}

bool names_topic(std::string_view text, shm::TopicName name) noexcept {
  const std::string_view topic = os::without_slash(name.topic);
  const shm::TopicName typed = shm::split_channel(os::without_slash(text));
  return os::without_slash(text) == topic || (typed.topic == topic && typed.type == name.type);
}

}  // namespace reel::record

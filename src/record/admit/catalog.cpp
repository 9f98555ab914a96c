#include "record/admit/catalog.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "msg/schema/type_version.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "record/admit/stream_type.hpp"
#include "record/settings.hpp"
#include "store/read/command_streams.hpp"

namespace reel::record {
namespace {

const PoseRule by_tf = pose::Tf{};
const PoseRule no_pose = pose::None{};

shm::TopicName topic_of(const Stream& stream) { return channel_of(stream.stored); }

bool is_only_declared(const Stream& stream) { return stream.declared && stream.pulse->read().count == 0; }

/// Lets the hot path skip the codec, or spare its work, where the codec allows that.
void prepare_codec(Stream& stream) {
  stream.built_in = dynamic_cast<const codec::BuiltIn*>(stream.codec.get());
  if (stream.built_in == nullptr) return;
  const codec::Form form = stream.built_in->traits().form;
  if (form == codec::Form::compressed) stream.pause = std::make_unique<CompressionPause>();
  if (form != codec::Form::verbatim || std::holds_alternative<pose::Function>(*stream.pose)) return;
  stream.built_in = nullptr;
  stream.codec.reset();
}

}  // namespace

Catalog::Catalog(const RecorderOptions& options, msg::TypeBook types, store::ExistingFile earlier, Log& log)
    : options_(options), log_(log), types_(std::move(types)), earlier_(std::move(earlier)) {
  for (const auto& [key, settings] : options_.streams) {
    try {
      if (!settings.topic.empty()) earlier_.names.reserve(key);
    } catch (const Error& error) {
      refused_names_[key] = error.what();  // The run has begun, and another name loses nothing.
    }
  }
}

Catalog::Found Catalog::find(shm::TopicName name, std::optional<ByteView> payload) {
  os::Lock lock(mutex_);
  const Stream* before = known(name);
  if (before != nullptr && (!before->provisional || !payload)) return {before};
  if (before == nullptr && by_topic_.size() == streams_max) return {};
  const Stream& stream = streams_.emplace_back(describe(before != nullptr ? topic_of(*before) : name, payload, {}));
  by_topic_[{stream.stored.topic, topic_of(stream).type}] = &stream;
  const Notes notes = std::exchange(notes_, {});
  lock.unlock();
  if (stream.provisional) return {&stream};
  announce(stream, notes);
  return {&stream, before};
}

const Stream* Catalog::add(shm::TopicName name, std::optional<ByteView> payload, const Given& given) {
  os::Lock lock(mutex_);
  if (streams_.size() >= streams_max) return nullptr;
  Stream& stream = streams_.emplace_back(describe(name, payload, given));
  stream.provisional = false;  // No message of it is still to come.
  by_topic_.try_emplace({stream.stored.topic, topic_of(stream).type}, &stream);
  const Notes notes = std::exchange(notes_, {});
  lock.unlock();
  announce(stream, notes);
  return &stream;
}

void Catalog::announce(const Stream& stream, const Notes& notes) {
  const store::Stream& stored = stream.stored;
  log_(LogLevel::info,
       fmt::format("new stream {}: topic {}, {}, codec {}{}", stored.name, os::printable(stored.topic),
                   stored.type.empty() ? "untyped" : os::printable(stored.type), os::printable(stored.codec),
                   !stream.store                 ? " (only for poses, and not stored)"
                   : stored.python_class.empty() ? " (dimos will not list it)"
                                                 : ""));
  for (const std::string& note : notes) {
    if (log_.first(note)) log_(LogLevel::warning, note);
  }
}

const Stream* Catalog::known(shm::TopicName name) const {
  if (const auto found = by_topic_.find({name.topic, name.type}); found != by_topic_.end()) return found->second;
  // A declared stream has its topic as the settings spell it, which may differ by the leading slash.
  for (const auto& [key, stream] : by_topic_) {
    if (stream->declared && key.second == name.type && names_topic(key.first, name)) return stream;
  }
  return nullptr;
}

std::vector<const store::Stream*> Catalog::declare(Moment moment) {
  for (const auto& [key, settings] : options_.streams) {
    if (!settings.declared) continue;
    os::Lock lock(mutex_);
    const bool appeared = settings_used_.contains(key);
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

Stream Catalog::describe(shm::TopicName name, std::optional<ByteView> payload, const Given& given) {
  const ByteView first = payload.value_or(ByteView());
  const shm::TopicName channel{name.topic, given.description.bare_channel ? "" : name.type};
  const std::string_view source = given.name.empty() ? name.topic : given.name;
  const std::string_view setting = type_setting(options_, channel, store::plain_stream_name(source));
  TypeChoice choice = choose_type({name, given.description, first, setting}, types_, earlier_.continued);
  Stream stream{.stored = std::move(choice.stream), .type = std::move(choice.type), .store = given.store};
  stream.stored.name = choose_name(stream.stored, source);
  if (!choice.notice.empty()) notes_.push_back(fmt::format("{}: {}", stream.stored.name, choice.notice));
  if (!choice.overruled.empty()) overrule(fmt::format("{}: {}", stream.stored.name, choice.overruled));
  const StreamOptions settings = gather_settings(stream);
  // Commands come only while somebody gives them.
  stream.sporadic = settings.sporadic || store::is_surely_command({stream.stored.name, name.topic, stream.stored.type});

  const bool may_be_jpeg = options_.jpeg_color && stream.type.is_image();
  stream.codec = settings.codec;
  if (!stream.codec && may_be_jpeg && stream.type.picture(first).value_or(msg::Image{}).is_color())
    stream.codec = make_codec("jpeg");
  stream.codec = stream.codec ? codec::suited(stream.codec, stream.type) : codec::default_codec(stream.type, first);
  stream.stored.codec = stream.codec->id();
  if (!continue_earlier(stream, settings)) {
    choose_class(stream, settings.python_class);
    const bool is_untyped = stream.stored.type.empty();
    stream.provisional =
        !payload && (settings.codec ? is_untyped && types_.can_recognise() : is_untyped || may_be_jpeg);
  }
  prepare_codec(stream);
  find_followers(stream);
  stream.reads_pose =
      stream.type.has_pose() && (std::holds_alternative<pose::Self>(*stream.pose) || !stream.followed_as.empty());
  return stream;
}

void Catalog::overrule(std::string sentence) {
  overruled_.push_back({sentence, sentence});
  notes_.push_back(std::move(sentence));
}

void Catalog::choose_class(Stream& stream, const std::string& wanted) {
  store::Stream& stored = stream.stored;
  const bool honoured = !wanted.empty() && codec::dimos_has(stored.codec);
  stored.python_class = honoured ? wanted : codec::python_class(stream.type, stored.codec);
  if (honoured || wanted.empty()) return;
  overrule(
      fmt::format("{}: its Python class has no effect, because dimos cannot read the codec {}; choose lcm "
                  "if the class decodes these messages",
                  stored.name, os::printable(stored.codec)));
}

/// `source` is what the name is made of, unless the settings give one.
std::string Catalog::choose_name(const store::Stream& stream, std::string_view source) {
  const shm::TopicName name = channel_of(stream);
  // A loss has come before the message that tells the type.
  if (const Stream* before = known(name);
      before != nullptr && before->provisional && before->stored.type != stream.type)
    return before->stored.name;
  const auto is_its_twin = [&](const store::Stream& other) { return are_twins(stream, other); };
  const bool has_twin = std::ranges::any_of(streams_, is_its_twin, &Stream::stored) ||
                        std::ranges::any_of(std::views::values(earlier_.continued), is_its_twin);
  const std::string apart = fmt::format("{}#{}", source, name.type);
  if (has_twin) source = apart;
  const std::string version = msg::type_version(stream.type, stream.description);
  for (const auto& [key, settings] : options_.streams) {
    if (settings.topic.empty() || !names_topic(settings.topic, name)) continue;
    const auto refused = refused_names_.find(key);
    std::string given = earlier_.names.assign(source, stream.type, refused == refused_names_.end() ? key : "", version);
    if (given == key) return given;
    overrule(fmt::format(
        "{}: {}", given,
        refused != refused_names_.end()
            ? refused->second
            : fmt::format("it cannot be called '{}', because a stream of another type has that name", key)));
    return given;
  }
  std::string given =
      earlier_.names.assign(source, stream.type, has_twin ? name_in(earlier_.continued, stream) : "", version);
  if (const std::string plain = store::plain_stream_name(source);
      given != plain && !earlier_.continued.contains(given)) {
    const auto other = earlier_.continued.find(plain);
    const bool is_other_version = other != earlier_.continued.end() && other->second.topic == stream.topic &&
                                  other->second.type == stream.type && !has_twin;
    notes_.push_back(
        is_other_version
            ? fmt::format("{}: this is a new stream, because the file's stream {} has another definition of {}", given,
                          plain, os::printable(stream.type))
            : fmt::format("{}: the name {} is taken by another stream or table; name this stream in the settings",
                          given, plain));
  }
  return given;
}

StreamOptions Catalog::gather_settings(Stream& stream) {
  StreamOptions gathered;
  stream.pose = stream.type.is_tf() ? &no_pose : &by_tf;
  // Settings keyed by the topic come last, and win: it is more exact than the name.
  for (const bool by_name : {true, false}) {
    for (const auto& [key, settings] : options_.streams) {
      const bool is_name =
          settings.topic.empty() ? key == stream.stored.name : names_topic(settings.topic, topic_of(stream));
      const bool is_topic = !is_name && settings.topic.empty() && names_topic(key, topic_of(stream));
      if (!(by_name ? is_name : is_topic)) continue;
      settings_used_.insert(key);
      if (settings.codec) gathered.codec = settings.codec;
      if (!settings.python_class.empty()) gathered.python_class = settings.python_class;
      gathered.sporadic = gathered.sporadic || settings.sporadic;
      stream.declared = stream.declared || settings.declared;
      stream.store = stream.store && settings.store;
      stream.pose_optional = stream.pose_optional || settings.pose_optional;
      if (settings.expected_rate_hz) stream.stored.expected_rate_hz = settings.expected_rate_hz;
      if (!std::holds_alternative<pose::Tf>(settings.pose)) stream.pose = &settings.pose;
    }
  }
  return gathered;
}

bool Catalog::continue_earlier(Stream& stream, const StreamOptions& settings) {
  store::Stream& stored = stream.stored;
  const auto found = earlier_.continued.find(stored.name);
  if (found == earlier_.continued.end()) return false;
  const store::Stream* earlier = &found->second;
  const std::string codec = os::printable(earlier->codec);
  if (earlier->codec != stored.codec) {
    const auto set_apart = [&](std::string_view why) REEL_REQUIRES(mutex_) {
      stored.name = earlier_.names.assign(fmt::format("{}#{}", stored.topic, earlier->name), stored.type);
      notes_.push_back(fmt::format("{}: this is a new stream, because the file's stream {} has the codec {}, which {}",
                                   stored.name, earlier->name, codec, why));
      return false;
    };
    if (settings.codec && codec::is_lossy(earlier->codec)) return set_apart("is lossy");
    if (codec::find(earlier->codec) == nullptr) return set_apart("this recorder lacks");
    stream.codec = make_codec(earlier->codec);
    std::string kept = fmt::format(
        "{}: it keeps the codec {} that it has in the file, instead of {}; to change it, "
        "replace the stream or record to a new file",
        stored.name, codec, os::printable(stored.codec));
    if (settings.codec) {
      overrule(std::move(kept));
    } else if (codec::is_lossy(earlier->codec)) {
      notes_.push_back(std::move(kept));
    }
  }
  if (!settings.python_class.empty() && settings.python_class != earlier->python_class) {
    overrule(
        fmt::format("{}: it keeps the Python class that it has in the file; to change it, replace the "
                    "stream or record to a new file",
                    stored.name));
  }
  if (!earlier->topic.empty() && earlier->topic != stored.topic) {
    notes_.push_back(fmt::format(
        "{}: the topic {} is added to this stream, which the file lists under {}; rename one to keep them apart",
        stored.name, os::printable(stored.topic), os::printable(earlier->topic)));
  }
  stored.codec = earlier->codec;
  stored.python_class = earlier->python_class;
  return true;
}

void Catalog::find_followers(Stream& stream) {
  for (const auto& [key, settings] : options_.streams) {
    const auto* latest = std::get_if<pose::Latest>(&settings.pose);
    if (latest == nullptr || std::ranges::count(stream.followed_as, latest->stream) > 0) continue;
    const auto declared = options_.streams.find(latest->stream);
    const bool has_topic = declared != options_.streams.end() && !declared->second.topic.empty();
    if (has_topic ? names_topic(declared->second.topic, topic_of(stream))
                  : latest->stream == stream.stored.name || names_topic(latest->stream, topic_of(stream))) {
      stream.followed_as.emplace_back(latest->stream);
      leaders_seen_.insert(latest->stream);
    }
  }
}

bool Catalog::has_appeared(const std::string& key, const StreamOptions& settings) const {
  if (!settings.declared) return settings_used_.contains(key);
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
  std::vector<Unmet> all = overruled_;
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
    if (latest == nullptr || leaders_seen_.contains(latest->stream)) continue;
    all.push_back({leader_key(latest->stream),
                   fmt::format("{}: its pose is to come from '{}', but no such stream appeared; {}", os::printable(key),
                               os::printable(latest->stream),
                               advice_on_name(latest->stream, "check the name, and that the stream is recorded"))});
  }
  const TfOptions& tf = options_.tf;
  const TfOptions usual;
  if ((tf.world_frame != usual.world_frame || tf.default_frame != usual.default_frame ||
       tf.tolerance != usual.tolerance) &&
      std::ranges::none_of(streams_,
                           [](const Stream& stream) { return stream.type.is_tf() && !is_only_declared(stream); })) {
    all.push_back({tf_settings_key, "the tf settings had no effect, because no tf was heard; record its topic too"});
  }
  return all;
}

void Catalog::review(os::Duration listened) {
  Notes notes;
  os::Lock lock(mutex_);
  for (const auto& [topic, stream] : by_topic_) {
    const store::Stream& stored = stream->stored;
    if (!stored.expected_rate_hz) continue;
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

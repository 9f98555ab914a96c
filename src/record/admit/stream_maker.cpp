#include "record/admit/stream_maker.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "formats/rosbag2/qos.hpp"
#include "msg/schema/type_version.hpp"
#include "msg/sensors/sensor_types.hpp"
#include "os/error.hpp"
#include "record/settings.hpp"
#include "store/read/command_streams.hpp"

namespace reel::record {
namespace {

const PoseRule by_tf = pose::Tf{};
const PoseRule no_pose = pose::None{};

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

StreamMaker::StreamMaker(const RecorderOptions& options, store::StreamNames names, const EarlierStreams& earlier)
    : options_(options), names_(std::move(names)), earlier_(earlier) {
  for (const auto& [key, settings] : options_.streams) {
    try {
      if (!settings.topic.empty()) names_.reserve(key);
    } catch (const Error& error) {
      refused_names_[key] = error.what();  // The run has begun, and another name loses nothing.
    }
  }
}

StreamMaker::Made StreamMaker::make(TypeChoice choice, const Request& request, const std::deque<Stream>& others) {
  const ByteView first = request.first.value_or(ByteView());
  Stream stream{.stored = std::move(choice.stream),
                .type = std::move(choice.type),
                .store = request.store,
                .announced = request.announced,
                .variant = request.variant};
  stream.stored.name = choose_name(stream.stored, request, others);
  if (request.variant > 0) {
    notes_.push_back(
        fmt::format("{}: this is a further stream, because the publishers of {} have different versions of {}; if that "
                    "is not meant, build them with the same one",
                    stream.stored.name, os::printable(stream.stored.topic), os::printable(stream.stored.type)));
  }
  if (!choice.notice.empty()) notes_.push_back(fmt::format("{}: {}", stream.stored.name, choice.notice));
  if (!choice.overruled.empty()) overrule(fmt::format("{}: {}", stream.stored.name, choice.overruled));
  const StreamOptions settings = gather_settings(stream);
  const bool keeps_house = stream.announced && msg::is_ros_housekeeping(stream.stored.topic);
  // Commands come only while somebody gives them.
  stream.sporadic = settings.sporadic || keeps_house ||
                    store::is_surely_command({stream.stored.name, stream.stored.topic, stream.stored.type});
  // These tell of events or of a state, where a sensor tells of a time and a place.
  if (keeps_house || (stream.announced && formats::is_transient_local(stream.stored.description.qos))) {
    stream.pose_optional = stream.pose_optional || stream.pose == &by_tf;
  }

  const bool may_be_jpeg = options_.jpeg_color && stream.type.is_image();
  stream.codec = settings.codec;
  if (!stream.codec && may_be_jpeg && stream.type.picture(first).value_or(msg::Image{}).is_color())
    stream.codec = make_codec("jpeg");
  if (!stream.codec && options_.compact) stream.codec = codec::compact_codec(stream.type);
  stream.codec = stream.codec ? codec::suited(stream.codec, stream.type) : codec::default_codec(stream.type, first);
  stream.stored.codec = stream.codec->id();
  if (!continue_earlier(stream, settings)) {
    choose_class(stream, settings.python_class);
    const bool message_tells_codec = !settings.codec && (stream.stored.type.empty() || may_be_jpeg);
    stream.provisional = !request.first && (choice.is_open || message_tells_codec);
  }
  prepare_codec(stream);
  find_followers(stream);
  stream.reads_pose =
      stream.type.has_pose() && (std::holds_alternative<pose::Self>(*stream.pose) || !stream.followed_as.empty());
  return {std::move(stream), std::exchange(notes_, {})};
}

void StreamMaker::overrule(std::string sentence) {
  overruled_.push_back({sentence, sentence});
  notes_.push_back(std::move(sentence));
}

void StreamMaker::choose_class(Stream& stream, const std::string& wanted) {
  store::Stream& stored = stream.stored;
  const bool honoured = !wanted.empty() && codec::dimos_has(stored.codec);
  stored.python_class = honoured ? wanted : codec::python_class(stream.type, stored.codec);
  if (honoured || wanted.empty()) return;
  overrule(
      fmt::format("{}: its Python class has no effect, because dimos cannot read the codec {}; choose lcm "
                  "if the class decodes these messages",
                  stored.name, os::printable(stored.codec)));
}

std::string StreamMaker::choose_name(const store::Stream& stream, const Request& request,
                                     const std::deque<Stream>& others) {
  const shm::TopicName name = channel_of(stream);
  // A loss has come before the message that tells the type.
  if (request.before != nullptr && request.before->stored.type != stream.type) return request.before->stored.name;
  std::string_view source = request.name.empty() ? name.topic : request.name;
  const auto is_its_twin = [&](const store::Stream& other) { return are_twins(stream, other); };
  const bool has_twin = std::ranges::any_of(others, is_its_twin, &Stream::stored) ||
                        std::ranges::any_of(std::views::values(earlier_), is_its_twin);
  const std::string apart = fmt::format("{}#{}", source, name.type);
  if (has_twin) source = apart;
  const std::string version = msg::type_version(stream.type, stream.description);
  for (const auto& [key, settings] : options_.streams) {
    if (settings.topic.empty() || !names_topic(settings.topic, name)) continue;
    const auto refused = refused_names_.find(key);
    std::string given =
        names_.assign(source, stream.type, refused == refused_names_.end() ? key : "", version, request.variant);
    if (given == key) return given;
    overrule(fmt::format(
        "{}: {}", given,
        refused != refused_names_.end()
            ? refused->second
            : fmt::format("it cannot be called '{}', because a stream of another type has that name", key)));
    return given;
  }
  std::string given =
      names_.assign(source, stream.type, has_twin ? name_in(earlier_, stream) : "", version, request.variant);
  if (request.variant > 0) return given;
  if (const std::string plain = store::plain_stream_name(source); given != plain && !earlier_.contains(given)) {
    const auto other = earlier_.find(plain);
    const bool is_other_version = other != earlier_.end() && other->second.topic == stream.topic &&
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

StreamOptions StreamMaker::gather_settings(Stream& stream) {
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

bool StreamMaker::continue_earlier(Stream& stream, const StreamOptions& settings) {
  store::Stream& stored = stream.stored;
  const auto found = earlier_.find(stored.name);
  if (found == earlier_.end()) return false;
  const store::Stream* earlier = &found->second;
  const std::string codec = os::printable(earlier->codec);
  if (earlier->codec != stored.codec) {
    const auto set_apart = [&](std::string_view why) {
      stored.name = names_.assign(fmt::format("{}#{}", stored.topic, earlier->name), stored.type);
      notes_.push_back(fmt::format("{}: this is a new stream, because the file's stream {} has the codec {}, which {}",
                                   stored.name, earlier->name, codec, why));
      return false;
    };
    // Release 0.1.0 gave LCM's codecs to CDR streams. That harms only where the codec looks into the message.
    const std::string_view suited = codec::suited_id(earlier->codec, stream.type);
    if (codec::is_lossy(earlier->codec) && suited != earlier->codec) return set_apart("is for another encoding");
    const bool is_asked = settings.codec || (options_.compact && codec::is_compact(stored.codec));
    if (is_asked && codec::is_lossy(earlier->codec)) return set_apart("is lossy");
    if (codec::find(earlier->codec) == nullptr) return set_apart("this recorder lacks");
    stream.codec = make_codec(earlier->codec);
    std::string kept = fmt::format(
        "{}: it keeps the codec {} that it has in the file, instead of {}; to change it, "
        "replace the stream or record to a new file",
        stored.name, codec, os::printable(stored.codec));
    if (is_asked && suited != stored.codec) {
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

void StreamMaker::find_followers(Stream& stream) {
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

}  // namespace reel::record

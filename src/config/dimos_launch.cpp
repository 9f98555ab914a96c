#include "config/dimos_launch.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "codec/registry.hpp"
#include "config/json_input.hpp"
#include "config/values.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "transport/table.hpp"
#include "transport/zenoh/keys.hpp"

namespace reel::config {
namespace {

using namespace std::chrono_literals;
using Text = std::string_view;
using Warn = std::function<void(Text)>;

/// dimos kills a child 2 s after SIGTERM. The writer gets half a second past this timeout, and must then still close.
constexpr auto drain_timeout = 1s;
constexpr unsigned usual_backups = 10;
/// dimos's Recorder has this port itself, and neither renames it nor gives it a codec.
constexpr Text tf_port = "tf";

struct Field {
  Text name;
  FieldShape shape = FieldShape::single;
};
constexpr auto fields = std::to_array<Field>({{"db_path"},
                                              {"on_existing"},
                                              {"backup_keep_last"},
                                              {"root_frame"},
                                              {"default_frame_id"},
                                              {"tf_tolerance"},
                                              {"record_tf"},
                                              {"stream_remapping", FieldShape::dict},
                                              {"stream_codecs", FieldShape::dict},
                                              {"poseless_streams", FieldShape::list},
                                              {"poses", FieldShape::dict},
                                              {"python_classes", FieldShape::dict},
                                              {"transports", FieldShape::dict},
                                              {"settings", FieldShape::dict}});

void check_known(Text kind, Text word, const std::vector<Text>& known) {
  if (std::ranges::count(known, word) > 0) return;
  const Text guess = nearest(word, known);
  reject(fmt::format("unknown {} '{}'; {}", kind, word,
                     guess.empty() ? fmt::format("use one of: {}", fmt::join(known, ", "))
                                   : fmt::format("did you mean '{}'?", guess)));
}

/// Calls `take` with a member that is there and not null, and puts its name before what that throws.
void with(const JsonInput& object, const std::string& name, const std::function<void(const JsonInput&)>& take) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return;
  try {
    take(*found);
  } catch (const Error& error) {
    reject(fmt::format("{}: {}", name, error.what()));
  }
}

void check_dict(const JsonInput& value) {
  if (!value.is_object()) reject(fmt::format("expected a dict, not {}", value.type_name()));
}

/// Calls `take` with each key of a member that is a dict, and the text beside the key.
void for_each(const JsonInput& object, const std::string& name,
              const std::function<void(const std::string&, const std::string&)>& take) {
  with(object, name, [&](const JsonInput& dict) {
    check_dict(dict);
    for (const auto& item : dict.items())
      with(dict, item.key(), [&](const JsonInput& value) { take(item.key(), text_of(value)); });
  });
}

template <typename Target>
void set(const std::vector<Setting<Target>>& table, Text key, Target& target, Text value) {
  std::ranges::find(table, key, &Setting<Target>::key)->set(target, value);
}

struct Port {
  std::string channel;
  std::string stream;
  Transport transport = Transport::lcm;
  std::string type;  ///< Empty if it is pickled.
};

class Launch {
 public:
  Launch(JsonInput launch, Transport usual, Warn warn)
      : launch_(std::move(launch)), usual_(usual), warn_(std::move(warn)) {}

  [[nodiscard]] RecordSettings read() && {
    drop_unknown(launch_, "launch", {"topics", "config", "session", "qos"});
    with(launch_, "config", [&](const JsonInput& config) { take_config(config); });
    read_file_fields();
    read_ports();
    for (auto& [name, port] : ports_) add_stream(name, port);
    read_stream_fields();
    if (transport::listens_to(settings_.recorder, Transport::zenoh))
      with(launch_, "session", [&](const JsonInput& session) { read_session(session); });
    with(config_, "settings", [&](const JsonInput& more) { apply_settings(settings_, more.dump()); });
    // No pattern at all would record everything.
    if (ports_.empty() && settings_.recorder.include.empty())
      reject("no port is wired, so there is nothing to record; give the module an In port");
    if (settings_.recorder.from.empty()) settings_.recorder.from = {usual_};
    forget_idle_backup_limit();
    return std::move(settings_);
  }

 private:
  void warn(const std::string& text) const {
    if (warn_) warn_(os::printable(text));
  }

  /// Like dimos, its own fields pass over a name that they do not know. Ours refuse it.
  void pass_over(Text field, Text name, Text kind) const {
    warn(fmt::format("'{}' in {} has no effect, since it names no {}; correct or remove it", name, field, kind));
  }

  /// dimos writes these keys, not the user, who could do nothing about a refusal.
  void drop_unknown(JsonInput& object, Text owner, const std::vector<Text>& known) const {
    std::erase_if(object.get_ref<JsonInput::object_t&>(), [&](const auto& member) {
      if (std::ranges::count(known, member.first) > 0) return false;
      warn(fmt::format("ignoring the unknown key '{}' of dimos's {}; if the recording needs that key, update reel",
                       member.first, owner));
      return true;
    });
  }

  void take_config(const JsonInput& config) {
    std::vector<Text> names(fields.size());
    std::ranges::transform(fields, names.begin(), &Field::name);
    check_dict(config);
    for (const auto& item : config.items()) check_known("field", item.key(), names);
    config_ = config;
  }

  void read_file_fields() {
    RecorderOptions& recorder = settings_.recorder;
    recorder.output = "recording.db";
    recorder.from.clear();
    recorder.keep_backups = usual_backups;
    recorder.drain_timeout = drain_timeout;
    recorder.jpeg_color = true;
    for (const auto& names : {std::pair("db_path", "output"),
                              {"root_frame", "tf.world_frame"},
                              {"default_frame_id", "tf.default_frame"},
                              {"tf_tolerance", "tf.tolerance"}}) {
      with(config_, names.first,
           [&](const JsonInput& value) { set(record_settings(), names.second, settings_, text_of(value)); });
    }
    with(config_, "on_existing", [&](const JsonInput& value) {
      constexpr std::array ours{OnExisting::backup, OnExisting::error, OnExisting::overwrite,
                                OnExisting::replace_streams};
      recorder.on_existing = ours.at(parse_word(text_of(value), {"backup", "error", "overwrite", "append"}));
    });
    with(config_, "backup_keep_last",
         [&](const JsonInput& value) { recorder.keep_backups = parse_count(text_of(value)); });
    // We always keep the backup just made.
    if (recorder.on_existing == OnExisting::backup && recorder.keep_backups == 0U)
      recorder.on_existing = OnExisting::overwrite;
  }

  /// dimos's default is no wish of the user's, to be warned of where it has no effect.
  void forget_idle_backup_limit() {
    RecorderOptions& recorder = settings_.recorder;
    if (recorder.on_existing == OnExisting::backup) return;
    if (recorder.keep_backups == usual_backups || recorder.keep_backups == 0U) recorder.keep_backups.reset();
  }

  void read_ports() {
    for_each(launch_, "topics", [&](const std::string& name, const std::string& channel) {
      ports_[name] = {.channel = parse_text(channel), .stream = name, .transport = usual_};
    });
    for_each(config_, "stream_remapping", [&](const std::string& name, const std::string& stream) {
      if (name == tf_port || !ports_.contains(name))
        return pass_over("stream_remapping", name, "wired port other than tf");
      ports_[name].stream = parse_text(stream);
    });
    for_each(config_, "transports", [&](const std::string& name, const std::string& word) {
      RecordSettings parsed{.recorder = {.from = {}}};
      set(record_settings(), "from", parsed, word);
      port_named(name).transport = parsed.recorder.from.front();
    });
  }

  void add_stream(const std::string& name, Port& port) {
    const os::TopicName split = os::split_channel(port.channel);
    const auto [topic, type] = port.transport == Transport::zenoh && split.type.empty()
                                   ? transport::topic_of_key(port.channel)
                                   : transport::ZenohTopic{std::string(split.topic), std::string(split.type)};
    port.type = type;
    const auto [entry, is_new] = settings_.streams.try_emplace(port.stream);
    if (!is_new) {
      reject(fmt::format("the port '{}' and another port would both be stored as '{}'; change stream_remapping", name,
                         port.stream));
    }
    StreamOptions& stream = entry->second.options;
    stream.topic = fmt::format("{}#{}", topic, type);  // With no type after it, `#` leaves out typed namesakes.
    stream.declared = true;
    if (type.empty()) stream.codec = make_codec("pickle");
    settings_.recorder.include.push_back(stream.topic);
    set(record_settings(), "from", settings_, transport::entry_of(port.transport).name);
  }

  void read_stream_fields() {
    with(config_, "record_tf", [&](const JsonInput& value) {
      StreamSettings unwired;
      set(stream_settings(), "store", ports_.contains(tf_port) ? stream_of(tf_port) : unwired, text_of(value));
    });
    for_each(config_, "stream_codecs", [&](const std::string& stream, const std::string& codec) {
      const auto port = std::ranges::find(ports_, stream, [](const auto& entry) { return entry.second.stream; });
      if (port == ports_.end() || port->first == tf_port)
        return pass_over("stream_codecs", stream, "stream other than tf");
      set_codec(port->second, codec);
    });
    with(config_, "poseless_streams", [&](const JsonInput& list) {
      if (!list.is_array()) reject(fmt::format("expected a list of ports, not {}", list.type_name()));
      for (const JsonInput& name : list) {
        if (ports_.contains(text_of(name))) {
          stream_of(text_of(name)).options.pose_optional = true;
        } else {
          pass_over("poseless_streams", text_of(name), "wired port");
        }
      }
    });
    for_each(config_, "python_classes", [&](const std::string& name, const std::string& python_class) {
      set(stream_settings(), "python_class", stream_of(name), python_class);
    });
    for_each(config_, "poses", [&](const std::string& name, const std::string& rule) {
      StreamSettings& stream = stream_of(name);
      set(stream_settings(), "pose", stream, rule);
      auto* latest = std::get_if<pose::Latest>(&stream.options.pose);
      if (latest != nullptr && ports_.contains(latest->stream)) latest->stream = ports_[latest->stream].stream;
    });
  }

  /// dimos encodes objects. We have only their bytes, so we cannot make a pickle of an LCM message, nor the reverse.
  void set_codec(const Port& port, Text codec) {
    const msg::MessageType type(port.type);
    std::vector<Text> possible = codec::ids();
    std::erase_if(possible, [&](Text id) { return !codec::dimos_reads(type, id); });
    const Text asked = codec.substr(0, codec.find(':'));
    if (std::ranges::none_of(possible, [&](Text id) { return asked == id || asked == codec::suited_id(id, type); })) {
      reject(fmt::format("reel cannot store {} as '{}'; use {}", port.type.empty() ? "a pickle" : port.type, codec,
                         fmt::join(possible, " or ")));
    }
    set(stream_settings(), "codec", settings_.streams[port.stream], codec);
  }

  void read_session(JsonInput session) {
    check_dict(session);
    // As in dimos, a timeout of 0 leaves the choice to Zenoh.
    with(session, "connect_timeout_ms", [&](const JsonInput& value) {
      const std::string ms = text_of(value);
      if (parse_count(ms) > 0) set(record_settings(), "zenoh.connect_timeout", settings_, ms + "ms");
    });
    session.erase("connect_timeout_ms");
    // So does an empty address, which our own settings would refuse.
    with(session, "scout_addr", [&](const JsonInput& value) { settings_.recorder.zenoh.scout_addr = text_of(value); });
    session.erase("scout_addr");
    constexpr Text table = "zenoh.";
    std::vector<Text> known;
    for (const auto& setting : record_settings()) {
      if (setting.key.starts_with(table)) known.push_back(Text(setting.key).substr(table.size()));
    }
    drop_unknown(session, "session", known);
    apply_settings(settings_, JsonInput{{"zenoh", std::move(session)}}.dump());
  }

  Port& port_named(Text name) {
    const auto names = std::views::keys(ports_);
    check_known("port", name, {names.begin(), names.end()});
    return ports_.find(name)->second;
  }

  StreamSettings& stream_of(Text port) { return settings_.streams[port_named(port).stream]; }

  JsonInput launch_;
  JsonInput config_ = JsonInput::object();
  Transport usual_;
  Warn warn_;
  std::map<std::string, Port, std::less<>> ports_;
  RecordSettings settings_;
};

}  // namespace

RecordSettings read_launch(std::string_view json, Transport usual, const Warn& warn) {
  return Launch(parse_json_object(json, "dimos's launch"), usual, warn).read();
}

std::optional<FieldShape> shape_of_field(std::string_view name) {
  const auto* const field = std::ranges::find(fields, name, &Field::name);
  return field != fields.end() ? std::optional(field->shape) : std::nullopt;
}

}  // namespace reel::config

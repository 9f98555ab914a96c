#include "config/settings.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "codec/jpeg.hpp"
#include "codec/registry.hpp"
#include "config/values.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "record/settings.hpp"
#include "transport/table.hpp"

namespace reel::config {
namespace {

using Text = std::string_view;
using Record = RecordSettings;
using Stream = StreamSettings;

std::vector<Text> transports() {
  std::vector<Text> names;
  for (const transport::Entry& entry : transport::table()) names.push_back(entry.name);
  return names;
}

// Each list of words is in the order of its enumeration.
OnExisting parse_on_existing(Text text) {
  return static_cast<OnExisting>(parse_word(text, {"backup", "error", "overwrite", "append", "replace-streams"}));
}

OnLoss parse_on_loss(Text text) { return static_cast<OnLoss>(parse_word(text, {"continue", "stop"})); }

bool parse_boolean(Text text) { return parse_word(text, {"false", "true"}) == 1; }

Storage parse_storage(Text text) { return static_cast<Storage>(parse_word(text, {"shared", "exclusive"})); }

std::string parse_name(Text text, const std::vector<Text>& names) {
  return std::string(names[parse_word(text, names)]);
}

/// "head:rest" as its two parts.
std::pair<Text, std::optional<Text>> split_at_colon(Text text) {
  const std::size_t colon = text.find(':');
  if (colon == Text::npos) return {text, std::nullopt};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

void add_transport(Record& settings, Text text) {
  const Transport id = transport::table()[parse_word(text, transports())].id;
  if (!transport::listens_to(settings.recorder, id)) settings.recorder.from.push_back(id);
}

bool is_jpeg(const Stream& stream) { return stream.options.codec && codec::is_lossy(stream.options.codec->id()); }

void set_quality(Stream& stream, Text text) {
  if (!is_jpeg(stream)) reject("only the codec jpeg has a quality; choose that codec, or leave the quality out");
  if (stream.quality) reject("the codec gives a quality too; keep one of the two");
  const std::uint64_t quality = parse_count(text);
  if (quality < 1 || quality > 100) reject("give a JPEG quality from 1 to 100");
  stream.quality = static_cast<int>(quality);
}

void set_codec(Stream& stream, Text text) {
  const auto [name, quality] = split_at_colon(text);
  stream.options.codec = make_codec(parse_name(name, codec::ids()));
  if (!quality) return;
  stream.quality.reset();
  set_quality(stream, *quality);
}

void set_pose_max_age(Stream& stream, Text text) {
  if (!std::holds_alternative<pose::Latest>(stream.options.pose)) {
    reject("only the rule latest:STREAM has a maximum age; choose that rule, or leave the age out");
  }
  if (stream.pose_max_age) reject("the rule gives a maximum age too; keep one of the two");
  stream.pose_max_age = os::parse_duration(text);
}

void set_pose(Stream& stream, Text text) {
  const auto [name, rest] = split_at_colon(text);
  const std::vector<PoseRule> rules{pose::Tf{}, pose::Self{}, pose::Latest{}, pose::Identity{}, pose::None{}};
  stream.options.pose = rules[parse_word(name, {"tf", "self", "latest", "identity", "none"})];
  auto* latest = std::get_if<pose::Latest>(&stream.options.pose);
  if (latest == nullptr) {
    if (rest) reject(fmt::format("nothing follows the rule {}; remove ':{}'", name, *rest));
    return;
  }
  const auto [other, max_age] = split_at_colon(rest.value_or(""));
  if (other.empty()) reject("say whose pose to take, such as latest:odom or latest:odom:200ms");
  latest->stream = other;
  if (!max_age) return;
  stream.pose_max_age.reset();
  set_pose_max_age(stream, *max_age);
}

std::string parse_python_class(Text text) {
  const auto legal = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c >= 0x80; };
  if (text.find('.') == Text::npos || text.starts_with('.') || text.ends_with('.') ||
      !std::ranges::all_of(text, legal)) {
    reject(fmt::format("'{}' is not module.Class, such as dimos.msgs.sensor_msgs.Image.Image", text));
  }
  return std::string(text);
}

double parse_rate(Text text) {
  std::string number = os::lower_case(text);
  if (number.ends_with("hz")) number.resize(number.size() - 2);
  if (number.ends_with(' ')) number.pop_back();
  const double rate = parse_number(number);
  if (rate == 0) reject("the rate must be above 0; for a stream that may fall silent, write none");
  return rate;
}

void set_expected_rate(Stream& stream, Text text) {
  stream.options.sporadic = os::lower_case(text) == "none";
  stream.options.expected_rate_hz = stream.options.sporadic ? std::nullopt : std::optional(parse_rate(text));
}

void add_note(Record& settings, Text text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == Text::npos) reject(fmt::format("'{}' is not KEY=VALUE, such as site=quarry", text));
  settings.recorder.meta[std::string(text.substr(0, equals))] = text.substr(equals + 1);
}

void add_qos_override(Record& settings, Text text) {
  const std::size_t equals = text.rfind('=');
  if (equals == 0 || equals == Text::npos) {
    reject(fmt::format("'{}' is not PATTERN=QOS, such as '/camera/*=best-effort'", text));
  }
  QosOverride added{.pattern = std::string(text.substr(0, equals))};
  for (Text rest = text.substr(equals); !rest.empty();) {
    const Text word = rest.substr(1, rest.find(',', 1) - 1);
    rest.remove_prefix(word.size() + 1);
    const std::size_t choice = parse_word(word, {"best-effort", "reliable", "volatile", "transient-local"});
    std::optional<bool>& policy = choice < 2 ? added.reliable : added.transient_local;
    if (policy)
      reject(fmt::format("'{}' sets the {} twice; keep one", text, choice < 2 ? "reliability" : "durability"));
    policy = choice % 2 == 1;
  }
  settings.recorder.ros2.qos.push_back(std::move(added));
}

std::vector<Setting<Record>> top_level() {
  const RecorderOptions usual;
  const auto help = [](Text text, const std::string& value) { return fmt::format("{} (default {})", text, value); };
  return {
      {"include", Kind::text, [](Record& s, Text t) { s.recorder.include.push_back(parse_text(t)); }, "PATTERN", "",
       "Topics to record; * is a wildcard (default: all)", [](Record& s) { s.recorder.include.clear(); }},
      {"output", Kind::path, [](Record& s, Text t) { assign(s.recorder.output, parse_text(t)); }, "-o,--output", "FILE",
       "The recording to write; required, here or in the config file"},
      {"from", Kind::text, add_transport, "--from", "SOURCE",
       fmt::format("Where to listen: {} (default shm, shared memory); repeatable", fmt::join(transports(), ", ")),
       [](Record& s) { s.recorder.from.clear(); }},
      {"exclude", Kind::text, [](Record& s, Text t) { s.recorder.exclude.push_back(parse_text(t)); }, "--exclude",
       "PATTERN", "Topics to leave out; repeatable", [](Record& s) { s.recorder.exclude.clear(); }},
      {"types", Kind::path, [](Record& s, Text t) { assign(s.recorder.types.emplace_back(), parse_text(t)); },
       "--types", "DIR", "A folder of .lcm or .msg files with your own types; repeatable",
       [](Record& s) { s.recorder.types.clear(); }},
      {"duration", Kind::number, [](Record& s, Text t) { s.recorder.duration = parse_positive_duration(t); },
       "--duration", "TIME", "Stop after this long"},
      {"on_existing", Kind::text, [](Record& s, Text t) { s.recorder.on_existing = parse_on_existing(t); },
       "--on-existing", "ACTION", "If FILE exists: backup (default), error, overwrite, append or replace-streams"},
      {"keep_backups", Kind::number, [](Record& s, Text t) { s.recorder.keep_backups = parse_positive_count(t); },
       "--keep-backups", "N", "Delete all but FILE's newest N backups (default: keep all)"},
      {"on_loss", Kind::text, [](Record& s, Text t) { s.recorder.on_loss = parse_on_loss(t); }, "--on-loss", "ACTION",
       "What to do after a lost message: continue (default) or stop"},
      {"compact", Kind::boolean, [](Record& s, Text t) { s.recorder.compact = parse_boolean(t); }, "--compact", "",
       "Store images and point clouds in the bit-exact codec delta, which is smallest, and which dimos cannot read"},
      {"jpeg_color", Kind::boolean, [](Record& s, Text t) { s.recorder.jpeg_color = parse_boolean(t); }},
      {"json", Kind::boolean, [](Record& s, Text t) { s.json = parse_boolean(t); }, "--json", "",
       "Print the result as JSON"},
      {"memory", Kind::number, [](Record& s, Text t) { s.recorder.memory_bytes = parse_positive_size(t); }, "--memory",
       "SIZE", help("Memory for messages that wait to be written", os::format_size(usual.memory_bytes))},
      {"queue_size", Kind::number, [](Record& s, Text t) { s.recorder.queue_bytes = parse_positive_size(t); },
       "--queue-size", "SIZE",
       help("Size of each shared-memory publisher's queue, and of Zenoh's and ROS 2's",
            os::format_size(usual.queue_bytes))},
      {"queue_messages", Kind::number, [](Record& s, Text t) { s.recorder.queue_messages = parse_positive_count(t); },
       "--queue-messages", "N",
       help("Messages that each shared-memory publisher's queue holds", std::to_string(usual.queue_messages))},
      {"storage", Kind::text, [](Record& s, Text t) { s.recorder.storage = parse_storage(t); }, "--storage", "MODE",
       "shared (default) lets other programs read FILE during the run; exclusive halves the disk writes"},
      {"min_free", Kind::number, [](Record& s, Text t) { s.recorder.min_free_bytes = os::parse_size(t); }, "--min-free",
       "SIZE", "Stop in time to leave this much of the disk free (default 2%, up to 256 MiB)"},
      {"sync_interval", Kind::number, [](Record& s, Text t) { s.recorder.sync_interval = os::parse_duration(t); },
       "--sync-interval", "TIME",
       help("How long a message may wait until it is safe on disk", os::format_duration(usual.sync_interval))},
      {"drain_timeout", Kind::number, [](Record& s, Text t) { s.recorder.drain_timeout = parse_positive_duration(t); },
       "--drain-timeout", "TIME",
       help("How long reel may take to store its queues when it stops", os::format_duration(usual.drain_timeout))},
      {"split_size", Kind::number, [](Record& s, Text t) { s.recorder.split_bytes = parse_positive_size(t); },
       "--split-size", "SIZE", "Split into files (parts) of about this size: NAME_part00000001.db and so on"},
      {"split_time", Kind::number, [](Record& s, Text t) { s.recorder.split_time = parse_positive_duration(t); },
       "--split-time", "TIME", "Split into parts of this duration"},
      {"snapshot", Kind::number, [](Record& s, Text t) { s.recorder.snapshot = parse_positive_duration(t); },
       "--snapshot", "TIME", "Black box: keep the last TIME in memory, and write nothing until `reel ctl snapshot`"},
      {"keep", Kind::number, [](Record& s, Text t) { s.recorder.keep_bytes = parse_positive_size(t); }, "--keep",
       "SIZE", "Delete the oldest parts to stay within this size; parts with a `reel ctl mark` stay"},
      // A list that flags add to, where they replace others: a robot's notes and a run's both count.
      {"meta", Kind::text, add_note, "--meta", "KEY=VALUE", "A note to store with the run; repeatable",
       [](Record& /*settings*/) {}}};
}

std::vector<Setting<Record>> tables() {
  return {
      {"lcm.url", Kind::text, [](Record& s, Text t) { s.recorder.lcm.url = parse_text(t); }, "--lcm-url", "URL",
       "The LCM bus (default: LCM_DEFAULT_URL, else udpm://239.255.76.67:7667)"},
      {"lcm.receive_buffer", Kind::number,
       [](Record& s, Text t) { s.recorder.lcm.receive_buffer_bytes = parse_positive_size(t); }},
      {"zenoh.mode", Kind::text,
       [](Record& s, Text t) { s.recorder.zenoh.mode = parse_name(t, {"peer", "client", "router"}); }, "--zenoh-mode",
       "MODE", "reel's role in Zenoh: peer (default), client or router"},
      {"zenoh.connect", Kind::text, [](Record& s, Text t) { s.recorder.zenoh.connect.push_back(parse_text(t)); },
       "--zenoh-connect", "ENDPOINT", "A Zenoh peer or router to connect to, such as tcp/192.0.2.1:7447; repeatable",
       [](Record& s) { s.recorder.zenoh.connect.clear(); }},
      {"zenoh.listen", Kind::text, [](Record& s, Text t) { s.recorder.zenoh.listen.push_back(parse_text(t)); },
       "--zenoh-listen", "ENDPOINT", "Where Zenoh peers may connect to reel (default: loopback only); repeatable",
       [](Record& s) { s.recorder.zenoh.listen.clear(); }},
      {"zenoh.config", Kind::path, [](Record& s, Text t) { assign(s.recorder.zenoh.config, parse_text(t)); },
       "--zenoh-config", "FILE", "Zenoh's own configuration, in JSON5 or YAML"},
      {"zenoh.multicast", Kind::boolean, [](Record& s, Text t) { s.recorder.zenoh.multicast = parse_boolean(t); }},
      {"zenoh.gossip", Kind::boolean, [](Record& s, Text t) { s.recorder.zenoh.gossip = parse_boolean(t); }},
      {"zenoh.interface", Kind::text, [](Record& s, Text t) { s.recorder.zenoh.interface = parse_text(t); }},
      {"zenoh.connect_timeout", Kind::number,
       [](Record& s, Text t) { s.recorder.zenoh.connect_timeout = parse_positive_duration(t); }},
      {"zenoh.scout_addr", Kind::text, [](Record& s, Text t) { s.recorder.zenoh.scout_addr = parse_text(t); }},
      {"ros2.qos", Kind::text, add_qos_override, "--ros2-qos", "PATTERN=QOS",
       "Override ROS 2 topics' QoS: best-effort or reliable, volatile or transient-local, or one of each with a comma; "
       "repeatable",
       [](Record& s) { s.recorder.ros2.qos.clear(); }},
      {"tf.world_frame", Kind::text, [](Record& s, Text t) { s.recorder.tf.world_frame = parse_text(t); },
       "--tf-world-frame", "FRAME",
       "The frame of poses; auto takes world, map or odom (default: world; for ROS 2, auto)"},
      {"tf.default_frame", Kind::text, [](Record& s, Text t) { s.recorder.tf.default_frame = parse_text(t); }},
      {"tf.tolerance", Kind::number, [](Record& s, Text t) { s.recorder.tf.tolerance = os::parse_duration(t); }}};
}

}  // namespace

RecorderOptions RecordSettings::options() const {
  RecorderOptions result = recorder;
  for (const auto& [name, stream] : streams) {
    StreamOptions& added = result.streams[name] = stream.options;
    if (is_jpeg(stream) && stream.quality) added.codec = codec::jpeg_at(added.codec->id(), *stream.quality);
    if (auto* latest = std::get_if<pose::Latest>(&added.pose)) latest->max_age = stream.pose_max_age;
  }
  // Without its slash, the frame that the user has named would pass for the default.
  std::string& frame = result.tf.world_frame;
  if (given.contains("tf.world_frame") && frame == TfOptions().world_frame && record::hears_ros2(result)) {
    frame = '/' + frame;
  }
  return result;
}

const std::vector<Setting<RecordSettings>>& record_settings() {
  static const auto settings = [] {
    std::vector<Setting<Record>> all = top_level();
    std::ranges::move(tables(), std::back_inserter(all));
    return all;
  }();
  return settings;
}

const std::vector<Setting<StreamSettings>>& stream_settings() {
  static const std::vector<Setting<Stream>> settings{
      {"topic", Kind::text, [](Stream& s, Text t) { s.options.topic = parse_text(t); }},
      {"type", Kind::text, [](Stream& s, Text t) { s.options.type = parse_text(t); }, "--type", "STREAM=TYPE",
       "The type of a stream whose topic names none, such as rover.battery_t; repeatable"},
      {"declared", Kind::boolean, [](Stream& s, Text t) { s.options.declared = parse_boolean(t); }},
      {"store", Kind::boolean, [](Stream& s, Text t) { s.options.store = parse_boolean(t); }},
      {"python_class", Kind::text, [](Stream& s, Text t) { s.options.python_class = parse_python_class(t); }},
      {"codec", Kind::text, set_codec, "--codec", "STREAM=CODEC",
       "How to store a stream: lcm or cdr, alone or after lz4+, zstd+ or delta+; raw, pickle, or the lossy "
       "jpeg[:QUALITY]; repeatable"},
      {"quality", Kind::number, set_quality},
      {"pose", Kind::text, set_pose, "--pose", "STREAM=RULE",
       "Where poses come from: tf (default), self, latest:STREAM[:MAX_AGE], identity or none; repeatable"},
      {"pose_max_age", Kind::number, set_pose_max_age},
      {"pose_optional", Kind::boolean, [](Stream& s, Text t) { s.options.pose_optional = parse_boolean(t); }},
      {"queue_size", Kind::number, [](Stream& s, Text t) { s.options.queue_bytes = parse_positive_size(t); }},
      {"queue_messages", Kind::number, [](Stream& s, Text t) { s.options.queue_messages = parse_positive_count(t); }},
      {"expected_rate", Kind::number, set_expected_rate, "--expected-rate", "STREAM=HZ",
       "Raise an alarm if the stream is silent or slower than HZ; `none` allows silence; repeatable"}};
  return settings;
}

}  // namespace reel::config

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "export/message_writer.hpp"
#include "export/window_ledger.hpp"
#include "formats/mcap/writer.hpp"
#include "formats/rosbag2/qos.hpp"
#include "input/carried_ledger.hpp"
#include "msg/cdr/ros2.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/tf/tf_tree.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/timeline.hpp"

namespace reel::exports {
namespace {

using input::Track;

/// MCAP has no time before 1970.
std::int64_t to_nanoseconds(std::chrono::microseconds time) {
  return std::clamp<std::int64_t>(time.count(), 0, INT64_MAX / 1000) * 1000;
}

/// Names of letters, digits and underscores, none empty or led by a digit, each after a slash.
std::string ros_topic(std::string_view topic) {
  std::string name = "/";
  for (const char c : topic) {
    const bool is_digit = c >= '0' && c <= '9';
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (name.back() == '/' && c == '/') continue;
    if (name.back() == '/' && is_digit) name += '_';
    name += is_digit || is_letter || c == '/' ? c : '_';
  }
  return name.back() == '/' ? name + '_' : name;
}

/// Whether its messages need no translation, and have none.
bool passes_through(const Track& track) {
  return track.unknown_codec.empty() && (track.type.is_ros() || track.type.is_foreign());
}

/// A profile promises the encoding of the channels, so a file of another program's messages alone has none of ROS 2's.
std::string_view profile_of(const std::deque<Track>& tracks) {
  std::set<std::string_view> encodings;
  for (const Track& track : tracks) {
    if (track.selected && !track.type.is_foreign()) return "ros2";
    if (track.selected) encodings.insert(track.type.encoding());
  }
  return encodings.size() == 1 && encodings.contains("ros1") ? "ros1" : "";
}

class RosMcapWriter final : public MessageWriter {
 public:
  RosMcapWriter(const store::AtomicOutput& draft, input::Input& input, const input::Playlist& playlist,
                const Report& ledger, const ExportOptions& options)
      : input_(input),
        playlist_(playlist),
        ledger_(ledger),
        options_(options),
        events_(ledger.events),
        file_(draft.path(), draft.output()),
        writer_(file_, profile_of(playlist.tracks()), REEL_VERSION) {
    for (const Track& track : playlist.tracks()) {
      if (track.selected && passes_through(track)) reserved_.insert(track.topic);
    }
  }

  void add(const Track& track, const input::Cue& cue, ByteView message, ExportReport& report) override {
    if (track.topic == msg::lcm_self_test_channel && !cue.envelope) return;
    Outlet& outlet = outlet_of(track, cue.track);
    if (!cue.repeat) events_.pass(std::chrono::duration<double>(cue.time).count(), report.messages);
    ++report.messages;
    const auto write = [&](std::uint16_t channel, const std::function<void(Bytes&)>& append) {
      writer_.add_message(channel, envelope_of(cue, outlet.type, message, channel), append);
    };
    const auto copy = [&](Bytes& out) { out.insert(out.end(), message.begin(), message.end()); };
    const bool passes = passes_through(track) || (cue.envelope && track.unknown_codec.empty());
    const bool translates = !passes && outlet.ros && outlet.ros->fits(message);
    const bool may_be_jpeg = outlet.type.is_image() && (passes ? outlet.is_lossy : translates);
    if (const auto image = may_be_jpeg ? outlet.type.picture(message) : std::nullopt;
        image && image->encoding == msg::jpeg_encoding) {
      if (outlet.jpeg == 0) outlet.jpeg = add_jpeg_channel(track, outlet, report);
      return write(outlet.jpeg, [&](Bytes& out) { msg::append_compressed_image(outlet.type, *image, out); });
    }
    if (passes) {
      if (outlet.same == 0) outlet.same = add_same_channel(track, outlet, cue.envelope.has_value(), report);
      return write(outlet.same, copy);
    }
    if (translates) {
      if (outlet.translated == 0) outlet.translated = add_translated_channel(track, outlet, report);
      return write(outlet.translated, [&](Bytes& out) { outlet.ros->append_cdr(message, out); });
    }
    std::uint16_t& raw = outlet.raw[outlet.ros ? nullptr : outlet.type.schema_of(message)];
    if (raw == 0) raw = add_raw_channel(track, outlet, message, report);
    write(raw, copy);
  }

  void finish(ExportReport& report) override {
    // A bag lists a topic that stayed silent, too.
    for (std::size_t index = 0; index < playlist_.tracks().size(); ++index) {
      const Track& track = playlist_.tracks()[index];
      if (!track.selected || !passes_through(track) || outlets_.contains(index)) continue;
      Outlet& outlet = outlet_of(track, index);
      outlet.same = add_same_channel(track, outlet, input_.is_ros(), report);
    }
    const store::SelectionFilter filter(options_.select);
    const store::Extent& extent = playlist_.extent();
    input::CarriedLedger carried{.notes = ledger_.meta,
                                 .events = events_.take(extent, filter.has_window(), report.messages)};
    for (KeptLoss& loss : losses_within(input_, filter, extent, options_.stop)) {
      const auto outlet = loss.stream ? outlets_.find(*loss.stream) : outlets_.end();
      auto [topic, type] =
          outlet != outlets_.end() ? outlet->second.first_channel : std::pair<std::string, std::string>();
      carried.losses.push_back(
          {std::move(topic), std::move(type), std::move(loss.cause), loss.count, loss.first_ts, loss.last_ts});
    }
    const bool reaches_end = !filter.has_window() || std::isinf(extent.time_max);
    add_holes(carried, reaches_end);
    writer_.finish(
        carried.write(reaches_end ? ledger_ : Report{.state = State::closed, .loss_exact = ledger_.loss_exact}));
  }

 private:
  /// A track's channels. Each is made for the first message that needs it, and is 0 until then.
  struct Outlet {
    msg::MessageType type;
    std::unique_ptr<msg::Ros2Type> ros;
    bool is_lossy = false;  ///< Its codec has made JPEGs of the images.
    std::uint16_t same = 0;
    std::uint16_t translated = 0;
    std::uint16_t jpeg = 0;
    std::map<const msg::Type*, std::uint16_t> raw;      ///< By the version of its type.
    std::pair<std::string, std::string> first_channel;  ///< Its topic and type, under which the losses go.
  };

  Outlet& outlet_of(const Track& track, std::size_t index) {
    const auto [entry, is_new] = outlets_.try_emplace(index);
    if (is_new && track.unknown_codec.empty()) {
      entry->second = {.type = track.type,
                       .ros = msg::Ros2Type::of(track.type.name()),
                       .is_lossy = codec::is_lossy(input_.streams()[index].about.codec)};
    }
    return entry->second;
  }

  Envelope envelope_of(const input::Cue& cue, const msg::MessageType& type, ByteView message, std::uint16_t channel) {
    Envelope envelope = cue.envelope.value_or(Envelope{});
    if (!cue.envelope) {
      const std::optional<double> ts = type.stamp(message).ts;
      envelope = {to_nanoseconds(cue.time), to_nanoseconds(ts ? store::to_microseconds(*ts) : cue.time),
                  static_cast<std::uint32_t>(writer_.messages_of(channel))};
    } else if (cue.repeat) {
      // The cue's time is rounded, and a player must have sent the context before the window's first message.
      envelope.reception_ns = std::max(to_nanoseconds(cue.time) - 1000, std::max<std::int64_t>(last_ns_, 0));
    }
    last_ns_ = envelope.reception_ns;
    return envelope;
  }

  /// What lies between and after a recording's files, and so is in none of their ledgers.
  void add_holes(input::CarriedLedger& carried, bool reaches_end) const {
    const auto add = [&](const char* cause, double ts) {
      constexpr double rounding_s = 1e-6;
      if (std::ranges::any_of(carried.losses, [&](const auto& loss) {
            return loss.cause == cause && loss.first_ts <= ts + rounding_s && ts - rounding_s <= loss.last_ts;
          })) {
        return;
      }
      carried.losses.push_back({.cause = cause, .first_ts = ts - rounding_s, .last_ts = ts + rounding_s});
    };
    for (const RunEvent& event : carried.events) {
      if (event.kind == event_kind::parts_missing && ledger_.causes.contains(cause::parts_missing))
        add(cause::parts_missing, event.ts);
    }
    const char* cause = input::cause_of_missing_end(ledger_);
    if (cause != nullptr && reaches_end) add(cause, static_cast<double>(last_ns_) / 1e9);
  }

  [[nodiscard]] bool claim(const Track& track, const std::string& topic) {
    const bool is_own = topic == track.topic && passes_through(track);
    return (is_own || !reserved_.contains(topic)) && topics_.try_emplace(topic, false).second;
  }

  /// ROS 2 gives a topic one type, so a further channel gets a name below it.
  std::string free_topic(const Track& track, const std::string& base, std::string_view suffix) {
    std::string topic = base;
    for (int copy = 1; !claim(track, topic); ++copy) {
      topic = fmt::format("{}/{}{}", base, suffix, copy > 1 ? std::to_string(copy) : "");
    }
    return topic;
  }

  /// `type` is the one that goes out.
  std::string ros_topic_for(const Track& track, const std::string& type, std::string_view suffix,
                            ExportReport& report) {
    std::string topic = free_topic(track, ros_topic(track.topic), suffix);
    if (topic != track.topic && topic != '/' + track.topic) {
      report.notices.push_back(
          fmt::format("{} goes out as {} on {}, because ROS 2 takes only plain names, and one type for each",
                      os::printable(track.name), os::printable(type), topic));
    }
    return topic;
  }

  /// A channel without a type has no schema.
  std::uint16_t add_channel(Outlet& outlet, const std::string& topic, const std::string& type,
                            const msg::Description& description) {
    std::uint16_t& schema = schemas_[{type, description.schema_language, description.schema}];
    if (schema == 0 && !type.empty())
      schema = writer_.add_schema(type, description.schema_language, description.schema);
    formats::mcap::Properties metadata = description.metadata;
    if (!description.qos.empty()) metadata[formats::mcap::qos_key] = description.qos;
    if (!description.type_hash.empty()) metadata[formats::mcap::type_hash_key] = description.type_hash;
    if (description.bare_channel) metadata[formats::mcap::bare_key] = "true";
    if (outlet.first_channel.first.empty()) outlet.first_channel = {topic, type};
    return writer_.add_channel(schema, topic, description.encoding, metadata);
  }

  std::uint16_t add_ros_channel(const Track& track, Outlet& outlet, const std::string& topic, const std::string& type,
                                msg::Description description) {
    if (description.schema_language.empty()) description.schema_language = "ros2msg";
    description.qos = formats::qos_in_numbers(track.description.qos);
    description.bare_channel = false;
    const bool is_static = track.type.is_tf() && msg::hold_of(track.topic, false) == msg::Hold::for_ever;
    const bool is_unsaid = description.qos.find("durability") == std::string::npos;
    if ((track.latched || is_static) && is_unsaid) description.qos = formats::latched_qos();
    // rosbag2 looks for it, and takes it empty for its defaults.
    description.metadata.try_emplace(formats::mcap::qos_key);
    return add_channel(outlet, topic, type, description);
  }

  /// Nothing of a channel from a bag changes, not even a name that ROS 2 would refuse.
  std::uint16_t add_same_channel(const Track& track, Outlet& outlet, bool is_from_bag, ExportReport& report) {
    const msg::MessageType& type = track.type;
    msg::Description description = type.describe(track.description);
    const std::string& name = !is_from_bag && type.schema() != nullptr ? type.schema()->name : type.name();
    const bool keeps_topic = is_from_bag && topics_.try_emplace(track.topic, true).first->second;
    const std::string topic =
        keeps_topic ? track.topic
                    : ros_topic_for(track, name, ros_topic(name.substr(name.rfind('/') + 1)).substr(1), report);
    if (!type.is_ros()) {
      if (description.encoding.empty()) description.encoding = "raw";
      if (!description.schema.empty() && description.schema_language.empty())
        description.schema_language = description.encoding;
      const bool was_raw = name.empty() && (description.encoding == "raw" || description.encoding == "pickle");
      return add_channel(outlet, topic, was_raw ? description.encoding : name, description);
    }
    if (description.schema.empty() && type.schema() == nullptr) {
      report.notices.push_back(
          fmt::format("{} goes out without a definition of {}, which only a reader that has the type "
                      "can decode; add it with --types",
                      os::printable(track.name), name.empty() ? "its type" : os::printable(name)));
    }
    return add_ros_channel(track, outlet, topic, name, std::move(description));
  }

  std::uint16_t add_translated_channel(const Track& track, Outlet& outlet, ExportReport& report) {
    const std::string& own = track.type.name();
    const std::string topic = ros_topic_for(track, outlet.ros->name(), own.substr(own.find('.') + 1), report);
    return add_ros_channel(track, outlet, topic, outlet.ros->name(), outlet.ros->description());
  }

  std::uint16_t add_jpeg_channel(const Track& track, Outlet& outlet, ExportReport& report) {
    const msg::Ros2Type& type = msg::Ros2Type::compressed_image();
    // ROS's nodes expect raw images on the topic that they came on, and image_transport has JPEGs below it.
    const std::string topic = track.type.is_ros() ? free_topic(track, ros_topic(track.topic) + "/compressed", "jpeg")
                                                  : ros_topic_for(track, type.name(), "compressed", report);
    if (track.type.is_ros()) {
      report.notices.push_back(fmt::format("{} goes out as {} on {}, because it is stored as JPEG",
                                           os::printable(track.name), type.name(), topic));
    }
    return add_ros_channel(track, outlet, topic, type.name(), type.description());
  }

  std::uint16_t add_raw_channel(const Track& track, Outlet& outlet, ByteView first, ExportReport& report) {
    // Only LCM's own tools can use these messages, and their subscribers know the channel by its exact name.
    const bool is_bare = track.description.bare_channel && !outlet.ros && os::printable(track.topic) == track.topic &&
                         claim(track, track.topic);
    const std::string topic =
        is_bare ? track.topic : free_topic(track, ros_topic(track.topic) + (outlet.ros ? "/raw" : ""), "raw");
    const std::string type = os::printable(track.type.name());
    std::string encoding(!type.empty() ? track.type.encoding() : codec::is_pickle(first) ? "pickle" : "raw");
    std::string why = type.empty() ? "it has no type" : fmt::format("ROS 2 has no type {}", type);
    if (outlet.ros) why = fmt::format("they do not fit the standard {}", type);
    if (!track.unknown_codec.empty()) {
      encoding = os::printable(track.unknown_codec);
      why = "reel lacks its codec";
    }
    const std::string name = os::printable(track.name);
    report.notices.push_back(
        outlet.ros
            ? fmt::format("messages of {} go out raw on {}, because {}; check their publisher", name, topic, why)
            : fmt::format("{0} goes out raw on {1}, with the encoding `{2}`, because {3}; for a reader that takes "
                          "only ROS 2, add --exclude {0}",
                          name, topic, encoding, why));
    msg::Description description{.encoding = encoding, .bare_channel = is_bare};
    if (const msg::Type* version = outlet.ros ? nullptr : outlet.type.schema_of(first)) {
      description.schema = msg::MessageType(track.type.name(), version).definition();
      description.schema_language = encoding;
    }
    // A schema also where there is nothing to describe, since rosbag2 refuses a file that has a channel without one.
    return add_channel(outlet, topic, type.empty() ? encoding : type, description);
  }

  input::Input& input_;
  const input::Playlist& playlist_;
  const Report& ledger_;
  const ExportOptions& options_;
  EventPlacer events_;
  std::int64_t last_ns_ = 0;
  std::map<std::size_t, Outlet> outlets_;
  std::map<std::array<std::string, 3>, std::uint16_t> schemas_;
  std::map<std::string, bool> topics_;  ///< Whether each is a bag's, whose channels may share it.
  std::set<std::string> reserved_;      ///< The topics of the tracks that pass through, whichever message comes first.
  os::OutputFile file_;
  formats::McapWriter writer_;
};

}  // namespace

std::unique_ptr<MessageWriter> make_mcap_writer(const store::AtomicOutput& draft, input::Input& input,
                                                const input::Playlist& playlist, const Report& ledger,
                                                const ExportOptions& options) {
  return std::make_unique<RosMcapWriter>(draft, input, playlist, ledger, options);
}

}  // namespace reel::exports

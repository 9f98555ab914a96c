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
#include "msg/cdr/translator.hpp"
#include "msg/lcm/wire.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/timeline.hpp"

namespace reel::exports {
namespace {

using input::Track;
using msg::ros_topic;
using Form = msg::Ros2Translator::Form;

/// MCAP has no time before 1970.
std::int64_t to_nanoseconds(std::chrono::microseconds time) {
  return std::clamp<std::int64_t>(time.count(), 0, INT64_MAX / 1000) * 1000;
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
    const msg::Ros2Translator& ros = outlet.ros;
    const Form form = ros.form_of(message, passes_through(track) || (cue.envelope && track.unknown_codec.empty()));
    std::uint16_t& channel = form != Form::none
                                 ? outlet.channels[form]
                                 : outlet.raw[ros.has_counterpart() ? nullptr : ros.source().schema_of(message)];
    if (channel == 0) {
      channel = form == Form::none   ? add_raw_channel(track, outlet, message, report)
                : form == Form::same ? add_same_channel(track, outlet, cue.envelope.has_value(), report)
                                     : add_translated_channel(track, outlet, form, report);
    }
    writer_.add_message(channel, envelope_of(cue, ros.source(), message, channel),
                        [&](Bytes& out) { ros.append(form, message, out); });
  }

  void finish(ExportReport& report) override {
    // A bag lists a topic that stayed silent, too.
    for (std::size_t index = 0; index < playlist_.tracks().size(); ++index) {
      const Track& track = playlist_.tracks()[index];
      if (!track.selected || !passes_through(track) || outlets_.contains(index)) continue;
      Outlet& outlet = outlet_of(track, index);
      outlet.channels[Form::same] = add_same_channel(track, outlet, input_.is_ros(), report);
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
    msg::Ros2Translator ros;
    std::map<Form, std::uint16_t> channels;
    std::map<const msg::Type*, std::uint16_t> raw;      ///< By the version of its type.
    std::pair<std::string, std::string> first_channel;  ///< Its topic and type, under which the losses go.
  };

  Outlet& outlet_of(const Track& track, std::size_t index) {
    const auto [entry, is_new] = outlets_.try_emplace(index);
    if (is_new && track.unknown_codec.empty()) {
      entry->second.ros = {track.type, codec::is_lossy(input_.streams()[index].about.codec)};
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

  std::string free_topic(const Track& track, const std::string& base, std::string_view suffix) {
    return msg::free_ros_topic(base, suffix, [&](const std::string& topic) { return claim(track, topic); });
  }

  std::string ros_topic_for(const Track& track, const Outlet& outlet, Form form, ExportReport& report) {
    std::string topic = free_topic(track, ros_topic(track.topic), outlet.ros.suffix(form));
    if (topic != track.topic && topic != '/' + track.topic) {
      report.notices.push_back(msg::moved_notice(track.name, outlet.ros.name(form), topic));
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
    if (track.is_latched_unsaid()) description.qos = formats::latched_qos();
    // rosbag2 looks for it, and takes it empty for its defaults.
    description.metadata.try_emplace(formats::mcap::qos_key);
    return add_channel(outlet, topic, type, description);
  }

  /// Nothing of a channel from a bag changes, not even a name that ROS 2 would refuse.
  std::uint16_t add_same_channel(const Track& track, Outlet& outlet, bool is_from_bag, ExportReport& report) {
    const msg::MessageType& type = track.type;
    msg::Description description = type.describe(track.description);
    const std::string& name = is_from_bag ? type.name() : outlet.ros.name(Form::same);
    const bool keeps_topic = is_from_bag && topics_.try_emplace(track.topic, true).first->second;
    const std::string topic = keeps_topic ? track.topic : ros_topic_for(track, outlet, Form::same, report);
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

  std::uint16_t add_translated_channel(const Track& track, Outlet& outlet, Form form, ExportReport& report) {
    const msg::Ros2Type& type = outlet.ros.target(form);
    // ROS's nodes expect raw images on the topic that they came on, and image_transport has JPEGs below it.
    const std::string topic = track.type.is_ros() ? free_topic(track, ros_topic(track.topic) + "/compressed", "jpeg")
                                                  : ros_topic_for(track, outlet, form, report);
    if (track.type.is_ros()) {
      report.notices.push_back(fmt::format("{} goes out as {} on {}, because it is stored as JPEG",
                                           os::printable(track.name), type.name(), topic));
    }
    return add_ros_channel(track, outlet, topic, type.name(), type.description());
  }

  std::uint16_t add_raw_channel(const Track& track, Outlet& outlet, ByteView first, ExportReport& report) {
    const bool is_misfit = outlet.ros.has_counterpart();
    // Only LCM's own tools can use these messages, and their subscribers know the channel by its exact name.
    const bool is_bare = track.description.bare_channel && !is_misfit && os::printable(track.topic) == track.topic &&
                         claim(track, track.topic);
    const std::string topic =
        is_bare ? track.topic : free_topic(track, ros_topic(track.topic) + (is_misfit ? "/raw" : ""), "raw");
    const std::string type = os::printable(track.type.name());
    std::string encoding(!type.empty() ? track.type.encoding() : codec::is_pickle(first) ? "pickle" : "raw");
    std::string why = outlet.ros.why_not();
    if (!track.unknown_codec.empty()) {
      encoding = os::printable(track.unknown_codec);
      why = "reel lacks its codec";
    }
    const std::string name = os::printable(track.name);
    report.notices.push_back(
        is_misfit
            ? fmt::format("messages of {} go out raw on {}, because {}; check their publisher", name, topic, why)
            : fmt::format("{0} goes out raw on {1}, with the encoding `{2}`, because {3}; for a reader that takes "
                          "only ROS 2, add --exclude {0}",
                          name, topic, encoding, why));
    msg::Description description{.encoding = encoding, .bare_channel = is_bare};
    if (const msg::Type* version = is_misfit ? nullptr : outlet.ros.source().schema_of(first)) {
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

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "export/message_writer.hpp"
#include "formats/mcap/writer.hpp"
#include "msg/cdr/ros2.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/schema/type_book.hpp"
#include "os/error.hpp"
#include "store/format/timeline.hpp"

namespace reel::exports {
namespace {

using input::Track;

/// MCAP has no time before 1970.
std::uint64_t to_nanoseconds(std::chrono::microseconds time) {
  return static_cast<std::uint64_t>(std::clamp<std::int64_t>(time.count(), 0, INT64_MAX / 1000)) * 1000;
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

class RosMcapWriter final : public MessageWriter {
 public:
  RosMcapWriter(const store::AtomicOutput& draft, const ExportOptions& options)
      : types_(options.types), file_(draft.path(), draft.output()), writer_(file_, "ros2", "reel " REEL_VERSION) {}

  void add(const Track& track, const input::Cue& cue, ByteView message, ExportReport& report) override {
    if (track.topic == msg::lcm_self_test_channel) return;
    Outlet& outlet = outlet_of(track, cue.track);
    const std::optional<double> ts = outlet.type.stamp(message).ts;
    const std::uint64_t stamp = to_nanoseconds(ts ? store::to_microseconds(*ts) : cue.time);
    const auto write = [&](std::uint16_t channel, const std::function<void(Bytes&)>& append) {
      writer_.add_message(channel, to_nanoseconds(cue.time), stamp, append);
    };
    ++report.messages;
    if (!outlet.ros || !outlet.ros->fits(message)) {
      if (outlet.raw == 0) outlet.raw = add_raw_channel(track, outlet, message, report);
      return write(outlet.raw, [&](Bytes& out) { out.insert(out.end(), message.begin(), message.end()); });
    }
    const auto image = outlet.type.is_image() ? outlet.type.picture(message) : std::nullopt;
    if (image && image->encoding == msg::jpeg_encoding) {
      if (outlet.jpeg == 0) outlet.jpeg = add_ros_channel(track, *compressed_image_, "compressed", report);
      return write(outlet.jpeg,
                   [&](Bytes& out) { compressed_image_->append_cdr(msg::to_compressed_image(*image), out); });
    }
    const std::string& name = track.type.name();
    if (outlet.plain == 0) outlet.plain = add_ros_channel(track, *outlet.ros, name.substr(name.find('.') + 1), report);
    write(outlet.plain, [&](Bytes& out) { outlet.ros->append_cdr(message, out); });
  }

  void finish(const std::optional<Report>& source, ExportReport& /*report*/) override {
    formats::McapWriter::Properties ledger{{"loss_exact", "false"}};
    if (source) {
      const bool ended_well = source->state == State::closed && source->error.empty();
      ledger = {{"state", std::string(to_string(source->state))},
                {"lost", std::to_string(source->lost)},
                {"loss_exact", source->loss_exact && ended_well ? "true" : "false"}};
      if (const auto shortfall = input::describe_shortfall(*source)) ledger["lacks"] = "the recording " + *shortfall;
      for (const auto& [cause, count] : source->causes) ledger["cause." + os::printable(cause)] = std::to_string(count);
    }
    writer_.finish("reel", ledger);
  }

 private:
  /// A track's channels. Each is made for the first message that needs it, and is 0 until then.
  struct Outlet {
    msg::MessageType type;
    std::unique_ptr<msg::Ros2Type> ros;
    std::uint16_t plain = 0;
    std::uint16_t jpeg = 0;
    std::uint16_t raw = 0;
  };

  Outlet& outlet_of(const Track& track, std::size_t index) {
    const auto [entry, is_new] = outlets_.try_emplace(index);
    if (is_new && track.unknown_codec.empty()) {
      entry->second = {.type = types_.type(track.type.name(), track.description),
                       .ros = msg::Ros2Type::of(track.type.name())};
    }
    return entry->second;
  }

  /// ROS 2 gives a topic one type, so a further channel gets a name below it.
  std::string free_topic(const std::string& base, std::string_view suffix) {
    std::string topic = base;
    for (int copy = 1; !topics_.insert(topic).second; ++copy) {
      topic = fmt::format("{}/{}{}", base, suffix, copy > 1 ? std::to_string(copy) : "");
    }
    return topic;
  }

  std::uint16_t add_ros_channel(const Track& track, const msg::Ros2Type& type, std::string_view suffix,
                                ExportReport& report) {
    const std::string topic = free_topic(ros_topic(track.topic), suffix);
    if (topic != track.topic && topic != '/' + track.topic) {
      report.notices.push_back(
          fmt::format("{} goes out as {} on {}, because ROS 2 takes only plain names, and one type "
                      "for each",
                      os::printable(track.name), type.name(), topic));
    }
    std::uint16_t& schema = schemas_[type.name()];
    if (schema == 0) schema = writer_.add_schema(type.name(), "ros2msg", type.definition());
    // rosbag2 looks for this key, and takes it empty for its defaults.
    return writer_.add_channel(schema, topic, "cdr", {{"offered_qos_profiles", ""}});
  }

  std::uint16_t add_raw_channel(const Track& track, const Outlet& outlet, ByteView first, ExportReport& report) {
    const std::string topic = free_topic(ros_topic(track.topic) + (outlet.ros ? "/raw" : ""), "raw");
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
    // Also where there is nothing to describe, since rosbag2 refuses a file that has a channel without a schema.
    const bool described = outlet.type.schema() != nullptr && !outlet.ros;
    const std::uint16_t schema = writer_.add_schema(type.empty() ? encoding : type, described ? encoding : "",
                                                    described ? outlet.type.definition() : "");
    return writer_.add_channel(schema, topic, encoding, {});
  }

  msg::TypeBook types_;
  std::unique_ptr<msg::Ros2Type> compressed_image_ = msg::Ros2Type::of("sensor_msgs.CompressedImage");
  std::map<std::size_t, Outlet> outlets_;
  std::map<std::string, std::uint16_t> schemas_;
  std::set<std::string> topics_;
  os::OutputFile file_;
  formats::McapWriter writer_;
};

}  // namespace

std::unique_ptr<MessageWriter> make_mcap_writer(const store::AtomicOutput& draft, const ExportOptions& options) {
  return std::make_unique<RosMcapWriter>(draft, options);
}

}  // namespace reel::exports

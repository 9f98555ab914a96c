#include <algorithm>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <dds/dds.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/wait/mutex.hpp"
#include "os/wait/sleep.hpp"
#include "transport/ros2/dds/participant.hpp"
#include "transport/ros2/dds/raw_type.hpp"
#include "transport/ros2/dds/rediscovery.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/environment.hpp"
#include "transport/ros2/names.hpp"
#include "transport/ros2/qos.hpp"

namespace reel::transport {
namespace {

using namespace std::chrono_literals;

/// Fast DDS often tells its subscribers only with a heartbeat, a second after Cyclone's nodes have told theirs.
constexpr auto discovery_min = 2s;
/// Running nodes answer a newcomer well within this.
constexpr auto discovery_max = 3s;
/// A subscriber learns of a match later than its publisher may, and other nodes may be a little slower.
constexpr auto discovery_quiet = 500ms;
/// For the last acknowledgements, unless no message may be lost.
constexpr auto acknowledgement_max = 5s;
/// A subscriber that vanishes after holding a writer up for this long has stalled rather than quit.
constexpr auto stall_min = 1s;
constexpr auto glance = 20ms;
constexpr std::size_t cdr_header_bytes = 4;
constexpr std::size_t topics_named_max = 5;

dds_duration_t to_dds(std::optional<os::Duration> duration) { return duration ? duration->count() : DDS_INFINITY; }

dds::QosPointer writer_qos(const ros2::Qos& offer, const std::string& type_hash, bool lossless) {
  dds::QosPointer qos = dds::make_qos();
  const auto depth = static_cast<std::int32_t>(offer.depth);
  // Only a writer that keeps all waits for its readers. It returns every tick, so that a stop is seen.
  dds_qset_history(qos.get(), lossless || offer.keep_all ? DDS_HISTORY_KEEP_ALL : DDS_HISTORY_KEEP_LAST, depth);
  dds_qset_reliability(qos.get(), offer.reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                       to_dds(os::tick));
  if (offer.transient_local) {
    dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
    // Cyclone takes from here, and not from the history, what late readers get.
    dds_qset_durability_service(qos.get(), 0, DDS_HISTORY_KEEP_LAST, depth, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED);
  }
  dds_qset_deadline(qos.get(), to_dds(offer.deadline));
  dds_qset_lifespan(qos.get(), to_dds(offer.lifespan));
  dds_qset_liveliness(qos.get(), offer.manual_liveliness ? DDS_LIVELINESS_MANUAL_BY_TOPIC : DDS_LIVELINESS_AUTOMATIC,
                      to_dds(offer.lease));
  dds_qset_writer_data_lifecycle(qos.get(), false);
  if (!type_hash.empty()) {
    const std::string user_data = fmt::format("typehash={};", type_hash);
    dds_qset_userdata(qos.get(), user_data.data(), user_data.size());
  }
  return qos;
}

/// It goes with its participant.
class Writer {
 public:
  Writer(std::string name, dds::RawTopic topic, dds_entity_t entity, std::stop_token stop)
      : name_(std::move(name)), topic_(topic), entity_(entity), stop_(std::move(stop)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether a subscriber vanished while it was being waited for.
  [[nodiscard]] bool has_cut_off() const {
    // Cyclone lets the writer go on before it counts the reader as gone.
    return has_cut_off_ ||
           (is_stalled() && os::sleep_until(os::Clock::now() + glance, stop_) && departures() > stall_.departed);
  }

  [[nodiscard]] dds_publication_matched_status_t matches() const {
    dds_publication_matched_status_t status{};
    dds::checked(dds_get_publication_matched_status(entity_, &status), "count subscribers");
    return status;
  }

  /// How many subscribers have asked for more than it offers.
  [[nodiscard]] std::uint32_t refusals() const {
    dds_offered_incompatible_qos_status_t status{};
    dds::checked(dds_get_offered_incompatible_qos_status(entity_, &status), "count subscribers");
    return status.total_count;
  }

  void write(ByteView message) {
    if (message.size() < cdr_header_bytes) {
      throw UnfitTopic(Error(Errc::invalid_argument, "they are too short to be CDR; check their publisher"));
    }
    persist(os::Time::max(), "publish", [&] { return dds_writecdr(entity_, sample_of(message)); });
  }

  /// Whether the reliable subscribers have all that was written.
  [[nodiscard]] bool flush(os::Time deadline) {
    if (dds_wait_for_acks(entity_, 0) == DDS_RETCODE_OK) return true;
    return !stop_.stop_requested() && os::Clock::now() < deadline &&
           persist(deadline, "await acknowledgements", [&] { return dds_wait_for_acks(entity_, to_dds(os::tick)); });
  }

 private:
  struct Stall {
    os::Time first;
    os::Time last;
    std::uint32_t departed = 0;  ///< Before it.
  };

  [[nodiscard]] ddsi_serdata* sample_of(ByteView message) const {
    try {
      return dds::make_sample(topic_, message);
    } catch (const Error& error) {
      throw UnfitTopic(error);
    }
  }

  [[nodiscard]] std::uint32_t departures() const {
    const dds_publication_matched_status_t status = matches();
    return status.total_count - status.current_count;
  }

  [[nodiscard]] bool is_stalled() const {
    return stall_.last - stall_.first >= stall_min && os::Clock::now() - stall_.last <= stall_min;
  }

  /// Repeats a `call` that times out. False at the deadline or on a stop.
  template <typename Call>
  bool persist(os::Time deadline, std::string_view what, const Call& call) {
    dds_return_t result = DDS_RETCODE_OK;
    while ((result = call()) == DDS_RETCODE_TIMEOUT) {
      const os::Time now = os::Clock::now();
      // Cyclone's buffer grows as a stall goes on, which lets a message through now and then.
      if (now - stall_.last > stall_min) stall_ = {now, now, departures()};
      stall_.last = now;
      if (stop_.stop_requested() || now >= deadline) return false;
    }
    if (is_stalled() && departures() > stall_.departed) has_cut_off_ = true;
    dds::checked(result, what);
    return true;
  }

  std::string name_;
  dds::RawTopic topic_;
  dds_entity_t entity_;
  std::stop_token stop_;
  Stall stall_;
  bool has_cut_off_ = false;
};

class DdsPort final : public Port {
 public:
  explicit DdsPort(Writer& writer) : writer_(writer) {}

  void send(ByteView message) override {
    dds::refuse_inherited();
    writer_.write(message);
  }

  [[nodiscard]] std::size_t subscribers() const override {
    dds::refuse_inherited();
    return writer_.matches().current_count;
  }

 private:
  Writer& writer_;
};

class DdsSink final : public Sink {
 public:
  explicit DdsSink(const SinkOptions& options)
      : ros2_(options.ros2),
        lossless_(options.lossless),
        stop_(options.stop),
        participant_([this](std::string line) { warn(std::move(line)); }) {
    rediscovery_->start(participant_.get());
  }
  DdsSink(const DdsSink&) = delete;
  DdsSink& operator=(const DdsSink&) = delete;
  ~DdsSink() override {
    if (dds::inherited()) {
      std::ignore = rediscovery_.release();  // Its thread is the parent's, and cannot be joined.
    } else {
      rediscovery_->stop();
    }
  }

  [[nodiscard]] std::unique_ptr<Port> open(shm::TopicName name, std::size_t /*message_bytes*/,
                                           const msg::Description& description) override {
    dds::refuse_inherited();
    ros2::check_names(name);
    const ros2::Qos offer = ros2::overridden(ros2::to_offer(description.qos), ros2_, name.topic);
    const dds::QosPointer qos = writer_qos(offer, description.type_hash, lossless_);
    try {
      const dds::RawTopic topic =
          dds::make_topic(participant_.get(), fmt::format("rt{}", name.topic), ros2::wire_type(name.type).value());
      const dds_entity_t writer =
          dds::checked(dds_create_writer(participant_.get(), topic.entity, qos.get(), nullptr), "make its publisher");
      writers_.emplace_back(std::string(name.topic), topic, writer, stop_);
    } catch (const Error& error) {
      throw UnfitTopic(error);
    }
    if (!offer.reliable) best_effort_.emplace_back(name.topic);
    return std::make_unique<DdsPort>(writers_.back());
  }

  [[nodiscard]] std::string settle(const std::stop_token& stop) override {
    dds::refuse_inherited();
    const os::Time earliest = os::Clock::now() + discovery_min;
    const os::Time deadline = os::Clock::now() + discovery_max;
    os::Time until = deadline;
    std::uint64_t found = 0;
    while (!writers_.empty() && os::Clock::now() < std::max(earliest, until)) {
      if (!os::sleep_until(os::Clock::now() + glance, stop)) return {};
      std::uint64_t now_found = 0;
      for (const Writer& writer : writers_) now_found += writer.matches().total_count + writer.refusals();
      // Nodes that keep coming must not put the play off for ever.
      if (now_found > std::exchange(found, now_found)) until = std::min(os::Clock::now(), deadline) + discovery_quiet;
    }
    if (found == 0 && !writers_.empty()) {
      warn(
          fmt::format("no subscriber in ROS 2's domain {} wants these topics yet, so the first messages may go "
                      "unheard; start the subscribers first, and check ROS_DOMAIN_ID",
                      ros2::domain_id()));
    }
    std::erase_if(best_effort_, [&](const std::string& topic) { return !lossless_ || !has_subscriber(topic); });
    warn_of(std::exchange(best_effort_, {}),
            "at speed 0 the subscribers of {} may lose messages, because best effort cannot tell how fast they are; "
            "play slower, or make both ends reliable, as with --ros2-qos '*=reliable'");
    return take_warnings();
  }

  [[nodiscard]] std::string finish() override {
    dds::refuse_inherited();
    const bool was_stopped = stop_.stop_requested();
    const os::Time deadline = lossless_ ? os::Time::max() : os::Clock::now() + acknowledgement_max;
    std::vector<std::string> unconfirmed;
    for (Writer& writer : writers_) {
      if ((!was_stopped && !writer.flush(deadline)) || writer.has_cut_off()) unconfirmed.push_back(writer.name());
    }
    warn_of(unconfirmed,
            "a subscriber of {} stopped acknowledging messages, and may have missed some; check it and the network");
    return take_warnings();
  }

 private:
  [[nodiscard]] bool has_subscriber(const std::string& topic) const {
    return std::ranges::any_of(
        writers_, [&](const Writer& writer) { return writer.name() == topic && writer.matches().current_count > 0; });
  }

  void warn(std::string text) {
    const os::Lock lock(mutex_);
    warnings_.push_back(std::move(text));
  }

  void warn_of(std::vector<std::string> topics, fmt::format_string<std::string> sentence) {
    if (topics.empty()) return;
    const std::size_t more = topics.size() - std::min(topics.size(), topics_named_max);
    topics.resize(topics.size() - more);
    warn(fmt::format(sentence,
                     fmt::format("{}{}", fmt::join(topics, ", "), more > 0 ? fmt::format(" and {} more", more) : "")));
  }

  [[nodiscard]] std::string take_warnings() {
    std::vector<std::string> refusing;
    for (const Writer& writer : writers_) {
      if (writer.refusals() > 0 && told_refusals_.insert(writer.name()).second) refusing.push_back(writer.name());
    }
    warn_of(refusing,
            "a subscriber of {} asks for a stronger QoS than is offered, and so hears nothing; offer more, as with "
            "--ros2-qos 'TOPIC=reliable,transient-local'");
    const os::Lock lock(mutex_);
    return fmt::format("{}", fmt::join(std::exchange(warnings_, {}), ". Also, "));
  }

  Ros2Options ros2_;
  bool lossless_;
  std::stop_token stop_;
  os::Mutex mutex_;
  std::vector<std::string> warnings_ REEL_GUARDED_BY(mutex_);
  // Its alarms are about hearing a node, which a play does not.
  std::unique_ptr<dds::Rediscovery> rediscovery_ = std::make_unique<dds::Rediscovery>([](const Alarm&) {}, [] {});
  dds::Participant participant_;  // After what its threads use.
  std::list<Writer> writers_;
  std::vector<std::string> best_effort_;
  std::set<std::string> told_refusals_;
};

}  // namespace

std::unique_ptr<Sink> make_dds_sink(const SinkOptions& options) { return std::make_unique<DdsSink>(options); }

}  // namespace reel::transport

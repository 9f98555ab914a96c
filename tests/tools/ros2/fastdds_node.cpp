// A ROS 2 node as rmw_fastrtps makes it, for Fast DDS 2.9 to 3. node_script.hpp has its commands.

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/dds/topic/TypeSupport.hpp>
#if __has_include(<fastdds/rtps/transport/UDPv4TransportDescriptor.hpp>)
#define FASTDDS_3
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.hpp>
#include <fastdds/utils/IPLocator.hpp>
#else
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>
#endif

#include "tools/ros2/node_script.hpp"

namespace reel::test::node {
namespace {

namespace dds = eprosima::fastdds::dds;
#ifdef FASTDDS_3
namespace rtps = eprosima::fastdds::rtps;
using Duration = dds::Duration_t;
constexpr dds::ReturnCode_t ok = dds::RETCODE_OK;
#else
namespace rtps = eprosima::fastrtps::rtps;
using Duration = eprosima::fastrtps::Duration_t;
constexpr auto ok = eprosima::fastrtps::types::ReturnCode_t::RETCODE_OK;
#endif

Duration milliseconds(int count) { return {count / 1000, static_cast<std::uint32_t>(count % 1000) * 1'000'000}; }

/// Its samples are strings that hold CDR, as a serialized message of ROS 2 does.
class Serialized final : public dds::TopicDataType {
 public:
#ifdef FASTDDS_3
  Serialized(const std::string& name, bool keyed) {
    set_name(name);
    max_serialized_type_size = 64;
    is_compute_key_provided = keyed;
  }
  bool serialize(const void* data, rtps::SerializedPayload_t& payload, dds::DataRepresentationId_t /*id*/) override {
    return pack(data, payload);
  }
  bool deserialize(rtps::SerializedPayload_t& payload, void* data) override { return unpack(payload, data); }
  std::uint32_t calculate_serialized_size(const void* data, dds::DataRepresentationId_t /*id*/) override {
    return size_of(data);
  }
  void* create_data() override { return new std::string; }
  void delete_data(void* data) override { delete static_cast<std::string*>(data); }
  bool compute_key(rtps::SerializedPayload_t& payload, rtps::InstanceHandle_t& handle, bool /*md5*/) override {
    std::string cdr;
    return unpack(payload, &cdr) && key_of(&cdr, handle);
  }
  bool compute_key(const void* data, rtps::InstanceHandle_t& handle, bool /*md5*/) override {
    return key_of(data, handle);
  }
#else
  Serialized(const std::string& name, bool keyed) {
    setName(name.c_str());
    m_typeSize = 64;
    m_isGetKeyDefined = keyed;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }
  using TopicDataType::getSerializedSizeProvider;
  using TopicDataType::serialize;
  bool serialize(void* data, rtps::SerializedPayload_t* payload) override { return pack(data, *payload); }
  bool deserialize(rtps::SerializedPayload_t* payload, void* data) override { return unpack(*payload, data); }
  std::function<std::uint32_t()> getSerializedSizeProvider(void* data) override {
    return [data] { return size_of(data); };
  }
  void* createData() override { return new std::string; }
  void deleteData(void* data) override { delete static_cast<std::string*>(data); }
  bool getKey(void* data, rtps::InstanceHandle_t* handle, bool /*md5*/) override { return key_of(data, *handle); }
#endif

 private:
  static const std::string& cdr_in(const void* data) { return *static_cast<const std::string*>(data); }
  static std::uint32_t size_of(const void* data) { return static_cast<std::uint32_t>(cdr_in(data).size()); }
  static bool pack(const void* data, rtps::SerializedPayload_t& payload) {
    if (size_of(data) > payload.max_size) return false;
    payload.length = size_of(data);
    payload.encapsulation = CDR_LE;
    std::memcpy(payload.data, cdr_in(data).data(), payload.length);
    return true;
  }
  static bool unpack(const rtps::SerializedPayload_t& payload, void* data) {
    static_cast<std::string*>(data)->assign(reinterpret_cast<const char*>(payload.data), payload.length);
    return true;
  }
  /// A short key is its own hash, in big-endian order.
  static bool key_of(const void* data, rtps::InstanceHandle_t& handle) {
    if (size_of(data) < 8) return false;
    for (std::size_t i = 0; i < 16; ++i) handle.value[i] = static_cast<rtps::octet>(i < 4 ? cdr_in(data)[7 - i] : '\0');
    return true;
  }
};

template <typename Qos>
Qos qos_of(const Command& command) {
  Qos qos;
  qos.reliability().kind =
      command.has("best-effort") ? dds::BEST_EFFORT_RELIABILITY_QOS : dds::RELIABLE_RELIABILITY_QOS;
  qos.reliability().max_blocking_time = milliseconds(patience_s * 1000);
  qos.durability().kind =
      command.has("transient-local") ? dds::TRANSIENT_LOCAL_DURABILITY_QOS : dds::VOLATILE_DURABILITY_QOS;
  qos.history().kind = command.has("keep-all") ? dds::KEEP_ALL_HISTORY_QOS : dds::KEEP_LAST_HISTORY_QOS;
  qos.history().depth = command.depth();
  qos.resource_limits().max_samples_per_instance = std::max(command.depth(), 400);
  qos.resource_limits().max_samples = qos.resource_limits().max_samples_per_instance * 10;
  qos.resource_limits().allocated_samples = 1;
  qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.data_sharing().off();
  const std::string user_data = command.user_data();
  qos.user_data().setValue(std::vector<rtps::octet>(user_data.begin(), user_data.end()));
  return qos;
}

class Writer final : public Endpoint {
 public:
  Writer(dds::Publisher& publisher, dds::Topic* topic, const Command& command)
      : publisher_(publisher), keyed_(command.has("keyed")) {
    auto qos = qos_of<dds::DataWriterQos>(command);
    // By default, a lost last message is sent again only after 3 s.
#ifdef FASTDDS_3
    qos.reliable_writer_qos().times.heartbeat_period = milliseconds(50);
#else
    qos.reliable_writer_qos().times.heartbeatPeriod = milliseconds(50);
#endif
    writer_ = publisher.create_datawriter(topic, qos);
    require(writer_ != nullptr, "cannot make the writer");
  }
  ~Writer() override { publisher_.delete_datawriter(writer_); }

  int matches() override {
    dds::PublicationMatchedStatus status;
    writer_->get_publication_matched_status(status);
    return status.current_count;
  }
  void write(const std::string& text, std::uint32_t key) override { write_raw(cdr_of(text, keyed_ ? &key : nullptr)); }
  void write_raw(const std::string& cdr) override {
    require(writer_->write(const_cast<std::string*>(&cdr), dds::HANDLE_NIL) == ok, "cannot write");
  }
  void flush() override {
    require(writer_->wait_for_acknowledgments(milliseconds(patience_s * 1000)) == ok, "it was not acknowledged");
  }

 private:
  dds::Publisher& publisher_;
  bool keyed_;
  dds::DataWriter* writer_ = nullptr;
};

class Reader final : public Endpoint, dds::DataReaderListener {
 public:
  Reader(dds::Subscriber& subscriber, dds::Topic* topic, const Command& command)
      : subscriber_(subscriber), name_(command.name) {
    reader_ = subscriber.create_datareader(topic, qos_of<dds::DataReaderQos>(command), this);
    require(reader_ != nullptr, "cannot make the reader");
  }
  ~Reader() override { subscriber_.delete_datareader(reader_); }

  int matches() override {
    dds::SubscriptionMatchedStatus status;
    reader_->get_subscription_matched_status(status);
    return status.current_count;
  }

 private:
  void on_data_available(dds::DataReader* reader) override {
    std::string cdr;
    for (dds::SampleInfo info; reader->take_next_sample(&cdr, &info) == ok;) {
      if (info.valid_data) say_heard(name_, cdr);
    }
  }

  dds::Subscriber& subscriber_;
  std::string name_;
  dds::DataReader* reader_ = nullptr;
};

dds::DomainParticipantQos participant_qos() {
  dds::DomainParticipantQos qos;
  const std::string enclave = "enclave=/;";
  qos.user_data().setValue(std::vector<rtps::octet>(enclave.begin(), enclave.end()));
  auto& builtin = qos.wire_protocol().builtin;
  const int lease_ms = std::stoi(variable("NODE_LEASE_MS", "20000"));
  builtin.discovery_config.leaseDuration = milliseconds(lease_ms);
  builtin.discovery_config.leaseDuration_announcementperiod = milliseconds(std::min(lease_ms / 4, 500));

  // Without Fast DDS's shared memory, whose files no network namespace confines and a killed node leaves behind.
  const auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  if (variable("ROS_LOCALHOST_ONLY") == "1") {
    udp->interfaceWhiteList.emplace_back("127.0.0.1");
  } else if (variable("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST") {
    udp->maxInitialPeersRange = 32;
    builtin.metatrafficUnicastLocatorList.push_back(rtps::Locator_t());  // Which turns multicast off.
    rtps::Locator_t peer;
    rtps::IPLocator::setIPv4(peer, 127, 0, 0, 1);
    builtin.initialPeersList.push_back(peer);
  }
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports.push_back(udp);
  return qos;
}

class FastDds final : public Participant {
 public:
  FastDds()
      : participant_(dds::DomainParticipantFactory::get_instance()->create_participant(
            static_cast<dds::DomainId_t>(std::stoul(variable("ROS_DOMAIN_ID", "0"))), participant_qos())) {
    require(participant_ != nullptr, "cannot join the domain");
  }
  ~FastDds() override {
    participant_->delete_contained_entities();
    dds::DomainParticipantFactory::get_instance()->delete_participant(participant_);
  }

  std::unique_ptr<Endpoint> writer(const Command& command) override {
    return std::make_unique<Writer>(*participant_->create_publisher(group_qos<dds::PublisherQos>(command)),
                                    topic(command), command);
  }
  std::unique_ptr<Endpoint> reader(const Command& command) override {
    return std::make_unique<Reader>(*participant_->create_subscriber(group_qos<dds::SubscriberQos>(command)),
                                    topic(command), command);
  }

 private:
  template <typename Qos>
  static Qos group_qos(const Command& command) {
    Qos qos;
    if (!command.value("partition").empty()) qos.partition().push_back(command.value("partition").c_str());
    return qos;
  }

  /// Fast DDS allows a participant only one type for each topic.
  dds::Topic* topic(const Command& command) {
    dds::Topic*& found = topics_[command.wire_topic()];
    if (found == nullptr) {
      if (participant_->find_type(command.wire_type()).empty()) {
        dds::TypeSupport(new Serialized(command.wire_type(), command.has("keyed"))).register_type(participant_);
      }
      found = participant_->create_topic(command.wire_topic(), command.wire_type(), dds::TOPIC_QOS_DEFAULT);
    }
    require(found != nullptr && found->get_type_name() == command.wire_type(), "cannot make the topic");
    return found;
  }

  dds::DomainParticipant* participant_;
  std::map<std::string, dds::Topic*> topics_;
};

}  // namespace
}  // namespace reel::test::node

int main(int argc, char** argv) { return reel::test::node::run<reel::test::node::FastDds>(argc, argv); }

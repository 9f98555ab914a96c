// A ROS 2 node on Cyclone DDS's ordinary typed interface, which shares nothing with reel's own sertype.
// node_script.hpp has its commands. Whatever a type is called, it is a string, after a key if it is keyed.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <dds/dds.h>

#include "tools/ros2/node_script.hpp"

namespace reel::test::node {
namespace {

dds_entity_t checked(dds_return_t result) {
  require(result >= 0, dds_strretcode(result));
  return result;
}

struct Message {
  std::uint32_t key;
  char* text;
};

// What idlc would make of the two types.
constexpr std::uint32_t member = DDS_OP_ADR;
constexpr std::array<std::uint32_t, 3> plain_ops{member | DDS_OP_TYPE_STR, offsetof(Message, text), DDS_OP_RTS};
constexpr std::array<std::uint32_t, 7> keyed_ops{member | DDS_OP_TYPE_4BY | DDS_OP_FLAG_KEY | DDS_OP_FLAG_MU,
                                                 offsetof(Message, key),
                                                 member | DDS_OP_TYPE_STR,
                                                 offsetof(Message, text),
                                                 DDS_OP_RTS,
                                                 DDS_OP_KOF | 1,
                                                 0};
constexpr dds_key_descriptor_t key_member{"key", 5, 0};

dds_entity_t make_topic(dds_entity_t participant, const Command& command) {
  const bool keyed = command.has("keyed");
  const std::string type = command.wire_type();
  const dds_topic_descriptor_t descriptor{.m_size = sizeof(Message),
                                          .m_align = alignof(Message),
                                          .m_flagset = keyed ? DDS_TOPIC_FIXED_KEY | DDS_TOPIC_FIXED_KEY_XCDR2 : 0,
                                          .m_nkeys = keyed ? 1U : 0U,
                                          .m_typename = type.c_str(),
                                          .m_keys = keyed ? &key_member : nullptr,
                                          .m_nops = keyed ? 3U : 2U,
                                          .m_ops = keyed ? keyed_ops.data() : plain_ops.data(),
                                          .m_meta = ""};
  return checked(dds_create_topic(participant, &descriptor, command.wire_topic().c_str(), nullptr, nullptr));
}

std::shared_ptr<dds_qos_t> qos_of(const Command& command) {
  const std::shared_ptr<dds_qos_t> qos(dds_create_qos(), dds_delete_qos);
  const dds_history_kind_t history = command.has("keep-all") ? DDS_HISTORY_KEEP_ALL : DDS_HISTORY_KEEP_LAST;
  dds_qset_history(qos.get(), history, command.depth());
  dds_qset_reliability(qos.get(), command.has("best-effort") ? DDS_RELIABILITY_BEST_EFFORT : DDS_RELIABILITY_RELIABLE,
                       DDS_SECS(patience_s));
  dds_qset_writer_data_lifecycle(qos.get(), false);
  if (command.has("transient-local")) {
    dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
    dds_qset_durability_service(qos.get(), 0, history, command.depth(), DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED);
  }
  const std::string user_data = command.user_data();
  if (!user_data.empty()) dds_qset_userdata(qos.get(), user_data.data(), user_data.size());
  if (!command.value("partition").empty()) dds_qset_partition1(qos.get(), command.value("partition").c_str());
  return qos;
}

class Writer final : public Endpoint {
 public:
  Writer(dds_entity_t participant, const Command& command)
      : writer_(
            checked(dds_create_writer(participant, make_topic(participant, command), qos_of(command).get(), nullptr))) {
  }
  ~Writer() override { dds_delete(writer_); }

  int matches() override { return checked(dds_get_matched_subscriptions(writer_, nullptr, 0)); }
  void write(const std::string& text, std::uint32_t key) override {
    const Message message{key, const_cast<char*>(text.c_str())};
    checked(dds_write(writer_, &message));
  }
  void flush() override { checked(dds_wait_for_acks(writer_, DDS_SECS(patience_s))); }

 private:
  dds_entity_t writer_;
};

class Reader final : public Endpoint {
 public:
  Reader(dds_entity_t participant, const Command& command) : name_(command.name), keyed_(command.has("keyed")) {
    const std::shared_ptr<dds_listener_t> listener(dds_create_listener(this), dds_delete_listener);
    dds_lset_data_available(listener.get(),
                            [](dds_entity_t reader, void* self) { static_cast<const Reader*>(self)->take(reader); });
    reader_ = checked(
        dds_create_reader(participant, make_topic(participant, command), qos_of(command).get(), listener.get()));
  }
  ~Reader() override { dds_delete(reader_); }

  int matches() override { return checked(dds_get_matched_publications(reader_, nullptr, 0)); }

 private:
  void take(dds_entity_t reader) const {
    dds_sample_info_t info;
    for (void* loan = nullptr; dds_take(reader, &loan, &info, 1, 1) == 1; loan = nullptr) {
      const auto* message = static_cast<const Message*>(loan);
      if (info.valid_data) say_heard(name_, cdr_of(message->text, keyed_ ? &message->key : nullptr));
      dds_return_loan(reader, &loan, 1);
    }
  }

  std::string name_;
  bool keyed_;
  dds_entity_t reader_ = 0;
};

std::string describe(const dds_builtintopic_endpoint_t& writer) {
  dds_reliability_kind_t reliability = DDS_RELIABILITY_RELIABLE;
  dds_durability_kind_t durability = DDS_DURABILITY_VOLATILE;
  dds_history_kind_t history = DDS_HISTORY_KEEP_LAST;
  std::int32_t depth = 0;
  void* user_data = nullptr;
  std::size_t size = 0;
  dds_qget_reliability(writer.qos, &reliability, nullptr);
  dds_qget_durability(writer.qos, &durability);
  dds_qget_history(writer.qos, &history, &depth);
  dds_qget_userdata(writer.qos, &user_data, &size);
  const std::unique_ptr<void, void (*)(void*)> owned(user_data, dds_free);
  return std::string(writer.type_name) + (reliability == DDS_RELIABILITY_RELIABLE ? " reliable" : " best-effort") +
         (durability == DDS_DURABILITY_VOLATILE ? " volatile " : " transient-local ") +
         (history == DDS_HISTORY_KEEP_ALL ? "keep-all" : std::to_string(depth)) + ' ' +
         (size > 0 ? std::string(static_cast<const char*>(user_data), size) : "");
}

std::string config() {
  std::string xml = "<Discovery><SPDPInterval>500ms</SPDPInterval><LeaseDuration>" +
                    variable("NODE_LEASE_MS", "10000") + "ms</LeaseDuration></Discovery>,";
  if (variable("ROS_LOCALHOST_ONLY") == "1") {
    xml += R"(<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>,)";
  } else if (variable("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST") {
    xml += R"(<General><AllowMulticast>false</AllowMulticast></General>,<Discovery>
        <ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
        <Peers><Peer address="127.0.0.1"/></Peers></Discovery>,)";
  }
  return xml + variable("CYCLONEDDS_URI");
}

class Cyclone final : public Participant {
 public:
  Cyclone() {
    const auto id = static_cast<dds_domainid_t>(std::stoul(variable("ROS_DOMAIN_ID", "0")));
    domain_ = checked(dds_create_domain(id, config().c_str()));
    participant_ = checked(dds_create_participant(id, nullptr, nullptr));
  }
  ~Cyclone() override { dds_delete(domain_); }

  std::unique_ptr<Endpoint> writer(const Command& command) override {
    return std::make_unique<Writer>(participant_, command);
  }
  std::unique_ptr<Endpoint> reader(const Command& command) override {
    return std::make_unique<Reader>(participant_, command);
  }

  void say_offer(const Command& command) override {
    const dds_entity_t reader =
        checked(dds_create_reader(participant_, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, nullptr, nullptr));
    std::string found;
    wait_until([&] {
      dds_sample_info_t info;
      for (void* loan = nullptr; found.empty() && dds_take(reader, &loan, &info, 1, 1) == 1; loan = nullptr) {
        const auto* offered = static_cast<const dds_builtintopic_endpoint_t*>(loan);
        if (info.valid_data && offered->topic_name == command.wire_topic()) found = describe(*offered);
        dds_return_loan(reader, &loan, 1);
      }
      return !found.empty();
    });
    dds_delete(reader);
    say("offer " + command.name + ' ' + found);
  }

 private:
  dds_entity_t domain_ = 0;
  dds_entity_t participant_ = 0;
};

}  // namespace
}  // namespace reel::test::node

int main(int argc, char** argv) { return reel::test::node::run<reel::test::node::Cyclone>(argc, argv); }

// Does on zenoh-c what rmw_zenoh's source does, and shares no knowledge of that with the product: tests spell keys and
// QoS out, and Zenoh's own serializer makes and reads the attachments.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <xxhash.h>

#include "transport/zenoh/peer.hpp"

namespace reel::test {

class RmwPeer {
 public:
  using Id = std::array<std::uint8_t, 16>;
  template <typename Value>
  using Owned = transport::ZenohOwned<Value>;

  struct Topic {
    std::string name;  ///< With its leading slash.
    std::string type;
    std::string hash;
    std::string qos = "::,10:,:,:,,";
    int domain = 0;

    [[nodiscard]] bool transient_local() const { return qos.substr(qos.find(':')).starts_with(":1:"); }
  };

  struct Publisher {
    /// With the next number.
    void send(ByteView message) {
      ze_owned_serializer_t out;
      ze_serializer_empty(&out);
      const auto label = [&](const char* word) {
        if (labelled) check(ze_serializer_serialize_str(z_loan_mut(out), word));
      };
      label("sequence_number");
      check(ze_serializer_serialize_int64(z_loan_mut(out), next));
      label("source_timestamp");
      check(ze_serializer_serialize_int64(z_loan_mut(out), epoch_ns + next++));
      label("source_gid");
      check(ze_serializer_serialize_buf(z_loan_mut(out), gid.data(), gid.size()));
      z_owned_bytes_t attachment;
      ze_serializer_finish(z_move(out), &attachment);
      ze_advanced_publisher_put_options_t options;
      ze_advanced_publisher_put_options_default(&options);
      options.put_options.attachment = z_move(attachment);
      z_owned_bytes_t payload;
      check(z_bytes_copy_from_buf(&payload, reinterpret_cast<const std::uint8_t*>(message.data()), message.size()));
      check(ze_advanced_publisher_put(z_loan(declared.value), z_move(payload), &options));
    }
    [[nodiscard]] bool wanted() const {
      z_matching_status_t status{};
      check(ze_advanced_publisher_get_matching_status(z_loan(declared.value), &status));
      return status.matching;
    }

    Owned<ze_owned_advanced_publisher_t> declared;
    Id gid{};
    std::int64_t next = 1;
    bool labelled = false;  ///< As before rmw_zenoh 0.6.
  };

  struct Heard {
    Bytes message;
    std::int64_t sequence = 0;
    Id gid{};
  };

  struct Subscriber {
    /// Waits for `count` messages in all. Throws for one that a node would refuse.
    const std::vector<Heard>& hear(std::size_t count) {
      EXPECT_TRUE(eventually([&] {
        for (Owned<z_owned_sample_t> sample; z_try_recv(z_loan(queue.value), &sample.value) == Z_OK;) {
          heard.push_back(read(z_loan(sample.value)));
          z_drop(z_move(sample.value));
        }
        return heard.size() >= count;
      }));
      return heard;
    }

    Owned<z_owned_fifo_handler_sample_t> queue;
    Owned<ze_owned_advanced_subscriber_t> declared;
    std::vector<Heard> heard;
  };

  static constexpr std::int64_t epoch_ns = 1'700'000'000'000'000'000;

  /// A node, or with `router` rmw_zenohd, which forwards nothing between peers.
  explicit RmwPeer(bool router = false, const std::string& endpoint = zenoh_endpoint) {
    const std::string json = fmt::format(
        "{{mode: '{}', connect: {{endpoints: [{}]}}, listen: {{endpoints: ['{}']}}, timestamping: {{enabled: true}},"
        "routing: {{router: {{peers_failover_brokering: false}}}}, scouting: {{multicast: {{enabled: false}},"
        "gossip: {{target: {{router: ['router', 'peer'], peer: ['router']}},"
        "autoconnect_strategy: {{peer: {{to_router: 'always', to_peer: 'greater-zid'}}}}}}}}}}",
        router ? "router" : "peer", router ? "" : "'" + endpoint + "'", router ? endpoint : "tcp/127.0.0.1:0");
    Owned<z_owned_config_t> config;
    check(zc_config_from_str(&config.value, json.c_str()));
    check(z_open(&session_.value, z_move(config.value), nullptr));
  }

  /// `depth` is that of its cache, if it is transient-local.
  Publisher& publish(const Topic& topic, std::size_t depth = 1) {
    ze_advanced_publisher_options_t options;
    ze_advanced_publisher_options_default(&options);
    options.publisher_options.congestion_control = Z_CONGESTION_CONTROL_DROP;
    if (topic.transient_local()) {
      options.publisher_detection = true;
      ze_advanced_publisher_cache_options_default(&options.cache);
      options.cache.max_samples = depth;
      if (!topic.qos.starts_with('2'))
        options.sample_miss_detection = {true, ZE_ADVANCED_PUBLISHER_HEARTBEAT_MODE_SPORADIC, 500};
    }
    Publisher& publisher = publishers_.emplace_back();
    check(ze_declare_advanced_publisher(session(), &publisher.declared.value, data_key(topic), &options));
    publisher.gid = id_of(announce("MP", topic));
    return publisher;
  }

  Subscriber& subscribe(const Topic& topic) {
    ze_advanced_subscriber_options_t options;
    ze_advanced_subscriber_options_default(&options);
    if (topic.transient_local()) {
      options.subscriber_detection = true;
      options.history = {.is_enabled = true, .detect_late_publishers = true, .max_samples = 100};
    }
    Subscriber& subscriber = subscribers_.emplace_back();
    z_owned_closure_sample_t closure;
    z_fifo_channel_sample_new(&closure, &subscriber.queue.value, 4096);
    check(ze_declare_advanced_subscriber(session(), &subscriber.declared.value, data_key(topic), z_move(closure),
                                         &options));
    announce("MS", topic);
    return subscriber;
  }

  /// Waits for a token of any domain that matches `pattern`, a regular expression, and returns it.
  std::string token(const std::string& pattern) {
    std::string found;
    EXPECT_TRUE(eventually([&] {
      z_owned_closure_reply_t closure;
      Owned<z_owned_fifo_handler_reply_t> replies;
      z_fifo_channel_reply_new(&closure, &replies.value, 4096);
      check(z_liveliness_get(session(), key("@ros2_lv/**"), z_move(closure), nullptr));
      for (Owned<z_owned_reply_t> reply; z_recv(z_loan(replies.value), &reply.value) == Z_OK;) {
        if (const z_loaned_sample_t* sample = z_reply_ok(z_loan(reply.value))) {
          const std::string each(transport::key_of_sample(sample));
          if (testing::Value(each, testing::MatchesRegex(pattern))) found = each;
        }
        z_drop(z_move(reply.value));
      }
      return !found.empty();
    })) << pattern;
    return found;
  }

  static Id id_of(const std::string& announced) {
    const XXH128_hash_t hash = XXH3_128bits(announced.data(), announced.size());
    Id id{};
    std::memcpy(id.data(), &hash.low64, 8);
    std::memcpy(id.data() + 8, &hash.high64, 8);
    return id;
  }

 private:
  static void check(z_result_t result) {
    if (result != Z_OK) throw std::runtime_error("the test's rmw_zenoh peer failed: " + transport::zenoh_reason());
  }

  static Heard read(const z_loaned_sample_t* sample) {
    if (z_sample_attachment(sample) == nullptr) throw std::runtime_error("a message has no attachment");
    Heard heard;
    ze_deserializer_t in = ze_deserializer_from_bytes(z_sample_attachment(sample));
    std::int64_t ns = 0;
    std::size_t length = 0;
    check(ze_deserializer_deserialize_int64(&in, &heard.sequence));
    check(ze_deserializer_deserialize_int64(&in, &ns));
    check(ze_deserializer_deserialize_sequence_length(&in, &length));
    for (std::uint8_t& byte : heard.gid) check(ze_deserializer_deserialize_uint8(&in, &byte));
    EXPECT_TRUE(ns > 0 && length == heard.gid.size() && ze_deserializer_is_done(&in));
    heard.message.resize(z_bytes_len(z_sample_payload(sample)));
    z_bytes_reader_t reader = z_bytes_get_reader(z_sample_payload(sample));
    z_bytes_reader_read(&reader, reinterpret_cast<std::uint8_t*>(heard.message.data()), heard.message.size());
    return heard;
  }

  [[nodiscard]] const z_loaned_session_t* session() const { return z_loan(session_.value); }
  const z_loaned_keyexpr_t* key(const std::string& spelt) {
    check(z_keyexpr_from_str(&keys_.emplace_back().value, spelt.c_str()));
    return z_loan(keys_.back().value);
  }
  const z_loaned_keyexpr_t* data_key(const Topic& topic) {
    return key(fmt::format("{}/{}/{}/{}", topic.domain, topic.name.substr(1), topic.type, topic.hash));
  }

  std::string announce(const char* kind, Topic topic) {
    const z_id_t id = z_info_zid(session());
    Owned<z_owned_string_t> digits;
    z_id_to_string(&id, &digits.value);
    std::ranges::replace(topic.name, '/', '%');
    std::string spelt = fmt::format("@ros2_lv/{}/{}/0/{}/{}/%/%robot/driver/{}/{}/{}/{}", topic.domain,
                                    transport::view_of(z_loan(digits.value)), 10 + tokens_.size(), kind, topic.name,
                                    topic.type, topic.hash, topic.qos);
    check(z_liveliness_declare_token(session(), &tokens_.emplace_back().value, key(spelt), nullptr));
    return spelt;
  }

  Owned<z_owned_session_t> session_;
  std::list<Owned<z_owned_keyexpr_t>> keys_;
  std::list<Publisher> publishers_;
  std::list<Subscriber> subscribers_;
  std::list<Owned<z_owned_liveliness_token_t>> tokens_;
};

}  // namespace reel::test

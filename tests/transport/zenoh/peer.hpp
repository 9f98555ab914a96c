#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "support/netns.hpp"
#include "support/support.hpp"
#include "transport/zenoh/session.hpp"

// A real Zenoh session that publishes, on loopback.

namespace reel::test {

inline const std::string zenoh_endpoint = "tcp/127.0.0.1:7447";

/// Runs in a private network. All tests of a process share one, because Zenoh's threads stay in the first.
class ZenohTest : public testing::Test {
 protected:
  void SetUp() override {
    static const bool isolated = enter_private_network();
    if (!isolated) GTEST_SKIP() << "needs a network namespace: root, or user namespaces";
    write_file(quiet_config(), bytes(R"({scouting: {multicast: {enabled: false}, delay: 50},
      connect: {retry: {period_init_ms: 20, period_max_ms: 20}}, listen: {endpoints: []}})"));
  }

  /// A Zenoh config file without multicast, and with quick retries.
  static std::filesystem::path quiet_config() { return scratch() / "zenoh.json5"; }
};

class ZenohPeer {
 public:
  /// `role` is `listen` or `connect`. Apart from multicast it has Zenoh's defaults, shared memory among them.
  explicit ZenohPeer(const std::string& role, const std::string& mode = "peer") {
    const std::string json = "{mode: '" + mode + "', scouting: {multicast: {enabled: false}, delay: 50}, " + role +
                             ": {endpoints: ['" + zenoh_endpoint + "']}}";
    transport::ZenohOwned<z_owned_config_t> config;
    check(zc_config_from_str(&config.value, json.c_str()));
    check(z_open(&session_.value, z_move(config.value), nullptr));
  }

  /// Whether Zenoh would now send a message on `key` anywhere.
  [[nodiscard]] bool wanted(const std::string& key) {
    z_matching_status_t status{};
    check(z_publisher_get_matching_status(publisher(key), &status));
    return status.matching;
  }
  [[nodiscard]] bool becomes_wanted(const std::string& key) {
    return eventually([&] { return wanted(key); });
  }

  /// Waits for room, so that Zenoh drops nothing. With a `sequence` the message has source info.
  void put(const std::string& key, ByteView payload, [[maybe_unused]] std::optional<std::uint32_t> sequence = {}) {
    z_owned_bytes_t copy;
    check(z_bytes_copy_from_buf(&copy, reinterpret_cast<const std::uint8_t*>(payload.data()), payload.size()));
    z_publisher_put_options_t options;
    z_publisher_put_options_default(&options);
#ifdef Z_FEATURE_UNSTABLE_API
    const z_entity_global_id_t id = z_publisher_id(publisher(key));
    const z_source_info_t info = z_source_info_new(&id, sequence.value_or(0));
    if (sequence) options.source_info = &info;
#endif
    check(z_publisher_put(publisher(key), z_move(copy), &options));
  }
  void erase(const std::string& key) { check(z_publisher_delete(publisher(key), nullptr)); }

 private:
  static void check(z_result_t result) {
    if (result != Z_OK) throw std::runtime_error("the test's Zenoh peer failed: " + transport::zenoh_reason());
  }

  const z_loaned_publisher_t* publisher(const std::string& key) {
    const auto [entry, added] = publishers_.try_emplace(key);
    if (added) {
      z_view_keyexpr_t expression;
      check(z_view_keyexpr_from_str(&expression, key.c_str()));
      z_publisher_options_t options;
      z_publisher_options_default(&options);
      options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
      check(z_declare_publisher(z_loan(session_.value), &entry->second.value, z_loan(expression), &options));
    }
    return z_loan(entry->second.value);
  }

  transport::ZenohOwned<z_owned_session_t> session_;
  std::map<std::string, transport::ZenohOwned<z_owned_publisher_t>> publishers_;
};

}  // namespace reel::test

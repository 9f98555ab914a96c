#include <algorithm>
#include <cstdint>
#include <list>
#include <string_view>

#include <fmt/format.h>

#include "os/error.hpp"
#include "transport/zenoh/entry.hpp"
#include "transport/zenoh/keys.hpp"
#include "transport/zenoh/watched_session.hpp"

namespace reel::transport {
namespace {

class ZenohPort final : public Port {
 public:
  ZenohPort(const z_loaned_publisher_t* publisher, WatchedSession& session)
      : publisher_(publisher), session_(session) {}

  void send(ByteView message) override {
    refuse_inherited_zenoh();
    z_publisher_put_options_t options;
    z_publisher_put_options_default(&options);
#ifdef Z_FEATURE_UNSTABLE_API
    // By these numbers a recorder can count what it misses.
    const z_entity_global_id_t id = z_publisher_id(publisher_);
    const z_source_info_t source = z_source_info_new(&id, sequence_++);
    options.source_info = &source;
#endif
    session_.send(message, [&](z_moved_bytes_t* copy) { return z_publisher_put(publisher_, copy, &options); });
  }

 private:
  const z_loaned_publisher_t* publisher_;
  WatchedSession& session_;
  [[maybe_unused]] std::uint32_t sequence_ = 0;
};

class ZenohSink final : public Sink {
 public:
  explicit ZenohSink(const ZenohOptions& options) : session_(options) {}

  [[nodiscard]] std::unique_ptr<Port> open(shm::TopicName name, std::size_t /*message_bytes*/,
                                           const msg::Description& /*description*/) override {
    refuse_inherited_zenoh();
    const std::string key = key_of_topic(name);
    z_view_keyexpr_t expression;
    // A wildcard would reach the subscribers of other topics.
    if (key.find_first_of(std::string_view("*\0", 2)) != std::string::npos ||
        z_view_keyexpr_from_str(&expression, key.c_str()) != Z_OK) {
      throw UnfitTopic(Error(
          Errc::invalid_argument,
          fmt::format("'{}' is not a valid Zenoh key; play this topic on another transport", os::printable(key))));
    }
    z_publisher_options_t options;
    z_publisher_options_default(&options);
    options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;  // Zenoh would drop most large frames, and tell nobody.
    z_owned_publisher_t& publisher = publishers_.emplace_back().value;
    if (z_declare_publisher(session_.get(), &publisher, z_loan(expression), &options) != Z_OK) {
      throw Error(Errc::system, fmt::format("cannot publish {} on Zenoh: {}; check the session's settings",
                                            os::printable(key), zenoh_reason()));
    }
    return std::make_unique<ZenohPort>(z_loan(publisher), session_);
  }

  [[nodiscard]] std::string settle(const std::stop_token& stop) override {
    const auto matches = [](const auto& publisher) {
      z_matching_status_t status{};
      return z_publisher_get_matching_status(z_loan(publisher.value), &status) == Z_OK && status.matching;
    };
    return await_zenoh_subscribers([&] { return std::ranges::any_of(publishers_, matches); }, stop);
  }

  [[nodiscard]] std::string finish() override {
    refuse_inherited_zenoh();
    return session_.finish();
  }

 private:
  WatchedSession session_;
  std::list<ZenohOwned<z_owned_publisher_t>> publishers_;
};

}  // namespace

std::unique_ptr<Sink> make_zenoh_sink(const ZenohOptions& options) { return std::make_unique<ZenohSink>(options); }

}  // namespace reel::transport

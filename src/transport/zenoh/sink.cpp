#include <algorithm>
#include <atomic>
#include <cstdint>
#include <list>
#include <string_view>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/wait/sleep.hpp"
#include "transport/zenoh/cut_watch.hpp"
#include "transport/zenoh/entry.hpp"
#include "transport/zenoh/keys.hpp"
#include "transport/zenoh/session.hpp"

namespace reel::transport {
namespace {

using namespace std::chrono_literals;

/// Scouting and a first connection take well under this.
constexpr auto discovery_max = 3s;
/// A peer declares its subscribers one by one, and other peers may be a little slower.
constexpr auto declarations = 300ms;

/// Closing is what sends the last messages.
constexpr auto close_patience = 10s;

/// How many links Zenoh has closed in this process, since the first call, because the peer's lease ran out. Only its
/// log tells that from a peer that quit. A program that has set that log up itself keeps it, and this stays 0.
std::uint64_t expired_leases() {
  static std::atomic<std::uint64_t> count = 0;  // Relaxed: a plain count, which publishes nothing else.
  [[maybe_unused]] static const bool listening = [] {
    const auto read = [](zc_log_severity_t /*severity*/, const z_loaned_string_t* line, void* /*context*/) {
      if (view_of(line).find(": expired after ") != std::string_view::npos)
        count.fetch_add(1, std::memory_order_relaxed);
    };
    zc_owned_closure_log_t closure;
    zc_closure_log(&closure, read, nullptr, nullptr);
    zc_init_log_with_callback(ZC_LOG_SEVERITY_DEBUG, z_move(closure));
    return true;
  }();
  return count.load(std::memory_order_relaxed);
}

/// A session that fails when a peer is cut off.
class WatchedSession : public ZenohSession {
 public:
  explicit WatchedSession(const ZenohOptions& options) : ZenohSession(options), watch_(block_patience()) {}
  // A play that fails for another reason still delivers what it has sent.
  ~WatchedSession() { close(close_patience); }

  /// After a put that began at `start`.
  void sent(os::Time start) {
    const os::Time now = os::Clock::now();
    try {
      watch_.waited(now - start, now);
      if (now < next_look_) return;
      next_look_ = now + os::tick;
      watch_.see(peers(), now);
    } catch (const Error&) {
      close(250ms);  // The stalled peer would use up any patience.
      throw;
    }
  }

  [[nodiscard]] std::string finish() {
    const os::Time start = os::Clock::now();
    watch_.see(peers(), start);
    const bool lease_expired = expired_leases() > expired_before_;
    const bool closed = close(close_patience);
    const os::Time now = os::Clock::now();
    if (!closed) ZenohCutWatch::fail_stalled(now - start);
    watch_.waited(now - start, now);
    return watch_.verdict(lease_expired);
  }

 private:
  ZenohCutWatch watch_;
  std::uint64_t expired_before_ = expired_leases();
  os::Time next_look_;
};

class ZenohPort final : public Port {
 public:
  ZenohPort(const z_loaned_publisher_t* publisher, WatchedSession& session)
      : publisher_(publisher), session_(session) {}

  void send(ByteView message) override {
    refuse_inherited_zenoh();
    const os::Time start = os::Clock::now();
    z_owned_bytes_t copy;
    z_publisher_put_options_t options;
    z_publisher_put_options_default(&options);
#ifdef Z_FEATURE_UNSTABLE_API
    // By these numbers a recorder can count what it misses.
    const z_entity_global_id_t id = z_publisher_id(publisher_);
    const z_source_info_t source = z_source_info_new(&id, sequence_++);
    options.source_info = &source;
#endif
    if (z_bytes_copy_from_buf(&copy, reinterpret_cast<const std::uint8_t*>(message.data()), message.size()) != Z_OK ||
        z_publisher_put(publisher_, z_move(copy), &options) != Z_OK) {
      throw Error(Errc::system,
                  fmt::format("cannot send on Zenoh: {}; check the subscribers and the network", zenoh_reason()));
    }
    session_.sent(start);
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
    refuse_inherited_zenoh();
    for (const os::Time deadline = os::Clock::now() + discovery_max; os::Clock::now() < deadline;) {
      const bool heard = std::ranges::any_of(publishers_, [](const auto& publisher) {
        z_matching_status_t status{};
        return z_publisher_get_matching_status(z_loan(publisher.value), &status) == Z_OK && status.matching;
      });
      if (!os::sleep_until(os::Clock::now() + (heard ? declarations : 20ms), stop) || heard) return {};
    }
    return "no Zenoh subscriber wants these topics yet, so the first messages may go unheard; start the subscribers "
           "first, and check the endpoint to connect to";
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

#include "transport/zenoh/watched_session.hpp"

#include <atomic>
#include <string_view>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/wait/sleep.hpp"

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

}  // namespace

WatchedSession::WatchedSession(const ZenohOptions& options, const ZenohBase& base)
    : ZenohSession(options, base), watch_(block_patience()), expired_before_(expired_leases()) {}

WatchedSession::~WatchedSession() { close(close_patience); }

void WatchedSession::send(ByteView message, const std::function<z_result_t(z_moved_bytes_t*)>& put) {
  refuse_inherited_zenoh();
  const os::Time start = os::Clock::now();
  z_owned_bytes_t copy;
  if (z_bytes_copy_from_buf(&copy, reinterpret_cast<const std::uint8_t*>(message.data()), message.size()) != Z_OK ||
      put(z_move(copy)) != Z_OK) {
    throw Error(Errc::system,
                fmt::format("cannot send on Zenoh: {}; check the subscribers and the network", zenoh_reason()));
  }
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

std::string WatchedSession::finish() {
  const os::Time start = os::Clock::now();
  watch_.see(peers(), start);
  const bool lease_expired = expired_leases() > expired_before_;
  const bool closed = close(close_patience);
  const os::Time now = os::Clock::now();
  if (!closed) ZenohCutWatch::fail_stalled(now - start);
  watch_.waited(now - start, now);
  return watch_.verdict(lease_expired);
}

std::string await_zenoh_subscribers(const std::function<bool()>& heard, const std::stop_token& stop) {
  refuse_inherited_zenoh();
  for (const os::Time deadline = os::Clock::now() + discovery_max; os::Clock::now() < deadline;) {
    const bool found = heard();
    if (!os::sleep_until(os::Clock::now() + (found ? declarations : 20ms), stop) || found) return {};
  }
  return "no Zenoh subscriber wants these topics yet, so the first messages may go unheard; start the subscribers "
         "first, and check the endpoint to connect to";
}

}  // namespace reel::transport

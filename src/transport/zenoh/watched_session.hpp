#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "reel/bytes.hpp"
#include "transport/zenoh/cut_watch.hpp"
#include "transport/zenoh/session.hpp"

namespace reel::transport {

/// A sink's session, which fails when a peer is cut off.
class WatchedSession : public ZenohSession {
 public:
  explicit WatchedSession(const ZenohOptions& options, const ZenohBase& base = {});
  /// A play that fails for another reason still delivers what it has sent.
  ~WatchedSession();

  /// Hands a copy of `message` to `put`, which publishes it. Throws Error.
  void send(ByteView message, const std::function<z_result_t(z_moved_bytes_t*)>& put);
  /// As Sink::finish().
  [[nodiscard]] std::string finish();

 private:
  ZenohCutWatch watch_;
  std::uint64_t expired_before_;
  os::Time next_look_;
};

/// As Sink::settle(). `heard` tells whether any of the sink's publishers has a subscriber.
[[nodiscard]] std::string await_zenoh_subscribers(const std::function<bool()>& heard, const std::stop_token& stop);

}  // namespace reel::transport

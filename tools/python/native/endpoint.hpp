#pragma once

#include "rpc/endpoint.hpp"

namespace reel::python {

/// One turn of a client's or a server's loop, for a thread that may sleep, which spares the wake through an event loop.
/// It takes a tick at most. False once the loop is no longer needed.
inline bool turn(rpc::Endpoint& endpoint, os::Duration spin) {
  const std::optional<rpc::Endpoint::Rest> rest = endpoint.pump();
  if (!rest) return false;
  const auto has_work = [&endpoint] { return endpoint.has_work(); };
  if (rest->busy || rpc::spin(spin, rest->deadline, has_work)) return true;
  const std::uint32_t token = rest->bell->arm();
  if (!has_work()) rest->bell->sleep(token, std::min(rest->deadline, os::Clock::now() + os::tick));
  return true;
}

}  // namespace reel::python

#include <fmt/format.h>
#include <sys/socket.h>

#include "doctor/checks.hpp"
#include "os/units.hpp"
#include "reel/recorder_options.hpp"
#include "transport/lcm/socket.hpp"

namespace reel::cli::doctor {

using transport::lcm::Socket;
using transport::lcm::Url;

Finding check_socket_buffer() {
  // What a socket of ours is granted, since the limit does not bind a privileged user.
  const std::size_t wanted = LcmOptions().receive_buffer_bytes;
  const std::size_t granted = Socket(Url()).grow_buffer(wanted);
  if (granted >= wanted) return {.text = fmt::format("LCM's socket gets its {}", os::format_size(wanted))};
  return {Level::warning,
          fmt::format("LCM's socket gets {} of the {} it asks for, so with --from lcm a short stall loses messages",
                      os::format_size(granted), os::format_size(wanted)),
          fmt::format("sudo sysctl -w net.core.rmem_max={}, and put that setting into /etc/sysctl.d/", wanted)};
}

Finding check_multicast_route(const std::string& lcm_url) {
  const Url url = Url::parse(lcm_url);
  const Socket socket(url);
  // For UDP this only looks the route up.
  if (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&socket.group()), sizeof socket.group()) == 0) {
    return {.text = fmt::format("there is a route to LCM's group {}", url.address())};
  }
  return {Level::warning, fmt::format("there is no route to LCM's group {}, so --from lcm cannot work", url.address()),
          "sudo ip link set lo up multicast on && sudo ip route add 224.0.0.0/4 dev lo"};
}

}  // namespace reel::cli::doctor

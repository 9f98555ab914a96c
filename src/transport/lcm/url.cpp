#include "transport/lcm/url.hpp"

#include <climits>
#include <utility>

#include <arpa/inet.h>
#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::transport::lcm {
namespace {

/// What is before the first `mark`, and what is after it.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace

Url Url::parse(std::string_view text) {
  const bool inherited = text.empty();
  if (inherited) text = os::environment("LCM_DEFAULT_URL");
  if (text.empty()) return {};
  const auto refuse = [&](std::string_view problem) {
    return Error(Errc::invalid_argument,
                 fmt::format("{} '{}' {}; write it like udpm://239.255.76.67:7667?ttl=0",
                             inherited ? "LCM_DEFAULT_URL" : "the LCM URL", os::printable(text), problem));
  };
  const auto number = [&](std::string_view name, std::string_view digits, std::uint32_t least, std::uint32_t most) {
    const std::optional<std::uint32_t> value = os::parse_integer<std::uint32_t>(digits);
    if (value && *value >= least && *value <= most) return *value;
    throw refuse(fmt::format("needs a {} from {} to {}", name, least, most));
  };
  constexpr std::string_view scheme = "udpm://";
  if (!os::lower_case(text).starts_with(scheme))
    throw refuse("is not UDP multicast, the only kind of LCM that reel speaks");
  auto [address, options] = cut(text.substr(scheme.size()), '?');
  const auto [group, port] = cut(address, ':');
  Url url;
  if (!group.empty()) {
    in_addr parsed{};
    if (::inet_pton(AF_INET, std::string(group).c_str(), &parsed) != 1 || !IN_MULTICAST(ntohl(parsed.s_addr))) {
      throw refuse("needs a multicast group, from 224.0.0.0 to 239.255.255.255");
    }
    url.group = ntohl(parsed.s_addr);
  }
  if (!port.empty()) url.port = static_cast<std::uint16_t>(number("port", port, 1, UINT16_MAX));
  while (!options.empty()) {
    const auto [option, rest] = cut(options, '&');
    const auto [key, value] = cut(option, '=');
    if (key == "ttl") url.ttl = static_cast<std::uint8_t>(number(key, value, 0, UINT8_MAX));
    if (key == "recv_buf_size") url.receive_buffer_bytes = number(key, value, 0, INT_MAX);
    // The environment's URL is also liblcm's, which may know more options.
    if (key != "ttl" && key != "recv_buf_size" && !inherited)
      throw refuse("has an option other than ttl and recv_buf_size");
    options = rest;
  }
  return url;
}

std::string Url::address() const {
  return fmt::format("{}.{}.{}.{}:{}", group >> 24U, group >> 16U & 0xffU, group >> 8U & 0xffU, group & 0xffU, port);
}

}  // namespace reel::transport::lcm

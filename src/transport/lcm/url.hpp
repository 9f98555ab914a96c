#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace reel::transport::lcm {

/// `udpm://GROUP:PORT?ttl=N&recv_buf_size=BYTES`, where all after `udpm://` is optional.
struct Url {
  std::uint32_t group = 0xefff4c43;  ///< 239.255.76.67, in host order.
  std::uint16_t port = 7667;
  std::uint8_t ttl = 0;
  std::size_t receive_buffer_bytes = 0;  ///< 0 if not given.

  /// Empty `text` means LCM_DEFAULT_URL, else LCM's defaults. Like liblcm, it passes over options that it does not
  /// know. Throws Error(invalid_argument).
  [[nodiscard]] static Url parse(std::string_view text);
  /// GROUP:PORT.
  [[nodiscard]] std::string address() const;
};

}  // namespace reel::transport::lcm

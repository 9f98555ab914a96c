#include "os/error.hpp"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

namespace reel {

std::string_view to_string(Errc code) noexcept {
  switch (code) {
      // clang-format off
    case Errc::invalid_argument: return "invalid_argument";
    case Errc::system: return "system";
    case Errc::no_space: return "no_space";
    case Errc::limit_exceeded: return "limit_exceeded";
    case Errc::too_large: return "too_large";
    case Errc::type_mismatch: return "type_mismatch";
    case Errc::version_mismatch: return "version_mismatch";
    case Errc::damaged: return "damaged";
    case Errc::not_found: return "not_found";
    case Errc::exists: return "exists";
    case Errc::in_use: return "in_use";
    case Errc::codec_failed: return "codec_failed";
    case Errc::write_failed: return "write_failed";
    case Errc::drain_timeout: return "drain_timeout";
    case Errc::messages_lost: return "messages_lost";
    case Errc::stopped: return "stopped";
    case Errc::remote: return "remote";
    case Errc::no_server: return "no_server";
    case Errc::busy: return "busy";
    case Errc::timeout: return "timeout";
    case Errc::cancelled: return "cancelled";
    case Errc::server_died: return "server_died";
      // clang-format on
  }
  return "unknown";
}

Error::Error(Errc code, const std::string& message) : std::runtime_error(message), code_(code) {}

Errc Error::code() const noexcept { return code_; }

namespace os {
namespace {

/// The length of the printable UTF-8 character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t point = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) return 0;
    point = (point << 6U) | (byte(i) & 0x3fU);
  }
  // Below 0xa0 are the C1 controls, which terminals obey too.
  const char32_t smallest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return point >= smallest && point <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

Error system_error(std::string_view what, int error) {
  const auto make = [&](Errc code, std::string_view advice) {
    return Error(code, fmt::format("{}: {}{}", what, std::generic_category().message(error), advice));
  };
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return make(Errc::not_found, "; check the path");
    case ENOSPC:
    case EDQUOT:
      return make(Errc::no_space, "; free some space there");
    case EACCES:
    case EPERM:
      return make(Errc::system, "; check its owner and permissions");
    case EROFS:
      return make(Errc::system, "; choose a writable place");
    case EFBIG:
      return make(Errc::system, "; FAT32 takes no file of 4 GiB, so choose another disk, or check `ulimit -f`");
    case EMFILE:
      return make(Errc::limit_exceeded, "; raise the limit with `ulimit -n`");
    default:
      return make(Errc::system, "");
  }
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

}  // namespace os
}  // namespace reel

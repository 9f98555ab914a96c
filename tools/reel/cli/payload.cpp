#include "cli/payload.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::cli {
namespace {

bool is_text(std::string_view content) {
  const auto is_space = [](char c) { return c == '\t' || c == '\n' || c == '\r'; };
  // An image is told by its first bytes, without being copied.
  if (std::ranges::any_of(content, [&](char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); }))
    return false;
  std::string plain(content);
  std::erase_if(plain, is_space);
  return os::printable(plain) == plain;
}

}  // namespace

ShownPayload show_payload(ByteView payload, std::size_t hex_bytes_max) {
  const std::string_view content = os::text_of(payload);
  if (is_text(content)) return {"text", os::printable(content)};
  std::string hex;
  for (const char c : content.substr(0, hex_bytes_max)) hex += fmt::format("{:02x}", static_cast<unsigned char>(c));
  return {"hex", hex};
}

}  // namespace reel::cli

#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"
#include "reel/bytes.hpp"

namespace reel::cli {

[[nodiscard]] inline bool is_plain_text(std::string_view content) {
  const auto is_space = [](char c) { return c == '\t' || c == '\n' || c == '\r'; };
  // An image is told by its first bytes, without being copied.
  if (std::ranges::any_of(content, [&](char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); }))
    return false;
  std::string plain(content);
  std::erase_if(plain, is_space);
  return os::printable(plain) == plain;
}

/// A payload in a form that is safe on a terminal and in JSON.
struct ShownPayload {
  const char* form;  ///< "text" or "hex".
  std::string content;
};

/// All of it if it is UTF-8 whose only control characters are tabs and line ends, which become \xNN.
/// Otherwise its first `hex_bytes_max` bytes.
[[nodiscard]] inline ShownPayload show_payload(ByteView payload, std::size_t hex_bytes_max) {
  const std::string_view content = os::text_of(payload);
  if (is_plain_text(content)) return {"text", os::printable(content)};
  std::string hex;
  for (const char c : content.substr(0, hex_bytes_max)) hex += fmt::format("{:02x}", static_cast<unsigned char>(c));
  return {"hex", hex};
}

}  // namespace reel::cli

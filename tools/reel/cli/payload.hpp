#pragma once

#include <cstddef>
#include <string>

#include "reel/bytes.hpp"

namespace reel::cli {

/// A payload in a form that is safe on a terminal and in JSON.
struct ShownPayload {
  const char* form;  ///< "text" or "hex".
  std::string content;
};

/// All of it if it is UTF-8 whose only control characters are tabs and line ends, which become \xNN.
/// Otherwise its first `hex_bytes_max` bytes.
[[nodiscard]] ShownPayload show_payload(ByteView payload, std::size_t hex_bytes_max);

}  // namespace reel::cli

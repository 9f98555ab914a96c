#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "msg/message_type.hpp"

namespace reel::msg {

/// Evenly spaced numbers of one meaning in a message, such as an image's reds or a cloud's heights. All is in bytes.
struct Grid {
  std::size_t offset = 0;  ///< Of the first, from the message's start.
  std::size_t size = 1;    ///< Of each: 1, 2, 4 or 8.
  std::size_t stride = 1;  ///< From one to the next in a line.
  std::size_t count = 0;   ///< In each line.
  std::size_t step = 0;    ///< From one line to the next.
  std::size_t lines = 1;
  bool big_endian = false;

  [[nodiscard]] std::size_t samples() const noexcept { return count * lines; }
};

/// An image or a cloud as grids that hold each of its bytes exactly once: the channels or fields in their order, and
/// plain bytes for the header, padding, and whatever its sizes do not account for.
/// Empty for any other message, and for one whose data reel cannot make out.
[[nodiscard]] std::vector<Grid> grids_of(const MessageType& type, ByteView message);

/// The standard types of that encoding whose messages have grids.
[[nodiscard]] std::vector<MessageType> gridded_types(std::string_view message_encoding);

}  // namespace reel::msg

#pragma once

#include <string>

#include "msg/message_type.hpp"

namespace reel::msg {

/// For a type that is known to hold pictures which picture() cannot give, a clause that says why and what to do. Empty
/// for any other.
[[nodiscard]] std::string why_pictures_are_unread(const MessageType& type);

}  // namespace reel::msg

#pragma once

#include <string>
#include <string_view>

namespace reel::fleet {

/// `text` with `***` for whatever may be a key: nearly all values in rclone's connection strings, and the user and
/// password of a URL. Given a `remote`, also its keys and those in the variables of rclone and AWS, wherever they
/// stand.
[[nodiscard]] std::string without_keys(std::string_view text, std::string_view remote = {});

}  // namespace reel::fleet

#pragma once

#include <string_view>
#include <vector>

#include "reel/bytes.hpp"

namespace reel::msg {

inline constexpr std::string_view tf_type = "tf2_msgs.TFMessage";

/// One single-transform message for each transform of `message`, which is how dimos stores tf. As there, each header's
/// `seq` becomes 1; every other byte of a transform is kept. Empty if `message` is malformed or has no transform.
[[nodiscard]] std::vector<Bytes> split_tf(ByteView message);

/// Adds the transform of `part` to `message`. Both are, or have grown from, results of split_tf().
void join_tf(Bytes& message, ByteView part);

}  // namespace reel::msg

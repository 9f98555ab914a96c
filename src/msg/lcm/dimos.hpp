#pragma once

#include <string>
#include <string_view>

namespace reel::msg {

/// The `payload_module` under which dimos decodes a stream of `type` stored with `codec_id`.
/// Empty if dimos could not decode it. Such a stream must stay out of `_streams`, where it would break the summary.
[[nodiscard]] std::string python_class(std::string_view type, std::string_view codec_id);

/// Whether dimos's class for `type` hides the header's frame, so that its rows get the pose of the robot's base.
[[nodiscard]] bool dimos_ignores_frame(std::string_view type) noexcept;

}  // namespace reel::msg

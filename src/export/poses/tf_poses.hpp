#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "input/input.hpp"
#include "os/clock.hpp"

namespace reel::exports {

struct TfQuery {
  std::string stream;  ///< The one whose moving transforms count. Empty: all.
  std::string frame;   ///< Empty: the one that each message names, which takes reading them all.
  std::string world;   ///< Empty: the best of `world`, `map` and `odom` that tf ever names.
  os::Duration tolerance{0};
  std::function<void(double)> progress;
};

/// What the input's tf says at each row of the streams at `places`, in arrival order, as --repose would have it.
/// Throws Error, also if it says nothing at any.
[[nodiscard]] std::vector<std::optional<Pose>> poses_from_tf(input::Input& input,
                                                             const std::vector<std::size_t>& places,
                                                             const TfQuery& query);

}  // namespace reel::exports

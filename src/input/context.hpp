#pragma once

#include <optional>
#include <set>
#include <stop_token>

#include "store/read/reader.hpp"

namespace reel::replay {

/// The rows that a window needs from before it: of the selected streams, the last of each latched topic, of each tf
/// edge and of each camera's info. Throws Error.
[[nodiscard]] std::set<store::RowKey> find_context(store::PartSet& part_set, const Selection& selection,
                                                   const std::stop_token& stop);

/// When the selection's first message arrived, repeats apart. Nothing if it has none. Throws Error.
[[nodiscard]] std::optional<double> find_start(store::PartSet& part_set, const Selection& selection,
                                               const std::stop_token& stop);

}  // namespace reel::replay

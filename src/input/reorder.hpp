#pragma once

#include <cstddef>
#include <functional>

#include "input/input.hpp"

namespace reel::input {

/// Rows that came before their turn wait in so much memory, and beyond that in a temporary file.
inline constexpr std::size_t reorder_memory_bytes = std::size_t{32} << 20;

/// Calls `visit` with the rows that `options` ask for, by `ts` and then by arrival, until it returns false. It is for
/// an input without an index of stamps, which it reads twice, and whose rows' names last as long as it does. Throws
/// Error.
void read_reordered(Input& input, const ReadOptions& options, const store::RowVisitor& visit);

}  // namespace reel::input

#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace reel::cli {

using TableRow = std::vector<std::string>;

/// Lines of aligned columns: the first `text_columns` to the left, the others to the right. All rows are equally long.
/// Cells pass through os::printable.
[[nodiscard]] std::string format_table(std::vector<TableRow> rows, std::size_t text_columns);

}  // namespace reel::cli

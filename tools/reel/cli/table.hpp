#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "os/error.hpp"

namespace reel::cli {

using TableRow = std::vector<std::string>;

/// Lines of aligned columns: the first `text_columns` to the left, the others to the right. All rows are equally long.
/// Cells pass through os::printable.
[[nodiscard]] inline std::string format_table(std::vector<TableRow> rows, std::size_t text_columns) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (TableRow& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      row[column] = os::printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string table;
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (column > 0) table += "  ";
      table += column < text_columns ? fmt::format("{:<{}}", row[column], widths[column])
                                     : fmt::format("{:>{}}", row[column], widths[column]);
    }
    table += '\n';
  }
  return table;
}

}  // namespace reel::cli

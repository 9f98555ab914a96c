// The tables in a database's pages. Nothing here trusts a number that it reads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "formats/rosbag2/pages.hpp"

namespace reel::formats::db3 {

/// Of a table. Later ones are passed over.
inline constexpr std::size_t columns_max = 16;
/// For the text in each of the tables that describe a bag.
inline constexpr std::size_t description_bytes_max = 64 << 20;

/// A row, as far as its leaf has it.
struct Cell {
  struct Value {
    std::uint32_t type = 0;  ///< SQLite's serial type.
    std::uint32_t offset = 0;
    std::uint32_t size = 0;

    [[nodiscard]] bool is_bytes() const { return type >= 12; }
  };

  /// Nothing if the column has no integer within `local`.
  [[nodiscard]] std::optional<std::int64_t> integer(std::size_t column) const;

  std::int64_t id = 0;
  std::size_t size = 0;
  ByteView local;              ///< The start of the row.
  std::uint32_t overflow = 0;  ///< The first in the chain of pages that hold the rest.
  bool has_links = false;      ///< That chain has more than one page.
  std::size_t columns = 0;
  std::array<Value, columns_max> values;
};

/// A copy of a page of rows.
class Leaf {
 public:
  /// False if that page is no leaf of a table.
  [[nodiscard]] bool load(Pages& pages, std::uint32_t number);
  [[nodiscard]] std::uint32_t number() const { return number_; }
  [[nodiscard]] std::size_t size() const { return cells_; }
  /// Nothing if the row contradicts itself. It refers to this copy.
  [[nodiscard]] std::optional<Cell> cell(std::size_t index) const;

 private:
  Bytes page_;
  std::uint32_t number_ = 0;
  std::size_t cells_ = 0;
};

/// Which pages have been met, by number. No page of a sound file is met twice.
class PageSet {
 public:
  explicit PageSet(const Pages& pages) : met_(std::size_t{pages.count()} + 1) {}
  /// False if it was there already, or is no page.
  bool insert(std::uint32_t number);
  [[nodiscard]] bool contains(std::uint32_t number) const { return number < met_.size() && met_[number]; }

 private:
  std::vector<bool> met_;
};

/// Reads at least the first `bytes` of a row into `buffer`, which only grows. Gives the last page that it needed (0
/// for none), or nothing if the chain is broken or leads to a page that `met` has.
[[nodiscard]] std::optional<std::uint32_t> read_row(Pages& pages, const Cell& cell, std::size_t bytes, Bytes& buffer,
                                                    PageSet* met = nullptr);

/// Visits the leaves of the trees at `roots` in order, and calls `lost` in place of each page that is not what it
/// should be.
void visit_trees(Pages& pages, const std::vector<std::uint32_t>& roots, PageSet& met,
                 const std::function<void(const Leaf&)>& visit, const std::function<void(std::uint32_t)>& lost,
                 const std::stop_token& stop = {});

/// Enters the pages that hold only deleted rows.
void insert_free_pages(Pages& pages, PageSet& met);

struct Table {
  /// columns_max if it has no such column.
  [[nodiscard]] std::size_t column(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return column(name) < columns_max; }

  std::uint32_t root = 0;
  std::vector<std::string> columns;
};

/// By their names in lower case.
using Tables = std::map<std::string, Table>;

[[nodiscard]] Tables read_tables(Pages& pages);

using TextRow = std::span<const std::string_view>;

/// Visits each whole row's id, and its text in `columns`, which is empty where there is none. False if rows are lost.
/// Throws Error beyond description_bytes_max.
bool visit_texts(Pages& pages, const Table& table, const std::vector<std::string_view>& columns,
                 const std::function<void(std::int64_t, TextRow)>& visit);

}  // namespace reel::formats::db3

#include "formats/rosbag2/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "msg/lcm/wire.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::formats::db3 {
namespace {

constexpr std::byte interior_page{0x05};
constexpr std::byte leaf_page{0x0d};
constexpr std::size_t interior_header_bytes = 12;
constexpr std::size_t leaf_header_bytes = 8;
constexpr std::size_t link_bytes = 4;

std::size_t half_word(ByteView bytes, std::size_t at) { return msg::load_big_endian<std::uint16_t>(&bytes[at]); }
std::uint32_t word(ByteView bytes, std::size_t at) { return msg::load_big_endian<std::uint32_t>(&bytes[at]); }

/// The first page starts with the file's header.
std::size_t header_at(std::uint32_t number) { return number == 1 ? 100 : 0; }

std::optional<std::uint64_t> take_varint(ByteView& bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = std::to_integer<std::uint64_t>(bytes[i]);
    value = i == 8 ? value << 8 | byte : value << 7 | (byte & 0x7f);
    if (i < 8 && byte >= 0x80) continue;
    bytes = bytes.subspan(i + 1);
    return value;
  }
  return std::nullopt;
}

/// How much of a row stays in its leaf.
std::size_t local_bytes(std::size_t size, std::size_t usable) {
  const std::size_t most = usable - 35;
  if (size <= most) return size;
  const std::size_t least = (usable - 12) * 32 / 255 - 23;
  const std::size_t filling = least + (size - least) % (usable - link_bytes);
  return filling <= most ? filling : least;
}

/// False unless the columns fill the row exactly.
bool read_columns(Cell& cell) {
  constexpr std::array<std::uint64_t, 12> fixed_sizes{0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};
  ByteView rest = cell.local;
  std::uint64_t offset = take_varint(rest).value_or(0);
  const std::size_t taken = cell.local.size() - rest.size();
  if (offset <= taken || offset > cell.local.size()) return false;
  for (rest = rest.first(offset - taken); !rest.empty();) {
    const std::optional<std::uint64_t> type = take_varint(rest);
    if (!type || *type > UINT32_MAX) return false;
    const std::uint64_t size = *type < fixed_sizes.size() ? fixed_sizes[*type] : (*type - 12) / 2;
    if (cell.columns < columns_max) {
      cell.values[cell.columns++] = {static_cast<std::uint32_t>(*type), static_cast<std::uint32_t>(offset),
                                     static_cast<std::uint32_t>(size)};
    }
    offset += size;
  }
  return offset == cell.size;
}

/// In order; empty if the page is not an interior one. A child that cannot be read is 0.
std::vector<std::uint32_t> children_of(Pages& pages, std::uint32_t number) {
  const ByteView page = pages.page(number);
  const std::size_t header = header_at(number);
  if (page.size() < header + interior_header_bytes || page[header] != interior_page) return {};
  const std::size_t cells = half_word(page, header + 3);
  if (header + interior_header_bytes + 2 * cells > page.size()) return {};
  std::vector<std::uint32_t> children;
  for (std::size_t i = 0; i < cells; ++i) {
    const std::size_t at = half_word(page, header + interior_header_bytes + 2 * i);
    children.push_back(at + link_bytes <= page.size() ? word(page, at) : 0);
  }
  children.push_back(word(page, header + 8));
  return children;
}

/// The first word of each item between the outer brackets of a CREATE TABLE.
std::vector<std::string> column_names(std::string_view sql) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789_";
  const std::string lower = os::lower_case(sql);
  std::vector<std::string> names;
  std::ptrdiff_t depth = 0;
  for (std::size_t at = 0; at < lower.size() && names.size() < columns_max; ++at) {
    depth += lower[at] == '(' ? 1 : lower[at] == ')' ? -1 : 0;
    if (depth != 1 || (lower[at] != '(' && lower[at] != ',')) continue;
    const std::size_t start = std::min(lower.find_first_of(letters, at), lower.size());
    names.push_back(lower.substr(start, lower.find_first_not_of(letters, start) - start));
  }
  return names;
}

}  // namespace

std::optional<std::int64_t> Cell::integer(std::size_t column) const {
  if (column >= columns) return std::nullopt;
  const Value& value = values[column];
  if (value.type == 8 || value.type == 9) return value.type - 8;
  if (value.type < 1 || value.type > 6 || std::size_t{value.offset} + value.size > local.size()) return std::nullopt;
  std::uint64_t bits = local[value.offset] >= std::byte{0x80} ? UINT64_MAX : 0;
  for (const std::byte byte : local.subspan(value.offset, value.size)) {
    bits = bits << 8 | std::to_integer<std::uint64_t>(byte);
  }
  return static_cast<std::int64_t>(bits);
}

bool Leaf::load(Pages& pages, std::uint32_t number) {
  number_ = 0;
  cells_ = 0;
  const ByteView page = pages.page(number);
  const std::size_t header = header_at(number);
  // Rows fill a leaf from its end, so a torn one has few, and those are not looked for.
  if (page.size() < pages.usable_bytes() || page[header] != leaf_page) return false;
  const std::size_t cells = half_word(page, header + 3);
  if (header + leaf_header_bytes + 2 * cells > page.size()) return false;
  page_.assign(page.begin(), page.end());
  number_ = number;
  cells_ = cells;
  return true;
}

std::optional<Cell> Leaf::cell(std::size_t index) const {
  if (index >= cells_) return std::nullopt;
  const std::size_t pointers = header_at(number_) + leaf_header_bytes;
  const std::size_t at = half_word(page_, pointers + 2 * index);
  if (at < pointers + 2 * cells_ || at >= page_.size()) return std::nullopt;
  ByteView rest = ByteView(page_).subspan(at);
  const std::optional<std::uint64_t> size = take_varint(rest);
  const std::optional<std::uint64_t> id = take_varint(rest);
  if (!size || !id || *size > INT32_MAX) return std::nullopt;
  const std::size_t local = local_bytes(*size, page_.size());
  const bool overflows = local < *size;
  if (local + (overflows ? link_bytes : 0) > rest.size()) return std::nullopt;
  Cell cell{.id = static_cast<std::int64_t>(*id),
            .size = *size,
            .local = rest.first(local),
            .overflow = overflows ? word(rest, local) : 0,
            .has_links = *size - local > page_.size() - link_bytes};
  return read_columns(cell) ? std::optional(cell) : std::nullopt;
}

bool PageSet::insert(std::uint32_t number) {
  if (number == 0 || number >= met_.size() || met_[number]) return false;
  met_[number] = true;
  return true;
}

std::optional<std::uint32_t> read_row(Pages& pages, const Cell& cell, std::size_t bytes, Bytes& buffer, PageSet* met) {
  if (cell.size > pages.capacity()) return std::nullopt;
  bytes = std::min(bytes, cell.size);
  std::size_t done = 0;
  const auto append = [&](ByteView part) {
    if (buffer.size() < done + part.size()) buffer.resize(done + part.size());
    std::ranges::copy(part, std::span(buffer).subspan(done).begin());
    done += part.size();
  };
  append(cell.local);
  const std::size_t per_page = pages.usable_bytes() - link_bytes;
  std::uint32_t last = 0;
  for (std::uint32_t next = cell.overflow; done < bytes;) {
    const ByteView page = pages.page(next, (bytes - done - 1) / per_page);
    const std::size_t part = std::min(per_page, cell.size - done);
    if (page.size() < link_bytes + part) return std::nullopt;
    last = next;
    next = word(page, 0);
    if ((next == 0) != (done + part == cell.size) || (met != nullptr && !met->insert(last))) return std::nullopt;
    append(page.subspan(link_bytes, part));
  }
  return last;
}

void visit_trees(Pages& pages, const std::vector<std::uint32_t>& roots, PageSet& met,
                 const std::function<void(const Leaf&)>& visit, const std::function<void(std::uint32_t)>& lost,
                 const std::stop_token& stop) {
  Leaf leaf;
  PageSet tried(pages);  // A page that does not belong here may belong to a chain, so it stays out of `met`.
  for (std::vector<std::uint32_t> waiting(roots.rbegin(), roots.rend()); !waiting.empty() && !stop.stop_requested();) {
    const std::uint32_t number = waiting.back();
    waiting.pop_back();
    const bool is_new = tried.insert(number) && !met.contains(number);
    if (is_new && leaf.load(pages, number)) {
      met.insert(number);
      visit(leaf);
    } else if (const auto children = is_new ? children_of(pages, number) : std::vector<std::uint32_t>();
               !children.empty()) {
      met.insert(number);
      waiting.insert(waiting.end(), children.rbegin(), children.rend());
    } else {
      lost(number);
    }
  }
}

void insert_free_pages(Pages& pages, PageSet& met) {
  for (std::uint32_t trunk = pages.first_free_trunk(); met.insert(trunk);) {
    const ByteView page = pages.page(trunk);
    if (page.size() < pages.usable_bytes() || word(page, 4) > page.size() / link_bytes - 2) return;
    for (std::size_t i = 0; i < word(page, 4); ++i) met.insert(word(page, link_bytes * (i + 2)));
    trunk = word(page, 0);
  }
}

std::size_t Table::column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name);
  return found == columns.end() ? columns_max : static_cast<std::size_t>(found - columns.begin());
}

Tables read_tables(Pages& pages) {
  const Table schema{1, {"type", "name", "tbl_name", "rootpage", "sql"}};
  Tables tables;
  visit_texts(pages, schema, {"type", "name", "rootpage", "sql"}, [&](std::int64_t /*id*/, TextRow row) {
    if (row[0] != "table") return;
    tables[os::lower_case(row[1])] = {os::parse_integer<std::uint32_t>(row[2]).value_or(0), column_names(row[3])};
  });
  return tables;
}

bool visit_texts(Pages& pages, const Table& table, const std::vector<std::string_view>& columns,
                 const std::function<void(std::int64_t, TextRow)>& visit) {
  constexpr std::size_t row_overhead_bytes = 256;
  bool is_whole = true;
  std::size_t total = 0;
  PageSet met(pages);
  Bytes buffer;
  std::vector<std::string> numbers(columns.size());
  std::vector<std::string_view> texts(columns.size());
  const auto visit_leaf = [&](const Leaf& leaf) {
    for (std::size_t index = 0; index < leaf.size(); ++index) {
      const std::optional<Cell> cell = leaf.cell(index);
      total += cell ? cell->size + row_overhead_bytes : 0;
      if (total > description_bytes_max) {
        throw Error(Errc::limit_exceeded,
                    fmt::format("{} has more than {} of topics, definitions or metadata; split it by topics with "
                                "`ros2 bag convert`",
                                pages.name(), os::format_size(description_bytes_max)));
      }
      if (!cell || !read_row(pages, *cell, cell->size, buffer, &met)) {
        is_whole = false;
        continue;
      }
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::size_t column = table.column(columns[i]);
        const Cell::Value value = column < cell->columns ? cell->values[column] : Cell::Value{};
        const std::optional<std::int64_t> number = cell->integer(column);
        numbers[i] = number ? std::to_string(*number) : "";
        texts[i] =
            value.is_bytes() ? os::text_of(buffer).substr(value.offset, value.size) : std::string_view(numbers[i]);
      }
      visit(cell->id, texts);
    }
  };
  visit_trees(pages, {table.root}, met, visit_leaf, [&](std::uint32_t /*page*/) { is_whole = false; });
  return is_whole;
}

}  // namespace reel::formats::db3

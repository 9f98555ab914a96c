#include "cat/csv.hpp"

#include <algorithm>
#include <span>

#include "cli/payload.hpp"
#include "os/error.hpp"

namespace reel::cli {
namespace {

/// With the row's own, fewer than the 1,024 that an older LibreOffice takes.
constexpr std::size_t columns_max = 1000;
/// Under the 32,767 characters of a spreadsheet's cell.
constexpr std::size_t cell_bytes_max = 8000;
constexpr std::string_view row_columns =
    "stream,ts,reception_ts,note,pose_x,pose_y,pose_z,pose_qx,pose_qy,pose_qz,pose_qw";
constexpr const char* payload_column = "value";

std::string text_cell(std::string_view text, bool full = false) {
  const bool whole = full || text.size() <= cell_bytes_max;
  const std::string safe = whole ? os::printable(text) : os::printable(text.substr(0, cell_bytes_max)) + "...";
  const std::size_t start = safe.find_first_not_of(' ');
  const bool is_formula =
      start != std::string::npos && std::string_view("=+-@").find(safe[start]) != std::string_view::npos;
  std::string cell = is_formula ? "'" : "";
  bool after_semicolon = false;
  for (const char c : safe) {
    // Some locales part cells at a semicolon, and then see no quotes around this one.
    if (after_semicolon && std::string_view("=+-@\"").find(c) != std::string_view::npos) cell += '\'';
    after_semicolon = c == ';' || (after_semicolon && c == ' ');
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell.find_first_of(",;\"") != std::string::npos ? '"' + cell + '"' : cell;
}

/// A negative number is no formula, but `-inf` is one.
std::string number_cell(const std::string& text) {
  if (text.ends_with("nan")) return "nan";
  return text.ends_with("inf") ? text_cell(text) : text;
}

std::string real_cell(double value) { return number_cell(fmt::format("{}", value)); }

/// How many elements a field has in every message, if those are few.
std::optional<std::size_t> flat_size(const msg::Field& field) {
  const std::size_t size = field.fixed_elements();
  return field.is_fixed() && size <= short_array_max ? std::optional(size) : std::nullopt;
}

/// What sets a row apart from the usual.
std::string note_of(const CatEntry& entry) {
  if (!entry.problem.empty()) return entry.problem;
  if (!entry.row.set_aside.empty()) return fmt::format("set aside: {}", entry.row.set_aside);
  if (!entry.value && !entry.row.type.empty()) return "not decoded";
  return entry.row.repeat ? "repeat" : "";
}

std::string column_name(const std::string& prefix, const msg::Field& field, std::size_t index) {
  return field.dimensions.empty() ? prefix + field.name : fmt::format("{}{}.{}", prefix, field.name, index);
}

}  // namespace

void CsvTable::add_column(const std::string& name) {
  if (columns_.try_emplace(name, names_.size()).second) names_.push_back(name);
}

std::vector<std::string> CsvTable::add_type(const msg::Type* type) {
  std::vector<std::string> left_out;
  type != nullptr ? add_fields(*type, "", left_out) : add_column(payload_column);
  return left_out;
}

void CsvTable::add_transforms(const msg::MessageType& type) {
  std::vector<std::string> left_out;
  for (const msg::Field& field : type.schema() != nullptr ? type.schema()->fields : std::span<const msg::Field>()) {
    if (field.name == "transforms" && field.type != nullptr) add_fields(*field.type, "", left_out);
  }
}

void CsvTable::add_joints(const msg::MessageType& type, ByteView message) {
  type.each_joint(message, [&](std::string_view field, std::string_view joint, double /*value*/) {
    if (names_.size() < columns_max) add_column(fmt::format("{}.{}", field, joint));
  });
}

void CsvTable::add_fields(const msg::Type& type, const std::string& prefix, std::vector<std::string>& left_out) {
  for (const msg::Field& field : type.fields) {
    const std::optional<std::size_t> size = flat_size(field);
    // Counting the work, not the columns, since structs without fields can be nested without end.
    visited_ += size.value_or(0) + 1;
    if (!size || visited_ > 64 * columns_max || names_.size() + *size > columns_max) {
      left_out.push_back(prefix + field.name);
      continue;
    }
    for (std::size_t i = 0; i < *size; ++i) {
      const std::string name = column_name(prefix, field, i);
      field.type != nullptr ? add_fields(*field.type, name + '.', left_out) : add_column(name);
    }
  }
}

std::string CsvTable::header() const {
  std::string line(row_columns);
  for (const std::string& name : names_) {
    const bool is_taken = fmt::format(",{},", row_columns).find(',' + name + ',') != std::string::npos;
    line.append(is_taken ? ",message." : ",").append(text_cell(name));
  }
  return line + "\r\n";
}

void CsvTable::fill(const msg::Value& value, const std::string& prefix, bool full,
                    std::vector<std::string>& cells) const {
  value.each_field([&](const msg::Field& field, const msg::Value& member) {
    msg::Value rest = member;
    for (std::size_t i = 0; i < flat_size(field).value_or(0); ++i) {
      const std::string name = column_name(prefix, field, i);
      const msg::Value element = field.dimensions.empty() ? member : rest.pop_front();
      if (field.type != nullptr) {
        // Only where a column lies, since structs without any can be nested without end.
        const auto within = columns_.lower_bound(name + '.');
        if (within != columns_.end() && within->first.starts_with(name + '.')) fill(element, name + '.', full, cells);
      } else if (const auto column = columns_.find(name); column != columns_.end()) {
        cells[column->second] =
            field.is_text() ? text_cell(string_text(field, element), full) : number_cell(number_text(field, element));
      }
    }
  });
}

bool CsvTable::append_row(const msg::MessageType& type, const CatEntry& entry, bool full, std::string& out) const {
  const Row& row = entry.row;
  std::string start = fmt::format("{},{},{},{}", text_cell(row.stream), real_cell(row.ts), real_cell(row.reception_ts),
                                  text_cell(note_of(entry)));
  for (const auto part : {&Pose::x, &Pose::y, &Pose::z, &Pose::qx, &Pose::qy, &Pose::qz, &Pose::qw}) {
    start.append(1, ',').append(row.pose ? real_cell(*row.pose.*part) : "");
  }
  std::vector<std::string> cells(names_.size());
  if (entry.value) {
    fill(entry.value, "", full, cells);
  } else if (const auto column = columns_.find(payload_column); column != columns_.end()) {
    ShownPayload shown = show_payload(entry.message, full ? entry.message.size() : short_array_max);
    if (std::string_view(shown.form) == "hex" && shown.content.size() < 2 * entry.message.size())
      shown.content += "...";
    cells[column->second] = row.is_number ? number_cell(shown.content) : text_cell(shown.content, full);
  }
  bool has_all_joints = true;
  type.each_joint(entry.value ? entry.message : ByteView(),
                  [&](std::string_view field, std::string_view joint, double value) {
                    const auto column = columns_.find(fmt::format("{}.{}", field, joint));
                    has_all_joints = has_all_joints && column != columns_.end() && cells[column->second].empty();
                    if (column != columns_.end()) cells[column->second] = real_cell(value);
                  });
  msg::Value transforms = type.is_tf() ? entry.value["transforms"] : msg::Value();
  for (std::size_t lines = std::max<std::size_t>(transforms.size(), 1); lines > 0; --lines) {
    fill(transforms.pop_front(), "", full, cells);
    out += start;
    for (const std::string& cell : cells) out.append(1, ',').append(cell);
    out += "\r\n";
  }
  return has_all_joints;
}

}  // namespace reel::cli

#include "msg/values/columns.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "msg/values/struct.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

/// A few lines of a schema can nest to any number of them.
constexpr std::size_t columns_max = 16'384;
/// A longer array grows as it is filled, so that a schema alone reserves little.
constexpr std::size_t reserved_elements_max = 64;

/// Whether `inner` is `outer`, or lies within it.
bool lies_in(std::string_view inner, std::string_view outer) {
  return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '.');
}

void trim(Column& column) {
  column.data.resize(column.filled);
  std::ranges::for_each(column.children, trim);
}

void require_path(const Type& schema, std::string_view path) {
  for (const Type* type = &schema;;) {
    const std::string_view name = path.substr(0, path.find('.'));
    const Field& field = type->fields[place_of_field(*type, name)];
    if (name.size() == path.size()) return;
    path.remove_prefix(name.size() + 1);
    type = field.type;
    if (type != nullptr) continue;
    throw Error(Errc::invalid_argument, fmt::format("`{}` has no fields; leave out `.{}`", name, os::printable(path)));
  }
}

}  // namespace

Columns::Columns(const MessageType& type, std::vector<std::string> paths, std::size_t rows)
    : type_(type), paths_(std::move(paths)), rows_(rows) {}

void Columns::add(ByteView message) {
  if (schema_ == nullptr) lay_out(type_.require_fit(message));
  const Place whole = schema_->encoding->open(*schema_, message);
  if (whole.encoding != nullptr && whole.encoding->add_to_columns(whole, whole_)) return;
  std::ignore = type_.require_fit(message);
  throw Error(Errc::type_mismatch,
              fmt::format("the message has another version of {} than those before it, and one table cannot hold both; "
                          "take the rows of each version apart",
                          os::printable(type_.name())));
}

Column Columns::take() {
  if (schema_ == nullptr) lay_out(type_.schema() != nullptr ? *type_.schema() : type_.require_fit({}));
  trim(whole_);
  return std::move(whole_);
}

void Columns::lay_out(const Type& schema) {
  for (const std::string& path : paths_) require_path(schema, path);
  schema_ = &schema;
  add_children(whole_, schema, "", 1, rows_);
}

void Columns::add_children(Column& parent, const Type& type, const std::string& prefix, std::size_t depth,
                           std::size_t rows) {
  count_ += type.fields.size();
  if (depth > nesting_max || count_ > columns_max) {
    throw Error(Errc::limit_exceeded,
                fmt::format("{} holds itself, or has more than {} fields in all, so no table can hold it; name the "
                            "fields that you need, or read it row by row",
                            os::printable(type_.name()), columns_max));
  }
  for (const Field& field : type.fields) {
    const std::string path = prefix + field.name;
    const auto meets = [&](const std::string& wanted) { return lies_in(path, wanted) || lies_in(wanted, path); };
    Column& column = parent.children.emplace_back(
        Column{.field = &field, .fixed_elements = field.is_fixed() ? field.fixed_elements() : 0});
    column.is_wanted = paths_.empty() || std::ranges::any_of(paths_, meets);
    if (!column.is_wanted) continue;
    if (!field.is_fixed()) column.array_ends = {0};
    if (field.is_text()) column.text_ends = {0};
    const bool is_short = field.is_fixed() && field.fixed_elements() <= reserved_elements_max;
    const std::size_t elements = is_short ? rows * field.fixed_elements() : 0;
    column.data.resize(elements * field.number_bytes());
    if (field.type != nullptr) add_children(column, *field.type, path + '.', depth + 1, std::min(elements, rows));
  }
}

}  // namespace reel::msg

#include "reel/fields.hpp"

#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "msg/schema/type_book.hpp"
#include "msg/values/struct.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel {
namespace {

/// Where a path leads.
struct Target {
  /// Refuses a whole array.
  [[nodiscard]] std::size_t element() const {
    if (!index && !member.field().dimensions.empty()) member.refuse("is an array; add an index, such as [0]");
    return index.value_or(0);
  }
  /// Refuses an element.
  [[nodiscard]] msg::Member& array() const {
    if (index || member.field().dimensions.empty()) member.refuse("is no whole array here; name one, without an index");
    return member;
  }

  msg::Member& member;
  std::optional<std::size_t> index;
};

Target follow(msg::Struct& owner, std::string_view path) {
  const std::string_view step = path.substr(0, path.find('.'));
  const std::string_view name = step.substr(0, step.find('['));
  Target target{owner[name]};
  if (name != step) {
    const std::string_view digits = step.substr(name.size() + 1, step.size() - name.size() - 2);
    target.index = step.ends_with(']') ? os::parse_integer<std::size_t>(digits) : std::nullopt;
    if (!target.index || *target.index >= target.member.size()) {
      target.member.refuse(fmt::format("has no element {}; it has {}, and resize() adds more",
                                       os::printable(step.substr(name.size())), target.member.size()));
    }
  }
  return step == path ? target : follow(target.member.structure(target.element()), path.substr(step.size() + 1));
}

std::shared_ptr<const msg::OwnedType> known_type(msg::TypeRecipe recipe) {
  auto type = std::make_shared<const msg::OwnedType>(std::move(recipe));
  std::ignore = type->require_schema();
  return type;
}

}  // namespace

Schema::Schema(std::string_view type, const std::vector<std::filesystem::path>& folders)
    : type_(known_type({.name = std::string(type), .folders = folders})) {}

Schema Schema::of(std::string_view type, std::string_view definition) {
  Schema schema;
  schema.type_ = known_type({.name = std::string(type), .description = {.schema = std::string(definition)}});
  return schema;
}

Fields::Fields(Schema schema)
    : schema_(std::move(schema)), values_(std::make_unique<msg::Struct>(schema_.type_->require_schema())) {}

Fields::Fields(Schema schema, ByteView message) : schema_(std::move(schema)) {
  const msg::Type& type = schema_.type_->get().require_fit(message);
  values_ = std::make_unique<msg::Struct>(type, msg::Value::of(type, message));
}

Fields::Fields(Fields&& other) noexcept = default;
Fields& Fields::operator=(Fields&& other) noexcept = default;
Fields::~Fields() = default;

double Fields::number(std::string_view path) const {
  const Target target = follow(*values_, path);
  return static_cast<double>(target.member.number(target.element()));
}

std::int64_t Fields::integer(std::string_view path) const {
  const Target target = follow(*values_, path);
  const msg::AnyNumber number = target.member.number(target.element());
  if (number == std::trunc(number) && number >= INT64_MIN && number <= INT64_MAX)
    return static_cast<std::int64_t>(number);
  target.member.refuse("holds no int64; use number()");
}

std::string_view Fields::text(std::string_view path) const {
  const Target target = follow(*values_, path);
  return target.member.text(target.element());
}

ByteView Fields::bytes(std::string_view path) const { return follow(*values_, path).array().numbers(); }

std::size_t Fields::size(std::string_view path) const { return follow(*values_, path).array().size(); }

Fields& Fields::set(std::string_view path, long double number) {
  const Target target = follow(*values_, path);
  target.member.set_number(target.element(), number);
  return *this;
}

Fields& Fields::set(std::string_view path, std::string_view text) {
  const Target target = follow(*values_, path);
  target.member.set_text(target.element(), text);
  return *this;
}

Fields& Fields::set(std::string_view path, ByteView numbers) {
  follow(*values_, path).array().set_numbers(numbers);
  return *this;
}

Fields& Fields::resize(std::string_view path, std::size_t size) {
  follow(*values_, path).array().resize(size);
  return *this;
}

Bytes Fields::encode() const { return values_->encode(); }

}  // namespace reel

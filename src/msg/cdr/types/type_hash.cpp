// RIHS01 is SHA-256 of the JSON that Python would write for a type and, in the order of their names, all that it refers
// to. Constants, defaults and comments have no part in it.

#include "msg/cdr/types/type_hash.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <sha2.h>

#include "msg/cdr/types/msg_parser.hpp"
#include "os/text.hpp"
#include "reel/error.hpp"

namespace reel::msg {
namespace {

constexpr std::string_view prefix = "RIHS01_";

class Hasher {
 public:
  explicit Hasher(bool char_is_uint8 = true) : char_is_uint8_(char_is_uint8) {}

  std::string hash(const Type& type) {
    std::vector<const Type*> parts = closure_of(type);
    std::ranges::sort(parts.begin() + 1, parts.end(), {}, &Type::name);
    std::string json = R"({"type_description": )" + description(type) + R"(, "referenced_type_descriptions": [)";
    for (std::size_t i = 1; i < parts.size(); ++i) json.append(i > 1 ? ", " : "").append(description(*parts[i]));
    json += "]}";
    bytes_ += json.size();
    std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
    return std::string(prefix) +
           SHA256Data(reinterpret_cast<const std::uint8_t*>(json.data()), json.size(), digest.data());
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  /// As type_description_interfaces/msg/FieldType numbers them.
  [[nodiscard]] int type_id(const Field& field) const {
    constexpr std::array ids{2, 4, 6, 8, 10, 11, 15, 3, 5, 7, 9, 17, 18, 1};  // In the order of Kind.
    int id = ids[static_cast<std::size_t>(field.kind)];
    if (field.type_name == "byte") id = 16;
    if (field.type_name == idl_char || (field.type_name == "char" && !char_is_uint8_)) id = 13;
    if (field.string_bound > 0) id += 4;
    for (const Dimension& dimension : field.dimensions) id += dimension.is_fixed() ? 48 : dimension.size > 0 ? 96 : 144;
    return id;
  }

  /// Names are identifiers, so none needs an escape.
  const std::string& description(const Type& type) {
    const auto [entry, is_new] = descriptions_.try_emplace(&type);
    if (!is_new) return entry->second;
    static const std::vector<Field> placeholder{{.name = std::string(placeholder_field), .kind = Kind::byte}};
    std::string fields;
    for (const Field& field : type.fields.empty() ? placeholder : type.fields) {
      fields += fmt::format(R"({}{{"name": "{}", "type": {{"type_id": {}, "capacity": {}, )"
                            R"("string_capacity": {}, "nested_type_name": "{}"}}}})",
                            fields.empty() ? "" : ", ", field.name, type_id(field),
                            field.dimensions.empty() ? 0 : field.dimensions[0].size, field.string_bound,
                            field.type != nullptr ? std::string_view(field.type->name) : "");
    }
    return entry->second = fmt::format(R"({{"type_name": "{}", "fields": [{}]}})", type.name, fields);
  }

  bool char_is_uint8_;
  std::map<const Type*, std::string> descriptions_;
  std::size_t bytes_ = 0;
};

}  // namespace

void set_type_hashes(std::span<Type* const> types) {
  Hasher hasher;
  for (Type* type : types) {
    type->hash = hasher.hash(*type);
    if (hasher.bytes() <= hashed_bytes_max) continue;
    throw Error(Errc::limit_exceeded, fmt::format("the types around {} take more than {} to hash; use fewer or smaller",
                                                  type->name, os::format_size(hashed_bytes_max)));
  }
}

bool is_type_hash(std::string_view text) noexcept {
  // A hash of zeros stands for an unknown one.
  return text.starts_with(prefix) && text.find_first_not_of('0', prefix.size()) != std::string_view::npos;
}

bool has_type_hash(const Type& type, std::string_view hash) {
  const std::string wanted = os::lower_case(hash);
  return wanted == os::lower_case(type.hash) || wanted == os::lower_case(Hasher(false).hash(type));
}

}  // namespace reel::msg

#include "msg/schema/schema.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include <fmt/format.h>

#include "msg/lcm/encoding.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

using Types = std::map<std::string, Type, std::less<>>;

/// Types that contain each other are hashed once for each path among them, which can be exponentially many.
constexpr std::size_t recursive_visits_max = 100'000;

/// The part of lcm-gen's fingerprint that leaves out nested structs.
std::uint64_t own_hash(const Type& type) {
  std::uint64_t hash = 0x12345678;
  // lcm-gen works on a signed hash and on chars, so both the shift and the addend extend their sign.
  const auto mix = [&hash](std::size_t value) {
    hash = ((hash << 8) ^ static_cast<std::uint64_t>(static_cast<std::int64_t>(hash) >> 55)) +
           static_cast<std::uint64_t>(std::int64_t{static_cast<std::int8_t>(value)});
  };
  const auto mix_text = [&mix](std::string_view text) {
    mix(text.size());
    for (const char c : text) mix(static_cast<unsigned char>(c));
  };
  for (const Field& field : type.fields) {
    mix_text(field.name);
    if (field.kind != Kind::structure) mix_text(field.type_name);
    mix(field.dimensions.size());
    for (const Dimension& dimension : field.dimensions) {
      mix(dimension.length ? 1 : 0);
      mix_text(dimension.text);
    }
  }
  return hash;
}

/// Nothing also where the size overflows: the reader then finds every message too short.
std::optional<std::size_t> fixed_size_of(const Type& type) {
  std::size_t total = 0;
  for (const Field& field : type.fields) {
    std::optional<std::size_t> size = element_size(field);
    if (!size) return std::nullopt;
    for (const Dimension& dimension : field.dimensions) {
      if (dimension.length || __builtin_mul_overflow(*size, dimension.size, &*size)) return std::nullopt;
    }
    if (__builtin_add_overflow(total, *size, &total)) return std::nullopt;
  }
  return total;
}

/// Resolves the references among types, and derives what depends on them.
class Linker {
 public:
  explicit Linker(Types& types) : types_(types) {}

  void link() {
    for (auto& [name, type] : types_) {
      type.fixed_size.reset();
      own_hashes_[&type] = own_hash(type);
    }
    for (auto& [name, type] : types_) type.fingerprint = visit(type).hash;
  }

 private:
  struct Shape {
    std::uint64_t hash = 0;
    std::size_t depth = 0;
    bool recursive = false;  // Then the hash depends on the path that led here.
  };

  Shape visit(Type& type) {
    if (std::ranges::count(path_, &type) != 0) return {.recursive = true};
    const auto known = shapes_.find(&type);
    if (path_.size() + (known != shapes_.end() ? known->second.depth : 1) > nesting_max) {
      fail_limit(fmt::format("nests structs more than {} deep", nesting_max));
    }
    if (known != shapes_.end()) return known->second;

    Shape shape{.hash = own_hashes_[&type], .depth = 1};
    path_.push_back(&type);
    for (Field& field : type.fields) {
      if (field.kind != Kind::structure) continue;
      Type& held = types_.at(field.type_name);
      field.type = &held;
      const Shape inner = visit(held);
      shape = {shape.hash + inner.hash, std::max(shape.depth, inner.depth + 1), shape.recursive || inner.recursive};
    }
    if (shape.recursive) recursive_visits_ += type.fields.size();
    if (recursive_visits_ > recursive_visits_max) fail_limit("has too many structs that contain each other");
    path_.pop_back();

    shape.hash = std::rotl(shape.hash, 1);
    if (!shape.recursive) {
      type.fixed_size = fixed_size_of(type);
      shapes_.emplace(&type, shape);
    }
    return shape;
  }

  [[noreturn]] void fail_limit(std::string_view problem) const {
    throw Error(Errc::limit_exceeded, fmt::format("type {} {}; flatten it", path_.front()->name, problem));
  }

  Types& types_;
  std::map<const Type*, std::uint64_t> own_hashes_;
  std::map<const Type*, Shape> shapes_;
  std::vector<const Type*> path_;
  std::size_t recursive_visits_ = 0;
};

std::string declaration(const Type& type) {
  const std::size_t dot = type.name.rfind('.');
  std::string text = dot == std::string::npos ? "package;" : fmt::format("package {};", type.name.substr(0, dot));
  // `dot + 1` wraps to 0 for a name without a package.
  text += fmt::format("\nstruct {} {{\n", type.name.substr(dot + 1));
  for (const Field& field : type.fields) {
    text += fmt::format("  {} {}", field.type_name, field.name);
    for (const Dimension& dimension : field.dimensions) text += fmt::format("[{}]", dimension.text);
    text += ";\n";
  }
  return text + "}\n";
}

}  // namespace

std::string SchemaText::place_of(std::size_t offset) const {
  return fmt::format("{}:{}", os::printable(origin), 1 + std::ranges::count(text.substr(0, offset), '\n'));
}

void Schemas::add(std::span<const SchemaText> files) {
  auto types = std::make_shared<Types>();
  std::vector<std::pair<const SchemaText*, const Type*>> added;
  for (const SchemaText& file : files) {
    for (const Type& type : parse_structs(file)) {
      const auto [first, is_new] = types->try_emplace(type.name, type);
      if (is_new) added.emplace_back(&file, &first->second);
      if (is_new || declaration(first->second) == declaration(type)) continue;
      throw Error(Errc::invalid_argument, fmt::format("{}: {} is declared twice, with different fields; remove one",
                                                      os::printable(file.origin), type.name));
    }
  }
  if (types_) types->insert(types_->begin(), types_->end());
  for (const auto& [file, type] : added) {
    for (const Field& field : type->fields) {
      if (field.kind != Kind::structure || types->contains(field.type_name)) continue;
      throw Error(Errc::invalid_argument,
                  fmt::format("{}: field `{}` of {} has the unknown type {}; add the .lcm file that declares it",
                              file->place_of(field.offset), field.name, type->name, field.type_name));
    }
  }
  Linker(*types).link();
  types_ = std::move(types);
}

const Type* Schemas::find(std::string_view name) const {
  if (!types_) return nullptr;
  const auto found = types_->find(name);
  return found != types_->end() ? &found->second : nullptr;
}

std::optional<std::size_t> element_size(const Field& field) noexcept {
  static constexpr std::array<std::size_t, 11> sizes{1, 2, 4, 8, 4, 8, 1, 1, 2, 4, 8};  // In the order of Kind.
  if (field.kind < Kind::string) return sizes[static_cast<std::size_t>(field.kind)];
  return field.kind == Kind::structure ? field.type->fixed_size : std::nullopt;
}

std::vector<const Type*> closure_of(const Type& type) {
  std::vector<const Type*> queue{&type};
  std::set<const Type*> seen{&type};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const Field& field : queue[next]->fields) {
      if (field.type != nullptr && seen.insert(field.type).second) queue.push_back(field.type);
    }
  }
  return queue;
}

std::string to_text(const Type& type) {
  std::string text;
  for (const Type* part : closure_of(type)) text += declaration(*part);
  return text;
}

}  // namespace reel::msg

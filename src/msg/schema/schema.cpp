#include "msg/schema/schema.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "msg/cdr/types/msg_parser.hpp"
#include "msg/cdr/types/type_hash.hpp"
#include "msg/lcm/encoding.hpp"
#include "msg/schema/linking.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

using Types = std::map<std::string, Type, std::less<>>;

/// Types that contain each other are hashed once for each path among them, which can be exponentially many.
constexpr std::size_t recursive_visits_max = 100'000;

bool is_lcm(const Type& type) { return type.encoding == &lcm_encoding(); }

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
    std::vector<Type*> of_ros2;
    for (auto& [name, type] : types_) {
      const std::uint64_t hash = visit(type).hash;
      if (is_lcm(type)) {
        type.fingerprint = hash;
      } else {
        of_ros2.push_back(&type);
      }
    }
    set_type_hashes(of_ros2);
  }

 private:
  struct Shape {
    std::uint64_t hash = 0;
    std::size_t depth = 0;
    bool recursive = false;  // Then the hash depends on the path that led here.
  };

  Shape visit(Type& type) {
    if (std::ranges::count(path_, &type) != 0) {
      if (is_lcm(type)) return {.recursive = true};
      throw Error(Errc::invalid_argument,
                  fmt::format("type {} contains itself, which ROS 2 does not allow; refer by an index", type.name));
    }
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
      if (is_lcm(type)) type.fixed_size = fixed_size_of(type);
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

bool has_same_fields(const Type& one, const Type& other) {
  return std::ranges::equal(one.fields, other.fields, [](const Field& a, const Field& b) {
    return std::tie(a.name, a.type_name, a.string_bound) == std::tie(b.name, b.type_name, b.string_bound) &&
           std::ranges::equal(a.dimensions, b.dimensions, {}, &Dimension::text, &Dimension::text);
  });
}

Error unknown_type_error(const SchemaText* file, const Type& type, const Field& field) {
  return {Errc::invalid_argument,
          fmt::format("{}field `{}` of {} has the unknown type {}; add the {} file that declares it",
                      file != nullptr ? file->place_of(field.offset) + ": " : "", field.name, type.name,
                      field.type_name, is_lcm(type) ? ".lcm" : ".msg")};
}

void Schemas::add(std::span<const SchemaText> files) {
  std::vector<Type> parsed;
  std::vector<const SchemaText*> origins;
  std::map<std::string, std::size_t, std::less<>> places;
  for (const SchemaText& file : files) {
    for (Type& type : file.ros2_type.empty() ? parse_structs(file) : parse_ros2(file)) {
      const auto [first, is_new] = places.try_emplace(type.name, parsed.size());
      if (is_new) {
        parsed.push_back(std::move(type));
        origins.push_back(&file);
      } else if (!has_same_fields(parsed[first->second], type)) {
        throw Error(Errc::invalid_argument, fmt::format("{}: {} is declared twice, with different fields; remove one",
                                                        os::printable(file.origin), type.name));
      }
    }
  }
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    for (const Field& field : parsed[i].fields) {
      if (field.kind == Kind::structure && !places.contains(field.type_name) && find(field.type_name) == nullptr) {
        throw unknown_type_error(origins[i], parsed[i], field);
      }
    }
  }
  add_parsed(std::move(parsed));
}

void Schemas::add_parsed(std::vector<Type> parsed) {
  auto types = std::make_shared<Types>();
  for (Type& type : parsed) {
    std::string name = type.name;
    types->emplace(std::move(name), std::move(type));
  }
  if (types_) types->insert(types_->begin(), types_->end());
  Linker(*types).link();
  types_ = std::move(types);
}

const Type* Schemas::find(std::string_view name) const {
  if (!types_) return nullptr;
  auto found = types_->find(name);
  if (found == types_->end()) {
    if (const std::optional<Ros2Name> parts = Ros2Name::of(name)) found = types_->find(parts->full());
  }
  return found != types_->end() ? &found->second : nullptr;
}

std::vector<const Type*> Schemas::all() const {
  std::vector<const Type*> listed;
  if (!types_) return listed;
  for (const auto& [name, type] : *types_) listed.push_back(&type);
  return listed;
}

std::size_t Field::fixed_elements() const noexcept {
  std::size_t count = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.is_fixed() && __builtin_mul_overflow(count, dimension.size, &count)) return SIZE_MAX;
  }
  return count;
}

bool is_time(const Type& type) noexcept {
  const auto is_integer = [](const Field& field) {
    return field.is_number() && !field.is_real() && field.dimensions.empty();
  };
  return type.fields.size() == 2 && std::ranges::all_of(type.fields, is_integer) && type.fields[0].name == "sec" &&
         (type.fields[1].name == "nsec" || type.fields[1].name == "nanosec");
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

#include "msg/cdr/types/type_source.hpp"

#include <algorithm>
#include <system_error>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "msg/schema/linking.hpp"
#include "msg/schema/type_files.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

/// Empty if it cannot be read, which must not stop somebody who came for the LCM types beside it.
std::string manifest_in(const fs::path& folder) {
  const fs::path manifest = folder / "package.xml";
  try {
    return is_file(manifest) ? read_type_file(manifest).value_or("") : "";
  } catch (const Error&) {
    return "";
  }
}

/// A checkout's folder is often called after its repository instead.
std::string package_in(const fs::path& folder) {
  const std::string xml = manifest_in(folder);
  constexpr std::string_view tag = "<name>";
  const std::size_t named = xml.find(tag);
  const std::size_t from = named == std::string::npos ? named : xml.find_first_not_of(" \t\r\n", named + tag.size());
  return from == std::string::npos ? folder.filename().native()
                                   : xml.substr(from, xml.find_first_of("< \t\r\n", from) - from);
}

/// Not yet checked. ROS 2 ignores the folders that a package has below `msg`.
Ros2Name interface_in(const fs::path& given) {
  std::error_code no_working_folder;
  const fs::path file = fs::absolute(given, no_working_folder).lexically_normal();
  const fs::path parent = file.parent_path();
  const std::string folder =
      file.extension() == ".idl" ? parent.filename().native() : file.extension().native().substr(1);
  const fs::path package = parent.filename() == folder                 ? parent.parent_path()
                           : parent.parent_path().filename() == folder ? parent.parent_path().parent_path()
                                                                       : parent;
  return {package_in(package), folder, file.stem().native()};
}

TypeSource::Locate in_prefixes(std::vector<fs::path> ordered) {
  return [prefixes = std::move(ordered)](const Ros2Name& name) -> std::vector<fs::path> {
    for (const fs::path& prefix : prefixes) {
      for (const std::string& extension : {name.folder, std::string("idl")}) {
        fs::path file = prefix / "share" / fmt::format("{}.{}", name.full(), extension);
        if (is_file(file)) return {std::move(file)};
      }
    }
    return {};
  };
}

}  // namespace

const TypeSource::Entry* TypeSource::find(const Ros2Name& name) {
  if (locate_) std::ignore = load(name.interface());
  const auto found = entries_.find(name.full());
  return found != entries_.end() ? &found->second : nullptr;
}

const std::vector<std::string>& TypeSource::load(const Ros2Name& interface) {
  const std::string name = interface.full();
  if (const auto done = loaded_.find(name); done != loaded_.end()) return done->second;
  std::vector<std::string> types;
  for (const fs::path& file : locate_(interface)) {
    const bool has_own_header = !locate_({interface.package, "msg", "Header"}).empty();
    types = read(file.native(), read_type_file(file).value_or(""), name, has_own_header);
  }
  return loaded_[name] = std::move(types);
}

std::vector<std::string> TypeSource::read(std::string origin, std::string text, std::string_view name,
                                          bool has_own_header) {
  std::vector<Type> types = parse_ros2({origin, text, name}, has_own_header);
  const SchemaText file{kept_.emplace_back(std::move(origin)), kept_.emplace_back(std::move(text))};
  std::vector<std::string> names;
  for (Type& type : types) {
    const std::string& full = names.emplace_back(type.name);
    const auto first = entries_.find(full);
    if (first == entries_.end()) {
      entries_.emplace(full, Entry{std::move(type), file});
    } else if (!has_same_fields(first->second.type, type)) {
      throw Error(Errc::invalid_argument,
                  fmt::format("{}: {} has other fields in {}; remove one", os::printable(file.origin), full,
                              os::printable(first->second.file.origin)));
    }
  }
  return names;
}

Schemas assemble(const Ros2Name& name, std::span<TypeSource* const> sources, const Schemas& fallback) {
  std::vector<std::pair<const Type*, const SchemaText*>> queue;
  const auto enqueue = [&](const Ros2Name& wanted) {
    for (TypeSource* source : sources) {
      const TypeSource::Entry* entry = source->find(wanted);
      if (entry == nullptr) continue;
      queue.emplace_back(&entry->type, &entry->file);
      return true;
    }
    const Type* type = fallback.find(wanted.full());
    if (type != nullptr) queue.emplace_back(type, nullptr);
    return type != nullptr;
  };
  if (!enqueue(name)) return {};
  std::set<std::string_view> seen{queue[0].first->name};
  std::vector<Type> types;
  while (types.size() < queue.size()) {
    const auto [type, file] = queue[types.size()];
    for (const Field& field : type->fields) {
      if (field.kind != Kind::structure || !seen.insert(field.type_name).second) continue;
      const std::optional<Ros2Name> held = Ros2Name::of(field.type_name);
      if (held && enqueue(*held)) continue;
      const bool is_elsewhere = held && !type->name.starts_with(held->package + '/');
      throw Error(is_elsewhere ? Errc::not_found : Errc::invalid_argument,
                  unknown_type_error(file, *type, field).what());
    }
    types.push_back(*type);
  }
  Schemas schemas;
  schemas.add_parsed(std::move(types));
  return schemas;
}

InterfaceIndex index_interfaces(std::span<const fs::path> files, bool strict) {
  InterfaceIndex index;
  for (const fs::path& file : files) {
    const std::string name = interface_in(file).full();
    if (Ros2Name::of(name)) {
      index[name].push_back(file);
    } else if (strict && file.extension() != ".idl") {
      throw Error(Errc::invalid_argument,
                  fmt::format("{}: `{}` cannot be the name of a type; keep the file as PACKAGE/msg/Type.msg, with only "
                              "letters, digits and underscores in both names",
                              os::printable(file.native()), os::printable(name)));
    }
  }
  // A build leaves an IDL file for each of the others.
  const auto is_idl = [](const fs::path& file) { return file.extension() == ".idl"; };
  for (auto& [name, paths] : index) {
    if (!std::ranges::all_of(paths, is_idl)) std::erase_if(paths, is_idl);
  }
  return index;
}

std::vector<TypeSource::Locate> installations(const fs::path& root) {
  std::vector<fs::path> overlays;
  for (std::string_view rest = os::environment("AMENT_PREFIX_PATH"); !rest.empty();) {
    const std::string_view prefix = rest.substr(0, rest.find(':'));
    if (!prefix.empty()) overlays.emplace_back(prefix);
    rest.remove_prefix(std::min(prefix.size() + 1, rest.size()));
  }
  std::vector<TypeSource::Locate> found;
  if (!overlays.empty()) found.push_back(in_prefixes(std::move(overlays)));
  // Releases are named in the order of the alphabet, so the newest comes first.
  std::set<fs::path, std::greater<>> releases;
  std::error_code error;
  for (fs::directory_iterator entry(root, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code absent;
    // ROS 1 lives there too, and has other definitions under the same names.
    if (fs::is_directory(entry->path() / "share/ament_index", absent)) releases.insert(entry->path());
  }
  for (const fs::path& release : releases) found.push_back(in_prefixes({release}));
  return found;
}

}  // namespace reel::msg

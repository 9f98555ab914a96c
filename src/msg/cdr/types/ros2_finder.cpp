#include "msg/cdr/types/ros2_finder.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "msg/cdr/definitions.hpp"
#include "msg/cdr/types/type_hash.hpp"
#include "msg/schema/value.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

constexpr std::string_view advice = "give the folder of its package with --types";

std::string undecoded(std::string_view name, std::string_view why) {
  constexpr std::size_t shown_bytes = 3 * ros2_name_bytes_max;
  return fmt::format("messages of {} are kept whole but not decoded, because {}",
                     os::printable(name.substr(0, shown_bytes)), why);
}

TypeSource::Locate in_index(InterfaceIndex interfaces) {
  return [index = std::move(interfaces)](const Ros2Name& interface) {
    const auto found = index.find(interface.full());
    return found != index.end() ? found->second : std::vector<std::filesystem::path>();
  };
}

}  // namespace

/// Goes through the places in their order. A hash is met by the first definition that has it. Without one, the stream's
/// own definition or the user's is taken at its word, and the others are only guesses.
class Ros2Finder::Search {
 public:
  Search(Ros2Finder& finder, Ros2Name name, const Description& stream)
      : finder_(finder), name_(std::move(name)), stream_(stream), has_hash_(is_type_hash(stream.type_hash)) {}

  Choice run() {
    std::vector<TypeSource*> places;
    places.reserve(finder_.sources_.size());
    for (TypeSource& source : finder_.sources_) places.push_back(&source);
    if (try_own(places) || attempt([&] { return places[0]->find(name_) != nullptr && offer(places); })) {
      return {{{found_.back()}}};
    }
    // What the stream or the user gave was meant to be used, so that no guess may stand in for it.
    if (!has_hash_ && !problem_.empty()) return refusal();
    for (std::size_t first = 0; first < places.size(); ++first) {
      const std::span<TypeSource* const> rest = std::span(places).subspan(first);
      if (attempt([&] { return defines_part(*rest[0]) && offer(rest); }) && has_hash_) return {{{found_.back()}}};
    }
    if (offer(ros2_types().find(name_.full())) && has_hash_) return {{{found_.back()}}};
    for (const Schemas& release : earlier_ros2_types()) {
      if (offer(release.find(name_.full())) && has_hash_) return {{{found_.back()}}};
    }
    // The definition of a type without fields is empty, as is one that the bag's writer lacked.
    if (has_hash_) return offer_empty() ? Choice{{found_}} : refusal();
    if (!found_.empty()) return {{found_}, true};
    Choice choice = refusal();
    if (stream_.schema.empty() && stream_.schema_language == "ros2msg" && offer_empty()) choice.if_empty = found_[0];
    return choice;
  }

 private:
  bool try_own(std::vector<TypeSource*> places) {
    if (stream_.schema.empty()) return false;
    const std::string& language = stream_.schema_language;
    // rosbag2 says `unknown` also of a service that refers to no other type.
    if (!language.empty() && language != "ros2msg" && language != "ros2idl" && language != "unknown") {
      problem_ = fmt::format("its definition is in {}, which reel does not read; {}", os::printable(language), advice);
      return false;
    }
    if (stream_.schema.size() > type_file_bytes_max) {
      problem_ = fmt::format("its definition is larger than {}; {}", os::format_size(type_file_bytes_max), advice);
      return false;
    }
    const bool is_taken = attempt([&] {
      const bool is_bare_idl = language == "ros2idl" && stream_.schema.find("IDL:") == std::string::npos;
      TypeSource own({is_bare_idl ? "the stream's .idl" : "the stream's definition", stream_.schema, name_.full()});
      places.insert(places.begin(), &own);
      return own.find(name_) != nullptr && offer(places);
    });
    if (!problem_.empty()) problem_ += fmt::format(". To use another definition, {}", advice);
    return is_taken;
  }

  /// Whether `place` has the type, or a part of the built-in one.
  bool defines_part(TypeSource& place) const {
    const Type* built_in = ros2_types().find(name_.full());
    if (built_in == nullptr) return place.find(name_) != nullptr;
    return std::ranges::any_of(closure_of(*built_in),
                               [&](const Type* part) { return place.find(*Ros2Name::of(part->name)) != nullptr; });
  }

  template <typename Step>
  bool attempt(const Step& step) {
    try {
      return step();
    } catch (const Error& error) {
      if (problem_.empty()) problem_ = fmt::format("a definition is at fault: {}", error.what());
      return false;
    }
  }

  bool offer(std::span<TypeSource* const> places) { return offer(assemble(name_, places, ros2_types())); }

  bool offer(Schemas schemas) {
    if (!offer(schemas.find(name_.full()))) return false;
    finder_.assembled_.push_back(std::move(schemas));
    return true;
  }

  /// Whether it is taken.
  bool offer(const Type* type) {
    if (type == nullptr || std::ranges::count(found_, type->hash, &Type::hash) != 0) return false;
    if (has_hash_ && !has_type_hash(*type, stream_.type_hash)) {
      if (other_hash_.empty()) other_hash_ = type->hash;
      return false;
    }
    found_.push_back(type);
    return true;
  }

  bool offer_empty() {
    Schemas empty({}, {.text = "", .ros2_type = name_.full()});
    return (!has_hash_ || has_type_hash(*empty.find(name_.full()), stream_.type_hash)) && offer(std::move(empty));
  }

  [[nodiscard]] Choice refusal() const {
    constexpr std::size_t hash_bytes = 71;
    const std::string why =
        !problem_.empty() ? problem_
        : other_hash_.empty()
            ? fmt::format("no definition of the type was found; {}", advice)
            : fmt::format(
                  "their type hash is {}, and the definition that was found has {}; give the version of its "
                  "package that the publisher had with --types",
                  os::printable(stream_.type_hash.substr(0, hash_bytes)), other_hash_);
    return {{.notice = undecoded(name_.full(), why)}};
  }

  Ros2Finder& finder_;
  const Ros2Name name_;
  const Description& stream_;
  const bool has_hash_;
  std::vector<const Type*> found_;
  std::string problem_;     // The first definition that could not be read.
  std::string other_hash_;  // Of the first that has another hash.
};

Ros2Finder::Ros2Finder(const TypeFiles& files) {
  const InterfaceIndex checked = index_interfaces(files.ros2, true);
  TypeSource& given = sources_.emplace_back(in_index(checked));
  // Only a guess, like an installation: LCM's types are often made from ROS 1's, whose Header has another field.
  sources_.emplace_back(in_index(index_interfaces(files.ros2_beside_lcm, false)));
  for (TypeSource::Locate& installed : installations()) sources_.emplace_back(std::move(installed));

  std::vector<TypeSource*> places;
  places.reserve(sources_.size());
  for (TypeSource& source : sources_) places.push_back(&source);
  for (const auto& [interface, paths] : checked) {
    if (paths[0].extension() == ".idl") continue;  // Other programs than ROS have such files too.
    for (const std::string& type : given.load(*Ros2Name::of(interface))) {
      try {
        if (const auto name = Ros2Name::of(type)) std::ignore = assemble(*name, places, ros2_types());
      } catch (const Error& error) {
        // A workspace seldom holds all the packages that it depends on. A stream that needs one will say so.
        if (error.code() != Errc::not_found) throw;
      }
    }
  }
}

Ros2Finder::Found Ros2Finder::find(std::string_view name, const Description& description, ByteView sample) {
  std::optional<Ros2Name> parts = Ros2Name::of(name);
  if (name.empty()) return {.notice = "its messages are kept whole but not decoded, because they name no type"};
  if (!parts) return {.notice = undecoded(name, "that is no name of a ROS 2 type, such as sensor_msgs/msg/Imu")};
  const auto [entry, is_new] =
      chosen_.try_emplace({parts->full(), description.type_hash, description.schema_language, description.schema});
  if (is_new) entry->second = Search(*this, std::move(*parts), description).run();
  const auto& [found, is_guess, if_empty] = entry->second;
  if (if_empty != nullptr && Value::of(*if_empty, sample).bytes()) return {{if_empty}};
  if (!is_guess || sample.empty()) return found;
  for (const Type* version : found.versions) {
    if (Value::of(*version, sample).bytes()) return {{version}};
  }
  return {found.versions,
          fmt::format("a message does not fit the definition of {} that reel has, since {}; if the type has another "
                      "version, {}",
                      name, Value::misfit(*found.versions[0], sample), advice)};
}

}  // namespace reel::msg

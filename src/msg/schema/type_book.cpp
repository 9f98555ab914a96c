#include "msg/schema/type_book.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "msg/cdr/types/ros2_finder.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/schema/type_files.hpp"
#include "os/error.hpp"

namespace reel::msg {

struct TypeBook::State {
  explicit State(std::span<const std::filesystem::path> folders) : files(find_type_files(folders)), ros2(files) {
    for (const std::string& name : files.lcm_names) by_fingerprint[files.lcm.find(name)->fingerprint].push_back(name);
  }

  /// The recording's schemas, newest first, and then the user's. A message's fingerprint tells which it has.
  std::vector<const Type*> lcm_versions(std::string_view name, const Description& description) {
    std::vector<const Type*> versions;
    const auto offer = [&versions](const Type* type) {
      if (type != nullptr && std::ranges::count(versions, type->fingerprint, &Type::fingerprint) == 0) {
        versions.push_back(type);
      }
    };
    offer(parsed(description.schema).find(name));
    for (const std::string& text : description.earlier_schemas) offer(parsed(text).find(name));
    if (versions.empty() || files.lcm_names.contains(name)) offer(files.lcm.find(name));
    return versions;
  }

  const Schemas& parsed(const std::string& text) {
    const auto [entry, is_new] = recorded.try_emplace(text);
    try {
      if (is_new) entry->second.add({.origin = "the recording's schema", .text = text});
    } catch (const Error&) {
      return entry->second;  // It stays empty, and the fingerprints will tell whether another schema fits.
    }
    return entry->second;
  }

  [[nodiscard]] std::span<const std::string_view> names_for(ByteView payload) const {
    if (payload.size() < sizeof(Type::fingerprint)) return {};
    const auto found = by_fingerprint.find(load_big_endian<std::uint64_t>(payload.data()));
    return found != by_fingerprint.end() ? std::span(found->second) : std::span<const std::string_view>();
  }

  const TypeFiles files;
  Ros2Finder ros2;
  std::map<std::uint64_t, std::vector<std::string_view>> by_fingerprint;
  std::map<std::string, Schemas> recorded;  ///< LCM's, by their text.
};

TypeBook::TypeBook(std::span<const std::filesystem::path> folders) : state_(std::make_unique<State>(folders)) {}
TypeBook::TypeBook(TypeBook&&) noexcept = default;
TypeBook& TypeBook::operator=(TypeBook&&) noexcept = default;
TypeBook::~TypeBook() = default;

MessageType TypeBook::type(std::string_view name, const Description& description, ByteView sample) {
  const std::string& encoding = description.encoding;
  if (std::string doubt = name.empty() ? ambiguity(sample) : ""; !doubt.empty())
    return {"", encoding, {}, std::move(doubt)};
  const MessageType unknown(name, encoding, {}, "");
  if (unknown.is_foreign()) {
    return {name,
            encoding,
            {},
            fmt::format("its encoding is {}, which reel passes on whole and does not decode", os::printable(encoding))};
  }
  if (!unknown.is_ros()) return {name, encoding, state_->lcm_versions(name, description), ""};
  Ros2Finder::Found found = state_->ros2.find(name, description, sample);
  return {name, encoding, std::move(found.versions), std::move(found.notice)};
}

bool TypeBook::can_recognise() const noexcept { return !state_->by_fingerprint.empty(); }

std::string TypeBook::recognise(ByteView payload) const {
  const std::span<const std::string_view> names = state_->names_for(payload);
  return std::string(names.size() == 1 ? names[0] : "");
}

std::string TypeBook::ambiguity(ByteView payload) const {
  constexpr std::size_t shown_max = 6;
  const std::span<const std::string_view> names = state_->names_for(payload);
  if (names.size() < 2) return "";
  return fmt::format(
      "its messages are not decoded, because {} types have their fingerprint ({}{}); give --types only the file of the "
      "right one, or name it with --type when you record or convert",
      names.size(), fmt::join(names.first(std::min(names.size(), shown_max)), ", "),
      names.size() > shown_max ? ", ..." : "");
}

const Type& OwnedType::require_schema() const {
  if (type_.schema() != nullptr) return *type_.schema();
  const std::string unknown = fmt::format(
      "there is no definition of the type '{}'; spell it as sensor_msgs.Imu for LCM or sensor_msgs/msg/Imu "
      "for ROS 2, and for a type of your own give the folder of its .lcm or .msg file",
      os::printable(recipe_.name));
  throw Error(Errc::invalid_argument,
              recipe_.description.schema.empty() || type_.notice().empty() ? unknown : type_.notice());
}

}  // namespace reel::msg

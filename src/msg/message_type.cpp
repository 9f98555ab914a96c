// What reads a message is in sensors/.

#include "msg/message_type.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <utility>

#include <fmt/format.h>

#include "msg/cdr/encoding.hpp"
#include "msg/lcm/encoding.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

/// A type has the first that spells its name.
constexpr std::array encodings{
    &cdr_encoding,
    &lcm_encoding,
};

/// The one called `word`, or without a word the one that spells `type`. Null if it is foreign, or for untyped bytes.
const Encoding* encoding_of(std::string_view type, std::string_view word = {}) {
  for (const auto get : encodings) {
    const Encoding& encoding = get();
    if (word.empty() ? encoding.spells(type) : encoding.name() == word) return &encoding;
  }
  return nullptr;
}

std::vector<const Type*> only(const Type* schema) {
  return schema != nullptr ? std::vector{schema} : std::vector<const Type*>();
}

const Type* standard_schema(std::string_view type, const Encoding* encoding) {
  return encoding != nullptr ? encoding->standard_types().find(type) : nullptr;
}

/// Whether the same bytes hold both, whatever their names, bounds and signs. Definitions written by hand vary in those.
bool lies_alike(const Type& one, const Type& other) {
  const auto count = [](const Dimension& dimension) { return dimension.is_fixed() ? dimension.size : 0; };
  return std::ranges::equal(one.fields, other.fields, [&](const Field& a, const Field& b) {
    if (!std::ranges::equal(a.dimensions, b.dimensions, {}, count, count)) return false;
    if (a.type != nullptr && b.type != nullptr) return lies_alike(*a.type, *b.type);
    if (a.kind >= Kind::string || b.kind >= Kind::string) return a.kind == b.kind;
    return element_size(a) == element_size(b) && a.is_real() == b.is_real();
  });
}

}  // namespace

MessageType::MessageType(std::string_view name, std::string_view encoding)
    : MessageType(name, encoding, only(standard_schema(name, encoding_of(name, encoding))), "") {}

MessageType::MessageType(std::string_view name, const Type* schema)
    : MessageType(name, schema != nullptr ? schema->encoding->name() : "", only(schema), "") {}

MessageType::MessageType(std::string_view name, std::string_view encoding, std::vector<const Type*> versions,
                         std::string notice)
    : name_(name),
      encoding_(encoding_of(name, encoding)),
      foreign_(encoding_ == nullptr ? encoding : ""),
      versions_(std::move(versions)),
      notice_(std::move(notice)),
      schema_(versions_.empty() ? nullptr : versions_.front()),
      standard_(standard_schema(name, encoding_)) {
  if (name.empty() && !is_ros()) encoding_ = nullptr;  // LCM carries any bytes.
  // Without a fingerprint, nothing would keep the standard schema from misreading a message of another.
  if (is_ros() && standard_ != nullptr && (schema_ == nullptr || !lies_alike(*schema_, *standard_)))
    standard_ = nullptr;
  // A command is one in any encoding, and whether or not it can be read.
  const Encoding* speller = encoding_of(name);
  role_ = speller != nullptr ? speller->role_of(name) : Role::none;
  if (standard_ == nullptr && !is_command() && !may_be_command()) role_ = Role::none;
  pose_path_ = find_pose();
  fixed_header_ = find_fixed_header();
}

bool MessageType::is_ros() const noexcept { return encoding_ == &cdr_encoding(); }

const Type* MessageType::pick_version(ByteView message) const noexcept {
  const Type* opens = nullptr;  // A message that is cut short is still read as far as it goes.
  for (const Type* version : versions_) {
    const Value value = Value::of(*version, message);
    if (value.bytes()) return version;
    if (value && opens == nullptr) opens = version;
  }
  return opens != nullptr ? opens : schema_;
}

const Type& MessageType::require_fit(ByteView message) const {
  const Type* type = schema_of(message);
  if (type == nullptr) {
    throw Error(Errc::invalid_argument,
                !notice_.empty() ? notice_
                : name_.empty()
                    ? "the message names no type, so it has only bytes; if it is LCM, give the folder of its "
                      ".lcm file as `types`"
                    : fmt::format("there is no definition of {}; give the folder of its file as `types`",
                                  os::printable(name_)));
  }
  if (open(type, message).bytes()) return *type;
  const std::string why = Value::misfit(*type, message);
  throw Error(Errc::type_mismatch,
              fmt::format("the message does not fit the type {}{}; if its publisher had another version of the type, "
                          "give the folder of that one as `types`",
                          os::printable(name_), why.empty() ? why : ", since " + why));
}

void MessageType::each_joint(ByteView message,
                             const std::function<void(std::string_view, std::string_view, double)>& visit) const {
  const Value whole = is_joint_state() ? open(standard_, message) : Value();
  for (const std::string_view field : {"position", "velocity", "effort"}) {
    Value names = whole["name"];
    Value numbers = whole[field];
    for (std::size_t i = 0; numbers.size() > 0; ++i) {
      const std::string_view name = names.pop_front().string().value_or("");
      const std::optional<double> number = numbers.pop_front().real();
      if (number) visit(field, name.empty() ? std::to_string(i) : name, *number);
    }
  }
}

Description MessageType::describe(Description given) const {
  if (given.encoding.empty()) given.encoding = encoding();
  // A definition in doubt would pass for the stream's own, and could never be put right with --types.
  if (schema_ == nullptr || !notice_.empty()) return given;
  // That empty text is the stream's own, and too little to base a hash on.
  if (given.schema.empty() && given.schema_language == "ros2msg" && schema_->fields.empty()) return given;
  if (given.schema.empty()) {
    given.schema = definition();
    if (given.schema_language != "ros2msg") given.schema_language.clear();
  }
  if (given.type_hash.empty()) given.type_hash = schema_->hash;
  return given;
}

std::string MessageType::python_class() const {
  return encoding_ != nullptr && !is_own_version() ? encoding_->python_class(name_) : "";
}

Bytes MessageType::write_image(const Image& image) const {
  assert(is_image());
  return encoding_->write_image(*standard_, image);
}

std::vector<Bytes> MessageType::split_tf(ByteView message) const {
  return is_tf() ? encoding_->split_tf(*standard_, message) : std::vector<Bytes>();
}

void MessageType::join_tf(Bytes& message, ByteView part) const {
  assert(is_tf());
  encoding_->join_tf(message, part);
}

}  // namespace reel::msg

// What reads a message is in sensors/.

#include "msg/message_type.hpp"

#include <array>
#include <cassert>

#include "msg/lcm/encoding.hpp"

namespace reel::msg {
namespace {

/// A type has the first that spells its name.
constexpr std::array encodings{
    &lcm_encoding,
};

const Encoding* encoding_of(std::string_view type) {
  for (const auto encoding : encodings) {
    if (encoding().spells(type)) return &encoding();
  }
  return nullptr;
}

const Type* standard_schema(std::string_view type) {
  const Encoding* encoding = encoding_of(type);
  return encoding != nullptr ? encoding->standard_types().find(type) : nullptr;
}

}  // namespace

MessageType::MessageType(std::string_view name, std::string_view /*encoding*/)
    : MessageType(name, standard_schema(name)) {}

MessageType::MessageType(std::string_view name, const Type* schema)
    : name_(name),
      encoding_(schema != nullptr ? schema->encoding : encoding_of(name)),
      schema_(schema),
      standard_(standard_schema(name)),
      role_(encoding_ != nullptr ? encoding_->role_of(name) : Role::none),
      pose_path_(find_pose()) {
  if (schema != nullptr) versions_ = {schema};
}

bool MessageType::is_ros() const noexcept { return encoding() == "cdr"; }

const Type* MessageType::pick_version(ByteView message) const noexcept {
  for (const Type* version : versions_) {
    if (Value::of(*version, message).bytes()) return version;
  }
  return schema_;
}

Description MessageType::describe(Description given) const {
  if (given.encoding.empty()) given.encoding = encoding();
  if (given.schema.empty()) given.schema = definition();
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

#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "msg/message_type.hpp"
#include "msg/schema/description.hpp"
#include "reel/error.hpp"

namespace reel::msg {

/// Finds the type to read a stream with. Use from one thread at a time. The types that it gives must not outlive it,
/// and stay valid when it is moved.
class TypeBook {
 public:
  /// `folders` are those of `--types`, as for find_type_files(). Throws Error.
  explicit TypeBook(std::span<const std::filesystem::path> folders = {});
  TypeBook(TypeBook&&) noexcept;
  TypeBook& operator=(TypeBook&&) noexcept;
  ~TypeBook();

  /// The type `name`, with the first schema that has the stream's type hash, if it has one: from `description`, the
  /// folders, a ROS 2 installation, or the built-in types. Failing that it has no schema, and may have a notice.
  /// A `sample` of its messages tells the releases of a built-in type apart where there is no hash. Without a name,
  /// its ambiguity() is the notice.
  [[nodiscard]] MessageType type(std::string_view name, const Description& description = {}, ByteView sample = {});

  /// Whether recognise() can ever succeed.
  [[nodiscard]] bool can_recognise() const noexcept;
  /// The name of the one type in the folders that has the fingerprint of `payload`. Empty if none has, or several.
  [[nodiscard]] std::string recognise(ByteView payload) const;
  /// For people, if several have it: which, and what to do. Else empty.
  [[nodiscard]] std::string ambiguity(ByteView payload) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// All that a TypeBook takes to give a type, as plain data that another process can be sent.
struct TypeRecipe {
  std::string name;
  Description description;
  Bytes sample;
  std::vector<std::filesystem::path> folders;
};

/// A type together with what it borrows. Const calls may come from several threads.
class OwnedType {
 public:
  /// Throws Error.
  explicit OwnedType(TypeRecipe recipe)
      : recipe_(std::move(recipe)),
        book_(recipe_.folders),
        type_(book_.type(recipe_.name, recipe_.description, recipe_.sample)) {}

  [[nodiscard]] const MessageType& get() const noexcept { return type_; }
  /// Throws Error(invalid_argument) if the type is unknown.
  [[nodiscard]] const Type& require_schema() const;

 private:
  TypeRecipe recipe_;
  TypeBook book_;
  MessageType type_;
};

}  // namespace reel::msg

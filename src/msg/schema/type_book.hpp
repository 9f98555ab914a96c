#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "msg/message_type.hpp"

namespace reel::msg {

/// Finds the type to read a stream with. Use from one thread at a time.
class TypeBook {
 public:
  /// `folders` are as for load_types(). Throws Error.
  explicit TypeBook(std::span<const std::filesystem::path> folders = {});

  /// The type `name` as the recording describes it in `schema`, or else as the folders or the built-in types do. Null
  /// if none does. It lives as long as the book.
  [[nodiscard]] const Type* find(std::string_view name, const std::string& schema);
  [[nodiscard]] MessageType type(std::string_view name, const std::string& schema) {
    return {name, find(name, schema)};
  }

 private:
  Schemas known_;
  std::map<std::string, Schemas> recorded_;  ///< By their text.
};

}  // namespace reel::msg

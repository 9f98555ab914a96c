#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "msg/message_type.hpp"
#include "msg/schema/description.hpp"
#include "msg/schema/type_files.hpp"
#include "reel/error.hpp"

namespace reel::msg {

/// Finds the type to read a stream with. Use from one thread at a time.
class TypeBook {
 public:
  /// `folders` are as for load_types(). Throws Error.
  explicit TypeBook(std::span<const std::filesystem::path> folders = {}) : known_(load_types(folders)) {}

  /// The type `name` with the schema that the recording gives in `schema`, or else the folders or the standard types
  /// do. It must not outlive the book.
  [[nodiscard]] MessageType type(std::string_view name, const Description& description) {
    const std::string& schema = description.schema;
    const auto [entry, is_new] = recorded_.try_emplace(schema);
    try {
      if (is_new && !schema.empty()) entry->second.add({.origin = "the recording's schema", .text = schema});
    } catch (const Error&) {
      return {name, known_.find(name)};  // The fingerprints will tell whether it fits.
    }
    const Type* recorded = entry->second.find(name);
    return {name, recorded != nullptr ? recorded : known_.find(name)};
  }

 private:
  Schemas known_;
  std::map<std::string, Schemas> recorded_;  ///< By their text.
};

}  // namespace reel::msg

#include "msg/schema/type_book.hpp"

#include "msg/schema/type_files.hpp"
#include "reel/error.hpp"

namespace reel::msg {

TypeBook::TypeBook(std::span<const std::filesystem::path> folders) : known_(load_types(folders)) {}

MessageType TypeBook::type(std::string_view name, const std::string& schema) {
  const auto [entry, is_new] = recorded_.try_emplace(schema);
  try {
    if (is_new && !schema.empty()) entry->second.add({.origin = "the recording's schema", .text = schema});
  } catch (const Error&) {
    return {name, known_.find(name)};  // The fingerprints will tell whether it fits.
  }
  const Type* recorded = entry->second.find(name);
  return {name, recorded != nullptr ? recorded : known_.find(name)};
}

}  // namespace reel::msg

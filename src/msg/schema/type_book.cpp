#include "msg/schema/type_book.hpp"

#include <map>

#include "msg/schema/type_files.hpp"

namespace reel::msg {

struct TypeBook::State {
  Schemas known;
  std::map<std::string, Schemas> recorded;  ///< By their text.
};

TypeBook::TypeBook(std::span<const std::filesystem::path> folders)
    : state_(std::make_unique<State>(State{.known = load_types(folders)})) {}
TypeBook::TypeBook(TypeBook&&) noexcept = default;
TypeBook& TypeBook::operator=(TypeBook&&) noexcept = default;
TypeBook::~TypeBook() = default;

MessageType TypeBook::type(std::string_view name, const Description& description, ByteView /*sample*/) {
  const std::string& schema = description.schema;
  const auto [entry, is_new] = state_->recorded.try_emplace(schema);
  try {
    if (is_new && !schema.empty()) entry->second.add({.origin = "the recording's schema", .text = schema});
  } catch (const Error&) {
    return {name, state_->known.find(name)};  // The fingerprints will tell whether it fits.
  }
  const Type* recorded = entry->second.find(name);
  return {name, recorded != nullptr ? recorded : state_->known.find(name)};
}

bool TypeBook::can_recognise() const noexcept { return false; }
std::string TypeBook::recognise(ByteView /*payload*/) const { return ""; }
std::string TypeBook::ambiguity(ByteView /*payload*/) const { return ""; }

}  // namespace reel::msg

#pragma once

// Rows, types and numbers on their way to Python. Use all of it with the GIL.
//
// Arrays go as memoryviews, which the package hands to NumPy. Building against NumPy would tie a wheel to its version.

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bridge.hpp"
#include "msg/schema/type_book.hpp"
#include "reel/recording.hpp"

namespace reel::python {

/// The reel.Row, whose message `schema` reads.
[[nodiscard]] py::object to_row(const Row& row, bool is_decoded, const py::object& schema);
/// What reel.Schema keeps, and makes a native type of.
[[nodiscard]] py::tuple to_tuple(const msg::TypeRecipe& recipe);
/// Such as `f8`.
[[nodiscard]] std::string dtype_of(const msg::Field& field);

/// A writable memoryview that owns `items`.
template <class Item>
[[nodiscard]] py::object to_view(std::vector<Item> items) {
  items.reserve(1);  // A view needs an address.
  const auto owner = std::make_shared<const std::vector<Item>>(std::move(items));
  return view_of(owner, std::as_bytes(std::span(*owner)), true);
}

[[nodiscard]] inline std::vector<std::filesystem::path> to_paths(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

}  // namespace reel::python

#pragma once

// Plain values, as the classes of reel/_values.py.

#include <filesystem>

#include <boost/core/demangle.hpp>

#include "bridge.hpp"
#include "record/control/fields.hpp"

namespace reel::python {

/// The class of that name in reel/_values.py.
inline py::object value_class(std::string_view name) { return py::module_::import("reel._values").attr(to_str(name)); }

/// Times become seconds.
template <class T>
py::object to_python(const T& value) {
  using record::Is;
  if constexpr (record::Struct<T>) {
    const py::dict fields;
    record::each_field(value, [&](const char* name, const auto& field) { fields[name] = to_python(field); });
    const std::string name = boost::core::demangle(typeid(T).name());
    return value_class(name.substr(name.rfind(':') + 1))(**fields);
  } else if constexpr (record::Optional<T>) {
    return value ? to_python(*value) : py::none();
  } else if constexpr (record::List<T>) {
    py::list items;
    for (const auto& item : value) items.append(to_python(item));
    return items;
  } else if constexpr (requires { typename T::mapped_type; }) {
    py::dict items;
    for (const auto& [key, item] : value) items[to_str(key)] = to_python(item);
    return items;
  } else if constexpr (Is<T, std::filesystem::path>) {
    if (value.empty()) return py::none();
    const py::object name = py::module_::import("os").attr("fsdecode")(py::bytes(value.native()));
    return py::module_::import("pathlib").attr("Path")(name);
  } else if constexpr (Is<T, os::Duration>) {
    return py::float_(os::to_seconds(value));
  } else if constexpr (Is<T, State>) {
    return to_str(to_string(value));
  } else if constexpr (Is<T, std::string>) {
    return to_str(value);
  } else {
    return py::cast(value);
  }
}

}  // namespace reel::python

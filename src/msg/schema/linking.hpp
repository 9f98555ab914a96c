// What the readers of definitions share.
#pragma once

#include "msg/schema/schema.hpp"
#include "reel/error.hpp"

namespace reel::msg {

/// Whether two declarations agree in the names, types and sizes of their own fields.
[[nodiscard]] bool has_same_fields(const Type& one, const Type& other);

/// For a `field` of `type` whose struct nobody declares. `file` is where `type` comes from, or null.
[[nodiscard]] Error unknown_type_error(const SchemaText* file, const Type& type, const Field& field);

}  // namespace reel::msg

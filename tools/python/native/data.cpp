#include "data.hpp"

#include <type_traits>

#include <fmt/format.h>

#include "msg/values/numbers.hpp"

namespace reel::python {
namespace {

py::list to_list(const auto& texts) {
  py::list list;
  for (const auto& text : texts) list.append(py::bytes(std::string(text)));
  return list;
}

}  // namespace

py::object to_row(const Row& row, bool is_decoded, const py::object& schema) {
  // Kept for good, since finding them would cost as much as the rest. The GIL guards them.
  static constinit py::handle values;
  if (!values) values = py::module_::import("reel._values").release();
  const std::optional<Pose>& at = row.pose;
  const std::optional<Envelope>& around = row.envelope;
  py::object made = values.attr("Row")(
      at ? values.attr("Pose")(at->x, at->y, at->z, at->qx, at->qy, at->qz, at->qw) : py::none(), to_str(row.stream),
      to_str(row.topic), to_str(row.type), to_str(row.codec), row.arrival, row.ts, row.reception_ts,
      to_bytes(row.payload), is_decoded ? py::object(to_bytes(row.message)) : py::none(), to_str(row.set_aside),
      row.is_number, row.repeat, row.damaged,
      around ? values.attr("Envelope")(around->reception_ns, around->publish_ns, around->sequence) : py::none());
  // Past the guard of a frozen class.
  if (PyObject_GenericSetAttr(made.ptr(), py::str("_schema").ptr(), schema.ptr()) != 0) throw py::error_already_set();
  return made;
}

py::tuple to_tuple(const msg::TypeRecipe& recipe) {
  const msg::Description& description = recipe.description;
  return py::make_tuple(py::bytes(recipe.name), to_list(recipe.folders), py::bytes(description.encoding),
                        py::bytes(description.schema), py::bytes(description.schema_language),
                        to_list(description.earlier_schemas), py::bytes(description.type_hash),
                        to_bytes(recipe.sample));
}

std::string dtype_of(const msg::Field& field) {
  if (field.kind == msg::Kind::boolean) return "b1";
  return msg::with_number_type(field.kind, []<class Number>(Number number) {
    return fmt::format("{}{}",
                       std::is_floating_point_v<Number> ? 'f'
                       : std::is_signed_v<Number>       ? 'i'
                                                        : 'u',
                       sizeof number);
  });
}

}  // namespace reel::python

#include <algorithm>
#include <initializer_list>
#include <utility>

#include <fmt/format.h>

#include "msg/cdr/encoding.hpp"
#include "msg/cdr/types/msg_parser.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

Field field_of(std::string name, const std::string& type_name, bool at_most_one = false) {
  Field field{.name = std::move(name), .kind = ros2_kind(type_name), .type_name = type_name};
  if (at_most_one) field.dimensions.push_back({.text = "<=1", .size = 1, .is_sequence = true});
  return field;
}

}  // namespace

void Declarations::add_field(Type& type, Field field) {
  const auto fail = [&](Errc code, std::string_view problem) {
    throw Error(code, fmt::format("{}: {}", file_.place_of(field.offset), problem));
  };
  if (std::ranges::count(type.fields, field.name, &Field::name) != 0) {
    fail(Errc::invalid_argument, fmt::format("there is a field `{}` already; rename one", field.name));
  }
  if (type.fields.size() == fields_max) {
    fail(Errc::limit_exceeded, fmt::format("more than {} fields in a struct; use fewer", fields_max));
  }
  count_one();
  type.fields.push_back(std::move(field));
}

void Declarations::add(Type type) {
  count_one();
  type.encoding = &cdr_encoding();
  if (type.fields.size() == 1 && type.fields[0].name == placeholder_field && ros2_spelling(type.fields[0]) == "uint8") {
    type.fields.clear();
  }
  types_.push_back(std::move(type));
}

void Declarations::add_derived(const Ros2Name& interface) {
  const auto derive = [this](std::string type_name, std::initializer_list<Field> fields) {
    Type type{.name = std::move(type_name)};
    for (const Field& field : fields) {
      type.text += fmt::format("{} {}\n", ros2_spelling(field), field.name);
      add_field(type, field);
    }
    add(std::move(type));
  };
  const auto derive_event = [&derive](const std::string& service) {
    derive(service + "_Event",
           {field_of("info", "service_msgs/msg/ServiceEventInfo"), field_of("request", service + "_Request", true),
            field_of("response", service + "_Response", true)});
  };
  const std::string name = interface.full();
  if (interface.folder != "action") return derive_event(name);
  const Field id = field_of("goal_id", "unique_identifier_msgs/msg/UUID");
  derive(name + "_FeedbackMessage", {id, field_of("feedback", name + "_Feedback")});
  derive(name + "_SendGoal_Request", {id, field_of("goal", name + "_Goal")});
  derive(name + "_SendGoal_Response", {field_of("accepted", "bool"), field_of("stamp", "builtin_interfaces/msg/Time")});
  derive_event(name + "_SendGoal");
  derive(name + "_GetResult_Request", {id});
  derive(name + "_GetResult_Response", {field_of("status", "int8"), field_of("result", name + "_Result")});
  derive_event(name + "_GetResult");
}

void Declarations::count_one() {
  if (++count_ <= declarations_max) return;
  throw Error(Errc::limit_exceeded, fmt::format("{} has more than {} types and fields; use fewer",
                                                os::printable(file_.origin), declarations_max));
}

}  // namespace reel::msg

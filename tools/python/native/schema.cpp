// A message's fields as Python's objects, and the other way round.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include <fmt/format.h>

#include "codec/decoder.hpp"
#include "codec/picture.hpp"
#include "data.hpp"
#include "msg/sensors/cloud.hpp"
#include "msg/sensors/unread_pictures.hpp"
#include "msg/values/struct.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::python {
namespace {

using msg::OwnedType;

/// Makes a SimpleNamespace of each struct, and `make_array(view, dtype, shape)` of each array of numbers.
class Reading {
 public:
  Reading(std::shared_ptr<const msg::Struct> whole, py::function make_array)
      : whole_(std::move(whole)), make_array_(std::move(make_array)) {}

  [[nodiscard]] py::object of_struct(const msg::Struct& owner) const {
    py::object fields = namespace_class_();
    for (const msg::Member& member : owner.members())
      fields.attr("__dict__")[to_str(member.field().name)] = of_member(owner, member);
    return fields;
  }

 private:
  [[nodiscard]] py::object of_member(const msg::Struct& owner, const msg::Member& member) const {
    const msg::Field& field = member.field();
    if (field.dimensions.empty()) return of_element(member, 0);
    if (!field.is_number()) {
      py::list elements;
      for (std::size_t i = 0; i < member.size(); ++i) elements.append(of_element(member, i));
      return elements;
    }
    std::vector<std::int64_t> shape;
    shape.reserve(field.dimensions.size());
    for (const msg::Dimension& dimension : field.dimensions) {
      shape.push_back(dimension.is_fixed() ? dimension.size
                      : dimension.length   ? static_cast<std::int64_t>(owner[dimension.text].number(0))
                                           : static_cast<std::int64_t>(member.size()));
    }
    const py::object view = member.size() > 0 ? view_of(whole_, member.numbers(), true) : to_view(Bytes());
    return make_array_(view, dtype_of(field), shape);
  }

  [[nodiscard]] py::object of_element(const msg::Member& member, std::size_t index) const {
    const msg::Field& field = member.field();
    if (field.type != nullptr) return of_struct(member.structure(index));
    if (field.is_text()) return to_str(member.text(index));
    const msg::AnyNumber number = member.number(index);
    if (field.is_real()) return py::float_(static_cast<double>(number));
    if (field.kind == msg::Kind::boolean) return py::bool_(number != 0);
    return number < 0 ? py::int_(static_cast<std::int64_t>(number)) : py::int_(static_cast<std::uint64_t>(number));
  }

  std::shared_ptr<const msg::Struct> whole_;
  py::function make_array_;
  py::object namespace_class_ = py::module_::import("types").attr("SimpleNamespace");
};

std::string describe(py::handle value) { return fmt::format("cannot take a {}", Py_TYPE(value.ptr())->tp_name); }

bool is_sequence(py::handle value) {
  if (PySequence_Check(value.ptr()) == 0 || py::isinstance<py::str>(value)) return false;
  const bool has_length = PySequence_Size(value.ptr()) >= 0;  // NumPy's array of no dimensions has none.
  PyErr_Clear();
  return has_length;
}

msg::AnyNumber to_number(const msg::Member& member, py::handle value) {
  // An integer may have more digits than a float.
  if (const auto whole = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()))) {
    if (whole >= py::int_(INT64_MIN) && whole <= py::int_(INT64_MAX)) return whole.cast<std::int64_t>();
    if (whole > py::int_(0) && whole <= py::int_(UINT64_MAX)) return whole.cast<std::uint64_t>();
  }
  PyErr_Clear();
  const double real = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() == nullptr) return real;
  PyErr_Clear();
  member.refuse(describe(value) + "; give it a number");
}

void set_member(msg::Member& member, py::handle value, std::size_t depth);

/// From a mapping or an object's attributes by name, or from a sequence in the order of the fields.
void set_struct(msg::Struct& owner, py::handle value, std::size_t depth) {
  if (depth > msg::nesting_max)
    throw Error(Errc::limit_exceeded, "the fields are nested too deeply; check for a cycle");
  const bool is_mapping = py::hasattr(value, "keys");
  if (is_mapping || !is_sequence(value)) {
    for (const auto& [name, item] :
         py::dict(is_mapping ? py::reinterpret_borrow<py::object>(value) : value.attr("__dict__"))) {
      set_member(owner[std::string(py::str(name))], item, depth);
    }
    return;
  }
  const py::list items = py::reinterpret_borrow<py::object>(value);
  if (items.size() != owner.members().size()) {
    throw Error(Errc::invalid_argument, fmt::format("{} has {} fields, not {}; give them all, or name them in a dict",
                                                    owner.type().name, owner.members().size(), items.size()));
  }
  for (std::size_t i = 0; i < items.size(); ++i) set_member(owner.members()[i], items[i], depth);
}

void set_element(msg::Member& member, std::size_t index, py::handle value, std::size_t depth) {
  const msg::Field& field = member.field();
  if (field.is_text()) {
    if (!py::isinstance<py::str>(value)) member.refuse(describe(value) + "; give it a str");
    return member.set_text(index, std::string(py::str(value)));
  }
  const bool has_parts = py::hasattr(value, "keys") || is_sequence(value) || py::hasattr(value, "__dict__");
  if (field.type != nullptr && has_parts) return set_struct(member.structure(index), value, depth + 1);
  if (field.type != nullptr && !msg::is_time(*field.type))
    member.refuse(describe(value) + "; give it a dict of its fields");
  member.set_number(index, to_number(member, value));
}

/// Whether `value` is a buffer of the very numbers that the field holds, which then need no checks.
bool has_same_numbers(const msg::Field& field, py::handle value) {
  if (!field.is_number() || PyObject_CheckBuffer(value.ptr()) == 0) return false;
  const py::memoryview view = py::reinterpret_borrow<py::object>(value);
  const std::string format = py::str(view.attr("format"));
  const std::string dtype = dtype_of(field);
  const std::string_view codes = dtype[0] == 'f' ? "fd" : dtype[0] == 'i' ? "bhilq" : dtype[0] == 'u' ? "BHILQ" : "?";
  return format.size() == 1 && codes.find(format[0]) != std::string_view::npos &&
         view.attr("itemsize").cast<std::size_t>() == msg::element_size(field);
}

/// Rows within rows are one array of numbers.
void flatten(const py::list& items, py::list& flat, std::size_t depth) {
  for (const py::handle item : items) {
    is_sequence(item) && depth < msg::dimensions_max
        ? flatten(py::reinterpret_borrow<py::object>(item), flat, depth + 1)
        : flat.append(item);
  }
}

void set_member(msg::Member& member, py::handle value, std::size_t depth) {
  const msg::Field& field = member.field();
  if (field.dimensions.empty()) return set_element(member, 0, value, depth);
  if (has_same_numbers(field, value)) return member.set_numbers(Payload(value).bytes());
  if (!is_sequence(value)) member.refuse(describe(value) + "; give it a list or an array");
  const py::list items = py::reinterpret_borrow<py::object>(value);
  py::list flat;
  flatten(items, flat, field.type != nullptr ? msg::dimensions_max : 1);
  member.resize(flat.size());
  for (std::size_t i = 0; i < flat.size(); ++i) set_element(member, i, flat[i], depth);
}

/// Calls `use(message, storage)` without the GIL. The message lies in the storage, unless that is empty.
auto with_message(const std::string& stream, const std::string& codec, py::handle payload, const auto& use) {
  Payload given(payload);
  const ByteView stored = given.bytes();
  return without_gil([&] {
    codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
    const ByteView message = decoder.decode(stream, codec, stored);
    return use(message, decoder.take_message());
  });
}

py::object decode(const OwnedType& self, const std::string& stream, const std::string& codec, py::handle payload,
                  const py::function& make_array) {
  const auto whole = with_message(stream, codec, payload, [&](ByteView message, const Bytes& /*storage*/) {
    const msg::Type& type = self.get().require_fit(message);
    return std::make_shared<const msg::Struct>(type, msg::Value::of(type, message));
  });
  return Reading(whole, make_array).of_struct(*whole);
}

py::bytes encode(const OwnedType& self, const py::args& values) {
  msg::Struct whole(self.require_schema());
  for (const py::handle value : values) set_struct(whole, value, 1);
  return to_bytes(without_gil([&] { return whole.encode(); }));
}

/// An image's elements have one channel without a name.
struct Array {
  using Channel = std::tuple<std::string, std::string, std::size_t>;  ///< Its name, dtype and count.

  Bytes storage;
  ByteView data;  ///< In the storage.
  std::vector<Channel> channels;
  std::vector<std::size_t> shape;
};

Array array_of(const msg::Cloud& cloud) {
  Array array{.storage = cloud.packed(), .shape = {cloud.width()}};
  array.data = array.storage;
  if (cloud.height() > 1) array.shape = {cloud.height(), cloud.width()};
  for (const msg::Cloud::Channel& one : cloud.channels()) {
    array.channels.emplace_back(one.name, fmt::format("{}{}", one.kind, one.size), one.count);
  }
  return array;
}

/// `storage` holds the image, or is empty.
Array array_of(const msg::Image& image, Bytes storage) {
  codec::Picture picture(image, codec::Picture::Bayer::keep);
  const msg::Pixels& pixels = picture.pixels();
  Array array{picture.take_storage(),
              pixels.packed_in_place(),
              {{"", fmt::format("{}{}", pixels.kind(), pixels.sample_bytes()), 1}}};
  if (array.storage.empty()) array.storage = std::move(storage);
  if (array.storage.empty() || array.data.empty()) array.data = array.storage = pixels.packed();
  array.shape = {static_cast<std::size_t>(pixels.height()), static_cast<std::size_t>(pixels.width())};
  if (pixels.channels() > 1) array.shape.push_back(pixels.channels());
  return array;
}

py::tuple to_array(const OwnedType& self, const std::string& stream, const std::string& codec, py::handle payload) {
  const msg::MessageType& type = self.get();
  Array array = with_message(stream, codec, payload, [&](ByteView message, Bytes storage) {
    std::string why = msg::why_pictures_are_unread(type);
    if (why.empty()) std::ignore = type.require_fit(message);
    try {
      if (type.is_cloud()) return array_of(msg::Cloud(type.cloud(message)));
      if (const std::optional<msg::Image> image = type.picture(message)) return array_of(*image, std::move(storage));
    } catch (const Error& error) {
      why = fmt::format("{}; its fields have the data as it came", error.what());
    }
    if (why.empty()) why = fmt::format("{} is no image and no point cloud; use its fields", os::printable(type.name()));
    throw Error(Errc::invalid_argument, "the message gives no array, because " + why);
  });
  const py::object view = array.data.empty()
                              ? to_view(Bytes())
                              : view_of(std::make_shared<Bytes>(std::move(array.storage)), array.data, true);
  return py::make_tuple(view, array.channels, array.shape);
}

std::shared_ptr<OwnedType> make(std::string name, const std::vector<std::string>& folders, std::string encoding,
                                std::string schema, std::string language, std::vector<std::string> earlier,
                                std::string hash, std::string_view sample) {
  const ByteView bytes = os::bytes_of(sample);
  msg::TypeRecipe recipe{
      std::move(name),
      {std::move(encoding), std::move(schema), std::move(language), std::move(earlier), std::move(hash)},
      {bytes.begin(), bytes.end()},
      to_paths(folders)};
  return without_gil([&] { return std::make_shared<OwnedType>(std::move(recipe)); });
}

const char* kind_of(const OwnedType& self) {
  const msg::MessageType& type = self.get();
  if (type.schema() == nullptr) return "unknown";
  if (type.has_picture()) return type.is_image() ? "image" : "picture";
  if (type.is_cloud()) return "cloud";
  if (type.is_tf()) return "tf";
  return type.has_pose() ? "pose" : "other";
}

/// The dtype and the channels of an encoding that has the same for each pixel.
py::object pixel_layout(std::string_view encoding) {
  const std::optional<msg::Pixels::Shape> shape = msg::Pixels::shape_of(encoding);
  if (!shape) return py::none();
  return py::make_tuple(fmt::format("{}{}", shape->kind, shape->sample_bytes), shape->channels);
}

}  // namespace

void bind_schema(py::module_& module) {
  module.def("pixel_layout", pixel_layout);
  py::class_<OwnedType, std::shared_ptr<OwnedType>>(module, "Type")
      .def(py::init(&make))
      .def("check", [](const OwnedType& self) { std::ignore = self.require_schema(); })
      .def("kind", kind_of)
      .def("decode", decode)
      .def("array", to_array)
      .def("encode", encode);
  module.def("decode", [](const std::string& stream, const std::string& codec, py::handle payload) {
    return to_bytes(with_message(stream, codec, payload, [](ByteView message, const Bytes& /*storage*/) {
      return Bytes(message.begin(), message.end());
    }));
  });
}

}  // namespace reel::python

#include "bridge.hpp"

#include <cmath>

#include <unistd.h>

#include "reel/recorder.hpp"
#include "reel/rpc_types.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

/// A signal's handler has raised, and the thread's state holds that exception.
struct Interrupted : std::exception {};

struct View {
  std::shared_ptr<const void> owner;
  ByteView bytes;
  bool writable;
};

void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // An exiting interpreter ends its daemon threads here, by unwinding them. Our callers' destructors would then touch
    // Python without the GIL, so the thread waits for the end of the process, as Python 3.14 has it do.
    for (;;) ::pause();
  }
}

/// In a buffer's format, `O` is an object, unless it stands between the colons around a field's name.
bool has_objects(std::string_view format) {
  bool in_name = false;
  for (const char code : format) {
    if (code == ':') in_name = !in_name;
    if (code == 'O' && !in_name) return true;
  }
  return false;
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature.
  try {
    const py::object exception = to_exception(thrown);
    PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
  } catch (const Interrupted&) {
    return;
  }
}

}  // namespace

WithoutGil::~WithoutGil() { take_gil(state_); }

void WithoutGil::look_up(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Errc::cancelled, "the wait was cancelled");
  if (os::coarse_now() < next_look_) return;
  take_gil(state_);
  const bool raised = PyErr_CheckSignals() != 0;
  state_ = PyEval_SaveThread();
  if (raised) throw Interrupted();
  next_look_ = os::coarse_now() + os::tick / 2;
}

void WithoutGil::with_gil(const std::function<void()>& work) {
  take_gil(state_);
  try {
    work();
  } catch (...) {
    state_ = PyEval_SaveThread();
    throw;
  }
  state_ = PyEval_SaveThread();
}

Payload::Payload(py::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_FULL_RO) != 0) throw py::error_already_set();
  if (buffer_.format == nullptr || !has_objects(buffer_.format)) return;
  PyBuffer_Release(&buffer_);
  throw py::type_error(
      "an array of Python objects, or with a field of them, holds only their addresses; give it a dtype of numbers and "
      "fixed-size strings, or pickle it");
}

ByteView Payload::bytes() {
  if (!is_strided()) return extent();
  copy_.resize(size());
  if (PyBuffer_ToContiguous(copy_.data(), &buffer_, buffer_.len, 'C') != 0) throw py::error_already_set();
  return copy_;
}

py::object view_of(std::shared_ptr<const void> owner, ByteView bytes, bool writable) {
  return py::memoryview(py::cast(View{std::move(owner), bytes, writable}));
}

py::bytes to_bytes(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

py::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

os::Duration to_duration(std::optional<double> seconds) {
  constexpr double for_ever = 1e9;
  if (!seconds || *seconds >= for_ever) return os::Duration::max();
  if (std::isnan(*seconds)) throw Error(Errc::invalid_argument, "a time is NaN; give it in seconds");
  return std::chrono::round<os::Duration>(std::chrono::duration<double>(std::max(*seconds, -for_ever)));
}

py::object to_exception(const std::exception_ptr& error) {
  const auto in_python = [](const char* name) { return py::module_::import("reel._errors").attr(name); };
  try {
    std::rethrow_exception(error);
  } catch (const RemoteError& remote) {
    return in_python("RemoteError")(to_str(remote.type()), to_str(remote.message()));
  } catch (const RecorderError& failure) {
    return in_python("RecorderError")(to_string(failure.code()), to_str(failure.what()), to_python(failure.report()));
  } catch (const Error& other) {
    return in_python("make_error")(to_string(other.code()), to_str(other.what()));
  }
}

void bind_bridge(py::module_& module) {
  py::register_local_exception_translator(translate);
  py::class_<View>(module, "View", py::buffer_protocol()).def_buffer([](const View& view) {
    // Python writes through it only if it is marked writable.
    auto* first = const_cast<std::byte*>(view.bytes.data());  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    return py::buffer_info(reinterpret_cast<std::uint8_t*>(first), std::ssize(view.bytes), !view.writable);
  });
  py::class_<std::stop_source>(module, "Stop", py::module_local())
      .def(py::init<>())
      .def("request", [](std::stop_source& stop) { stop.request_stop(); });
}

}  // namespace reel::python

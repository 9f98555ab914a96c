#pragma once

// What every binding needs between Python and C++.
//
// One rule keeps the two from deadlocking, and keeps the interpreter's exit safe: no thread that C++ started ever
// touches Python. Requests, replies, rows and log lines wait in queues, from which Python's own threads take them.

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "os/clock.hpp"
#include "os/file/lock_file.hpp"
#include "reel/bytes.hpp"
#include "reel/error.hpp"

namespace reel::python {

namespace py = pybind11;

/// Lets other Python threads run for as long as it lives. Touch no Python object meanwhile.
class WithoutGil {
 public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// For a long wait to call at least once a tick, holding no lock. Throws what a signal's handler raises, such as
  /// KeyboardInterrupt, and Error(cancelled) once `stop` is requested.
  void look_up(const std::stop_token& stop = {});
  /// Calls `work` with the GIL.
  void with_gil(const std::function<void()>& work);

 private:
  PyThreadState* state_;
  os::Time next_look_ = os::coarse_now() + os::tick / 2;
};

/// `work()`, without the GIL.
template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// The C++ object behind a Python one, until that is closed. Each call takes a share, so that closing is safe while
/// other threads wait. Use it with the GIL. A forked child leaks the object, whose threads and locks are the parent's.
template <class Object>
class Handle {
 public:
  Handle(const char* noun, std::shared_ptr<Object> object) : noun_(noun), object_(std::move(object)) {}
  /// Constructs the object without the GIL.
  static std::unique_ptr<Handle> make(const char* noun, const auto&... arguments) {
    return std::make_unique<Handle>(noun, without_gil([&] { return std::make_shared<Object>(arguments...); }));
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { close(); }

  /// Throws Error once it is closed, and in a forked child.
  [[nodiscard]] std::shared_ptr<Object> share() const {
    if (usable()) return object_;
    if (object_) check_process();
    throw Error(Errc::stopped, std::string("this ") + noun_ + " is closed; make a new one");
  }
  [[nodiscard]] bool usable() const noexcept { return object_ && !fork_.inherited(); }
  void check_process() const { fork_.check(noun_); }
  [[nodiscard]] bool is_inherited() const noexcept { return fork_.inherited(); }

  /// Calls `work(object, released)` without the GIL. If that was the last share, the object goes without it too.
  template <class Work>
  auto use(Work work) const {
    std::shared_ptr<Object> shared = share();
    WithoutGil released;
    const std::shared_ptr<Object> object = std::move(shared);
    return work(*object, released);
  }

  void close() {
    std::shared_ptr<Object> object = std::move(object_);
    if (!object) return;
    if (fork_.inherited()) {
      std::ignore = new std::shared_ptr<Object>(std::move(object));
      return;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): on purpose.
    }
    without_gil([&] { object.reset(); });
  }

 private:
  const char* noun_;
  std::shared_ptr<Object> object_;
  os::ForkGuard fork_;
};

/// The bytes of any object with the buffer protocol. Make, use and destroy it with the GIL.
class Payload {
 public:
  /// Throws TypeError for a buffer that holds Python objects.
  explicit Payload(py::handle object);
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(buffer_.len); }
  /// Whether bytes() has to copy. Refuse what is too large first: a view of one number can stand for terabytes.
  [[nodiscard]] bool is_strided() const noexcept { return PyBuffer_IsContiguous(&buffer_, 'C') == 0; }
  /// In C order. The view needs no GIL, and lasts as long as this.
  [[nodiscard]] ByteView bytes();
  /// Of the right size, but not to be read if is_strided().
  [[nodiscard]] ByteView extent() const noexcept { return {static_cast<const std::byte*>(buffer_.buf), size()}; }

 private:
  Py_buffer buffer_{};
  Bytes copy_;
};

/// A memoryview of `bytes`, which `owner` keeps in place. Whatever Python makes of it holds a share of `owner` for as
/// long as it exists. Counting exports instead would miss NumPy, which may release its export and keep the pointer.
[[nodiscard]] py::object view_of(std::shared_ptr<const void> owner, ByteView bytes, bool writable);

[[nodiscard]] py::bytes to_bytes(ByteView bytes);
/// Names come from other processes and from files, and need not be UTF-8.
[[nodiscard]] py::str to_str(std::string_view text);
/// Nothing and infinity mean for ever. Throws Error for a NaN.
[[nodiscard]] os::Duration to_duration(std::optional<double> seconds);
/// The reel.Error for `error`. Rethrows whatever is no Error.
[[nodiscard]] py::object to_exception(const std::exception_ptr& error);

void bind_bridge(py::module_& module);
void bind_publisher(py::module_& module);
void bind_subscriber(py::module_& module);
void bind_server(py::module_& module);
void bind_client(py::module_& module);
void bind_recorder(py::module_& module);
void bind_recording(py::module_& module);
void bind_schema(py::module_& module);
void bind_streams(py::module_& module);
void bind_player(py::module_& module);

}  // namespace reel::python

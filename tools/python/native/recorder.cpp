#include "reel/recorder.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "bridge.hpp"
#include "config/config_file.hpp"
#include "config/dimos_launch.hpp"
#include "log_lines.hpp"
#include "store/write/writer.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

namespace asio = boost::asio;

struct Run : Recorder {
  explicit Run(const RecorderOptions& options)
      : Recorder(options), bytes_max(std::min<std::size_t>(options.memory_bytes, store::payload_bytes_max)) {}

  std::size_t bytes_max;  ///< No larger message is accepted.
};
using Running = Handle<Run>;

std::unique_ptr<Running> start(RecorderOptions options, const std::shared_ptr<LogLines>& lines) {
  options.on_log = [lines](LogLevel level, std::string_view text) { lines->add(level, text); };
  return Running::make("recorder", options);
}

/// Runs a member that is a coroutine on this thread. An interrupt abandons only the wait.
template <class Begin>
auto await(const Running& self, const std::stop_source& stop, Begin begin) {
  return self.use([&](Recorder& recorder, WithoutGil& released) {
    using Result = decltype(begin(recorder))::value_type;
    std::exception_ptr failure;
    std::conditional_t<std::is_void_v<Result>, std::monostate, Result> result;
    asio::io_context io(1);
    asio::co_spawn(io, begin(recorder), [&](std::exception_ptr thrown, auto... value) {
      failure = std::move(thrown);
      ((result = std::move(value)), ...);
    });
    for (io.run_for(os::tick); !io.stopped(); io.run_for(os::tick)) released.look_up(stop.get_token());
    if (failure) std::rethrow_exception(failure);
    return result;
  });
}

bool is_too_large_to_copy(const Running& self, const Payload& payload) {
  return payload.is_strided() && payload.size() > self.share()->bytes_max;
}

const char* try_append(const Running& self, std::string_view topic, py::handle object) {
  constexpr std::array names{"accepted", "full", "too_large", "stopped", "paused"};  // In the order of Admission.
  Payload payload(object);
  if (is_too_large_to_copy(self, payload)) return "too_large";
  const ByteView bytes = payload.bytes();
  return names.at(static_cast<std::size_t>(
      self.use([&](Recorder& recorder, WithoutGil& /*released*/) { return recorder.try_append(topic, bytes); })));
}

void append(const Running& self, std::string_view topic, py::handle object, const std::stop_source& stop) {
  Payload payload(object);
  if (is_too_large_to_copy(self, payload)) {
    throw Error(Errc::too_large, fmt::format("an array of {} bytes can never fit the recorder's memory budget; raise "
                                             "`memory` or split the array",
                                             payload.size()));
  }
  const ByteView bytes = payload.bytes();
  await(self, stop, [&](Recorder& recorder) { return recorder.append(topic, bytes); });
}

/// Waits for the end of the run, and gives its last status and its RecorderError, if any. None if it was closed before.
/// What it throws is never the run's own, but comes from `stop` or from a signal's handler.
py::object outcome(const Running& self, const std::stop_source& stop) {
  if (!self.usable() && !self.is_inherited()) return py::none();
  const Running ours("recorder", self.share());  // A handler or another thread may close `self` meanwhile.
  py::object failure = py::none();
  try {
    await(ours, stop, [](Recorder& recorder) { return recorder.run(); });
  } catch (const RecorderError&) {
    failure = to_exception(std::current_exception());
  }
  return py::make_tuple(to_python(ours.share()->status()), failure);
}

/// Binds a coroutine without arguments.
template <auto member>
py::object awaited(const Running& self, const std::stop_source& stop) {
  return to_python(await(self, stop, [](Recorder& recorder) { return (recorder.*member)(); }));
}

}  // namespace

void bind_recorder(py::module_& module) {
  py::class_<LogLines, std::shared_ptr<LogLines>>(module, "LogLines")
      .def(py::init<>())
      .def("take", &LogLines::take)
      .def("close", &LogLines::close);

  py::class_<Running>(module, "Recorder")
      .def(py::init([](const std::optional<std::string>& output, const std::optional<std::string>& config,
                       std::string_view json, const std::shared_ptr<LogLines>& lines) {
        config::RecordSettings settings = config ? config::read_config(*config) : config::RecordSettings{};
        config::apply_settings(settings, json);
        if (output) settings.recorder.output = *output;
        return start(settings.options(), lines);
      }))
      .def_static("launch",
                  [](std::string_view json, const std::shared_ptr<LogLines>& lines) {
                    const auto warn = [&](std::string_view text) { lines->add(LogLevel::warning, text); };
                    return start(config::read_launch(json, Transport::lcm, warn).options(), lines);
                  })
      .def("try_append", try_append)
      .def("append", append)
      .def("outcome", outcome)
      .def("sync", awaited<&Recorder::sync>)
      .def("split", awaited<&Recorder::split>)
      .def("snapshot", awaited<&Recorder::snapshot>)
      .def("pause", [](const Running& self) { self.share()->pause(); })
      .def("resume", [](const Running& self) { self.share()->resume(); })
      .def("mark", [](const Running& self, std::string_view text) { self.share()->mark(text); })
      .def("status", [](const Running& self) { return to_python(self.share()->status()); })
      .def("stop",
           [](const Running& self) {
             if (self.usable()) self.share()->stop();
           })
      .def("usable", &Running::usable)
      .def("close", &Running::close);
}

}  // namespace reel::python

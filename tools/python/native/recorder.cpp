#include "reel/recorder.hpp"

#include <array>
#include <atomic>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "bridge.hpp"
#include "config_file.hpp"
#include "dimos_launch.hpp"
#include "queue.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

namespace asio = boost::asio;

/// The recorder's lines, on their way to Python. The recorder never waits for the reader, who may lack the GIL for
/// long.
class LogLines {
 public:
  LogLines() { no_patience_.request_stop(); }

  void add(LogLevel level, std::string_view text) {
    if (!queue_.push({static_cast<int>(level), std::string(text)}, 1, no_patience_.get_token())) ++dropped_;
  }
  void close() { queue_.close(); }

  py::list take() {
    const auto lines = [this] {
      WithoutGil released;
      return queue_.take(released);
    }();
    py::list taken;
    for (const auto& [level, text] : lines) taken.append(py::make_tuple(level, to_str(text)));
    if (const std::size_t dropped = dropped_.exchange(0); dropped > 0) {
      taken.append(py::make_tuple(static_cast<int>(LogLevel::warning),
                                  fmt::format("the log was not being read, so {} lines were dropped", dropped)));
    }
    return taken;
  }

 private:
  Queue<std::pair<int, std::string>> queue_{4096};
  std::stop_source no_patience_;
  std::atomic<std::size_t> dropped_{0};
};

using Running = Handle<Recorder>;

std::unique_ptr<Running> start(RecorderOptions options, const std::shared_ptr<LogLines>& lines) {
  options.on_log = [lines](LogLevel level, std::string_view text) { lines->add(level, text); };
  return std::make_unique<Running>("recorder",
                                   without_gil([&] { return std::make_shared<Recorder>(std::move(options)); }));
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

const char* try_append(const Running& self, std::string_view topic, py::handle object) {
  constexpr std::array names{"accepted", "full", "too_large", "stopped", "paused"};  // In the order of Admission.
  const Payload payload(object);
  return names.at(static_cast<std::size_t>(self.use(
      [&](Recorder& recorder, WithoutGil& /*released*/) { return recorder.try_append(topic, payload.bytes()); })));
}

void append(const Running& self, std::string_view topic, py::handle object, const std::stop_source& stop) {
  const Payload payload(object);
  await(self, stop, [&](Recorder& recorder) { return recorder.append(topic, payload.bytes()); });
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
        cli::RecordSettings settings = config ? cli::read_config(*config) : cli::RecordSettings{};
        cli::apply_settings(settings, json);
        if (output) settings.recorder.output = *output;
        return start(settings.options(), lines);
      }))
      .def_static("launch",
                  [](std::string_view json, const std::shared_ptr<LogLines>& lines) {
                    return start(cli::read_launch(json, Transport::lcm).options(), lines);
                  })
      .def("try_append", try_append)
      .def("append", append)
      .def("run", awaited<&Recorder::run>)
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

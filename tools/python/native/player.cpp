#include <future>
#include <thread>

#include "config/values.hpp"
#include "data.hpp"
#include "log_lines.hpp"
#include "os/wait/thread.hpp"
#include "reel/play.hpp"
#include "replay/pacer.hpp"
#include "transport/table.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

using replay::Stage;

/// A play on a thread of its own.
struct Run {
  Run(const std::string& file, PlayOptions options, bool paused) {
    if (paused) control->pause();
    replay::Pacer::hold_at_end(*control);
    options.control = control;
    options.stop = stop.get_token();
    std::packaged_task<PlayReport()> task([file, options = std::move(options)] { return play(file, options); });
    report = task.get_future();
    thread = os::start_thread("reel-player", std::move(task));
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { stop.request_stop(); }

  [[nodiscard]] bool has_ended(os::Duration patience = {}) const {
    return report.wait_for(patience) == std::future_status::ready;
  }

  std::shared_ptr<PlayControl> control = std::make_shared<PlayControl>();
  std::stop_source stop;
  std::shared_future<PlayReport> report;
  std::jthread thread;
};
using Playing = Handle<Run>;

PlayOptions options_of(const py::kwargs& given) {
  const auto texts = [&](const char* name) { return given[name].cast<std::vector<std::string>>(); };
  const auto limit = [&](const char* name) {
    const os::Duration length = to_duration(given[name].cast<std::optional<double>>());
    return length != os::Duration::max() ? std::optional(length) : std::nullopt;
  };
  std::vector<std::string_view> transports;
  for (const transport::Entry& entry : transport::table()) transports.push_back(entry.name);
  return {.speed = given["speed"].cast<double>(),
          .select = {texts("streams"), texts("exclude"), to_duration(given["start"].cast<double>()), limit("duration")},
          .loop = given["loop"].cast<bool>(),
          .allow = texts("allow"),
          .to = transport::table()[config::parse_word(given["to"].cast<std::string>(), transports)].id,
          .lcm = {.url = given["lcm_url"].cast<std::string>()},
          .zenoh = {.connect = texts("zenoh_connect")},
          .types = to_paths(texts("types")),
          .clock = given["clock"].cast<bool>(),
          .remap = given["remap"].cast<std::map<std::string, std::string>>(),
          .restamp = given["restamp"].cast<bool>(),
          .silence_max = limit("skip_silence")};
}

/// What keeps the play from beginning is raised here, and a subscriber can be made once it returns.
std::unique_ptr<Playing> start(const std::string& file, bool paused, const std::shared_ptr<LogLines>& lines,
                               const py::kwargs& given) {
  PlayOptions options = options_of(given);
  options.on_log = [lines](LogLevel level, std::string_view text) { lines->add(level, text); };
  std::unique_ptr<Playing> playing = Playing::make("player", file, options, paused);
  playing->use([](const Run& run, WithoutGil& released) {
    while (replay::Pacer::stage_of(*run.control) == Stage::before && !run.has_ended(std::chrono::milliseconds(1)))
      released.look_up();
    if (replay::Pacer::stage_of(*run.control) == Stage::before) std::ignore = run.report.get();
  });
  return playing;
}

py::object step(const Playing& self, const std::string& stream, const std::stop_source& stop) {
  const std::optional<Sent> sent = self.use([&](const Run& run, WithoutGil& released) -> std::optional<Sent> {
    auto answer = run.control->step_to(stream);
    const auto is_ready = [&](os::Duration patience) { return answer.wait_for(patience) == std::future_status::ready; };
    while (!run.has_ended() && !is_ready(os::tick / 2)) released.look_up(stop.get_token());
    if (std::optional<Sent> message = is_ready({}) ? answer.get() : std::nullopt) return message;
    // A play that fails gives up its steps first, and a while may pass before it has its result.
    if (replay::Pacer::stage_of(*run.control) == Stage::after) std::ignore = run.report.get();
    return std::nullopt;
  });
  if (!sent) return py::none();
  return py::make_tuple(to_tuple({sent->type, {.schema = sent->definition}}), to_str(sent->stream), to_str(sent->topic),
                        to_str(sent->type), sent->ts, to_bytes(sent->message));
}

py::object wait(const Playing& self, std::optional<double> timeout, const std::stop_source& stop) {
  const os::Duration patience = to_duration(timeout);
  const std::optional<PlayReport> report = self.use([&](const Run& run, WithoutGil& released) {
    const os::Time start = os::Clock::now();
    while (!run.has_ended(std::min<os::Duration>(patience, os::tick / 2)) && os::Clock::now() - start < patience) {
      released.look_up(stop.get_token());
    }
    return run.has_ended() ? std::optional(run.report.get()) : std::nullopt;
  });
  if (!report) return py::none();
  const py::dict skipped;
  for (const SkippedTopic& topic : report->skipped) skipped[to_str(topic.topic)] = topic.messages;
  return value_class("PlayReport")(report->published, report->bytes, to_python(report->duration), report->stopped,
                                   skipped, to_python(report->held_back));
}

}  // namespace

void bind_player(py::module_& module) {
  py::class_<Playing>(module, "Player")
      .def(py::init(&start))
      .def("step", step)
      .def("wait", wait)
      .def("pause", [](const Playing& self) { self.share()->control->pause(); })
      .def("resume", [](const Playing& self) { self.share()->control->resume(); })
      .def("skip_silence", [](const Playing& self) { self.share()->control->skip_silence(); })
      .def("seek",
           [](const Playing& self, double place) {
             const std::shared_ptr<Run> run = self.share();
             if (replay::Pacer::stage_of(*run->control) == Stage::after)
               throw Error(Errc::stopped, "the play has ended; pause it before its end, or make a new Player");
             run->control->seek(to_duration(place));
           })
      .def("set_speed", [](const Playing& self, double speed) { self.share()->control->set_speed(speed); })
      .def("speed", [](const Playing& self) { return self.share()->control->speed(); })
      .def("paused", [](const Playing& self) { return self.share()->control->paused(); })
      .def("position", [](const Playing& self) { return os::to_seconds(self.share()->control->position()); })
      .def("silence", [](const Playing& self) { return os::to_seconds(self.share()->control->silence()); })
      .def("close", [](Playing& self) {
        if (self.usable()) self.share()->stop.request_stop();
        self.close();
      });
}

}  // namespace reel::python

#include "reel/recording.hpp"

#include <atomic>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include "bridge.hpp"
#include "data.hpp"
#include "input/input.hpp"
#include "os/wait/thread.hpp"
#include "queue.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

/// A row with what its views referred to.
struct KeptRow {
  explicit KeptRow(const Row& from)
      : row(from),
        stream(from.stream),
        topic(from.topic),
        type(from.type),
        codec(from.codec),
        set_aside(from.set_aside),
        payload(from.payload.begin(), from.payload.end()),
        message(from.message.begin(), from.message.end()) {}

  /// With views of this.
  [[nodiscard]] Row view() const {
    Row copy = row;
    std::tie(copy.stream, copy.topic, copy.type, copy.codec, copy.set_aside) =
        std::tie(stream, topic, type, codec, set_aside);
    std::tie(copy.payload, copy.message) = std::tie(payload, message);
    return copy;
  }

  Row row;  ///< Only its numbers and flags are valid.
  std::string stream, topic, type, codec, set_aside;
  Bytes payload, message;
};

struct QueuedRow {
  KeptRow kept;
  std::size_t place = 0;
  std::shared_ptr<const msg::TypeRecipe> recipe;
};

/// Whether a bag or a log is damaged, and the notices on what was skipped.
using Findings = std::pair<bool, std::vector<std::string>>;

/// Turns read(), which calls back, into something to iterate: a thread reads a little ahead.
class Feed {
 public:
  Feed(const std::filesystem::path& file, const std::vector<std::string>& types, ReadOptions options)
      : file_(file), types_(to_paths(types)), options_(std::move(options)) {
    const Recording opens(file);
    options_.stop = stop_.get_token();
    thread_ = os::start_thread("reel-reader", [this] { read(); });
  }
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() { stop(); }

  void stop() { stop_.request_stop(); }

  /// Waits for a row. False at the end. An error comes after the rows before it.
  bool wait(WithoutGil& released, const std::stop_token& stop) {
    if (queue_.wait(released, stop)) return true;
    if (failure_) std::rethrow_exception(failure_);
    return false;
  }

  /// Only the first call after the reading has ended gives any.
  Findings take_findings() { return has_findings_.exchange(false) ? std::move(findings_) : Findings(); }

  /// The next row, if one has been read, and else None. `schemas` keeps what `make_schema` has made of each recipe.
  py::object take(const py::dict& schemas, const py::function& make_schema) {
    return queue_.take([&](const QueuedRow& row) {
      const py::int_ place(row.place);
      if (!schemas.contains(place)) schemas[place] = make_schema(to_tuple(*row.recipe));
      return to_row(row.kept.view(), options_.decode, schemas[place]);
    });
  }

 private:
  static constexpr std::size_t ahead_bytes = std::size_t{4} << 20;
  static constexpr std::size_t row_weight = ahead_bytes / 1024;

  void read() {
    try {
      const auto input = input::open(file_, {.types = types_, .stop = options_.stop});
      std::map<std::size_t, std::shared_ptr<const msg::TypeRecipe>> recipes;
      input->visit_rows(
          [&](const Row& row, std::size_t place) {
            auto& recipe = recipes[place];
            if (!recipe) recipe = std::make_shared<const msg::TypeRecipe>(input->recipe_of(place));
            return queue_.push({KeptRow(row), place, recipe}, row_weight + row.payload.size() + row.message.size(),
                               options_.stop);
          },
          options_);
      findings_ = {input->is_damaged(), input->notices()};
      has_findings_ = true;
    } catch (...) {
      failure_ = std::current_exception();
    }
    queue_.close();
  }

  std::filesystem::path file_;
  std::vector<std::filesystem::path> types_;
  ReadOptions options_;
  std::stop_source stop_;
  Queue<QueuedRow> queue_{ahead_bytes};
  std::exception_ptr failure_;  ///< Set before the queue closes.
  Findings findings_;
  std::atomic<bool> has_findings_ = false;
  std::jthread thread_;
};
using Reading = Handle<Feed>;

bool wait(const Reading& self, const std::stop_source& stop) {
  return self.use([&](Feed& feed, WithoutGil& released) { return feed.wait(released, stop.get_token()); });
}

py::tuple take_findings(const Reading& self) {
  const auto [is_damaged, notices] = self.usable() ? self.share()->take_findings() : Findings();
  return py::make_tuple(is_damaged, to_python(notices));
}

py::object verify(const std::string& file, const std::stop_source& stop) {
  const Verification result = [&] {
    WithoutGil released;
    return Recording(file).verify([&](double /*done*/) { released.look_up(stop.get_token()); });
  }();
  return value_class("Verification")(to_python(result.report), result.rows_checked, to_python(result.problems));
}

std::unique_ptr<Reading> read(const std::string& file, const std::vector<std::string>& types,
                              std::vector<std::string> streams, std::vector<std::string> exclude, double start,
                              std::optional<double> duration, double ts_min, double ts_max, bool by_time, bool decode,
                              bool set_aside, bool follow) {
  ReadOptions options{.select = {std::move(streams), std::move(exclude), to_duration(start)},
                      .ts_min = ts_min,
                      .ts_max = ts_max,
                      .order = by_time ? Order::time : Order::arrival,
                      .decode = decode,
                      .set_aside = set_aside,
                      .follow = follow};
  if (to_duration(duration) != os::Duration::max()) options.select.duration = to_duration(duration);
  return Reading::make("reader", file, types, options);
}

}  // namespace

// A Recording holds nothing open, so each call makes its own, and threads need not take turns.
void bind_recording(py::module_& module) {
  module.def("check_recording", [](const std::string& file) { without_gil([&] { const Recording opens(file); }); });
  module.def("report",
             [](const std::string& file) { return to_python(without_gil([&] { return Recording(file).report(); })); });
  module.def("schema", [](const std::string& file, std::string_view stream) {
    return to_str(without_gil([&] { return Recording(file).schema(stream); }));
  });
  module.def("verify", verify);

  py::class_<Reading>(module, "Reader")
      .def(py::init(&read))
      .def("wait", wait)
      .def("take_findings", take_findings)
      .def("take", [](const Reading& self, const py::dict& schemas,
                      const py::function& make_schema) { return self.share()->take(schemas, make_schema); })
      .def("close", [](Reading& self) {
        if (self.usable()) self.share()->stop();
        self.close();
      });
}

}  // namespace reel::python

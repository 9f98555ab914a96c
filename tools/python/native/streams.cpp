// The streams of a recording as sequences: their indexes, single rows, and many rows as columns.

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <tuple>

#include <fmt/format.h>

#include "data.hpp"
#include "export/poses/tf_poses.hpp"
#include "input/index/shelf.hpp"
#include "input/times/window_finder.hpp"
#include "msg/tf/geometry.hpp"
#include "msg/tf/tf_tree.hpp"
#include "msg/values/columns.hpp"
#include "os/error.hpp"
#include "store/read/selection_filter.hpp"
#include "values.hpp"

namespace reel::python {
namespace {

using input::Entry;
using input::no_pose;
using input::Shelf;

template <class Item>
std::vector<Item> items_of(ByteView bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::ranges::copy(bytes.first(items.size() * sizeof(Item)), std::as_writable_bytes(std::span(items)).begin());
  return items;
}

/// glibc gives the buffers of a frame back to the kernel after each row, and faulting them in again takes five times
/// as long as reading it. That ends once it has seen a larger block freed, as it would with any large array.
void keep_frames_in_the_heap() {
  constexpr std::size_t block_bytes = std::size_t{30} << 20;
  void* volatile block = ::operator new(block_bytes, std::nothrow);
  ::operator delete(block);
}

/// What NumPy needs to lay a type over Entry.
py::dict entry_layout() {
  return py::dict(
      py::arg("names") = py::make_tuple("ts", "reception_ts", "arrival", "elapsed_ns", "flags"),
      py::arg("formats") = py::make_tuple("f8", "f8", "i8", "i8", "u4"),
      py::arg("offsets") = py::make_tuple(offsetof(Entry, ts), offsetof(Entry, reception_ts), offsetof(Entry, arrival),
                                          offsetof(Entry, elapsed_ns), offsetof(Entry, flags)),
      py::arg("itemsize") = sizeof(Entry));
}

py::dict make_index(const std::string& file, const std::vector<std::string>& types, std::optional<std::string> stream,
                    bool timeline) {
  std::unique_ptr<input::Input> input;
  input::Index index;
  std::vector<std::string> notices;
  keep_frames_in_the_heap();
  {
    WithoutGil released;
    input = input::open(file, {.types = to_paths(types)});
    index = input::make_index(*input, {std::move(stream), timeline, [&](double /*done*/) { released.look_up(); }});
    for (const input::StreamIndex& one : index.streams) {
      if (one.is_indexed) std::ignore = input->recipe_of(one.places.back());
    }
    notices = input->notices();
    if (const auto notice = index.ledger ? input->shortfall_notice(*index.ledger) : std::nullopt)
      notices.push_back(*notice);
  }
  py::list streams;
  for (input::StreamIndex& one : index.streams) {
    const StreamReport& about = input->streams()[one.places.back()].about;
    const py::object rows =
        one.is_indexed
            ? py::object(py::make_tuple(to_tuple(input->recipe_of(one.places.back())), to_view(std::move(one.entries)),
                                        to_view(std::move(one.poses)), to_view(std::move(one.gaps))))
            : py::none();
    streams.append(py::make_tuple(to_str(about.name), to_str(about.topic), to_str(about.type), one.places, rows));
  }
  py::list files;
  for (const std::filesystem::path& path : input->files()) files.append(py::bytes(path.native()));
  const Report ledger = index.ledger.value_or(Report{.state = State::closed});
  return py::dict(py::arg("streams") = streams, py::arg("files") = files, py::arg("notices") = to_python(notices),
                  py::arg("is_log") = index.is_log, py::arg("is_damaged") = input->is_damaged(),
                  py::arg("is_live") = ledger.state == State::recording,
                  py::arg("lacks") = to_str(input::describe_shortfall(ledger).value_or("")));
}

py::object load_row(const Shelf& self, py::handle entry, const py::object& schema) {
  const std::vector<Entry> entries = items_of<Entry>(Payload(entry).bytes());
  py::object made;
  {
    WithoutGil released;
    // Straight from the file's buffer, which spares a camera's frame a copy.
    self.load(entries, true, [&](const Row& row) { released.with_gil([&] { made = to_row(row, false, schema); }); });
  }
  return made;
}

/// Calls `visit` with each decoded message, without the GIL.
void each_message(const Shelf& self, py::handle entries, const std::function<void(ByteView)>& visit) {
  constexpr std::size_t batch_bytes = 1024 * sizeof(Entry);
  Payload given(entries);
  const ByteView all = given.bytes();
  WithoutGil released;
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  std::size_t number = 0;
  const auto decode = [&](const Row& row) {
    if (number % 64 == 0 || row.payload.size() > 4096) released.look_up();
    try {
      if (row.damaged) throw Error(Errc::damaged, "it does not match its checksum; `reel verify` lists all the damage");
      visit(decoder.decode(self.stream.name, row.codec, row.payload));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}[{}]: {}", os::printable(self.stream.name), number, error.what()));
    }
    ++number;
  };
  for (std::size_t at = 0; at < all.size(); at += batch_bytes) {
    self.load(items_of<Entry>(all.subspan(at, std::min(batch_bytes, all.size() - at))), false, decode);
  }
}

/// The fields that were wanted, each as _native.pyi describes a Column.
py::list to_columns(msg::Column& owner) {
  py::list columns;
  for (msg::Column& column : owner.children) {
    if (!column.is_wanted) continue;
    const msg::Field& field = *column.field;
    py::list parts = to_columns(column);
    std::string_view last;
    for (std::size_t i = 1; i < column.text_ends.size(); ++i) {
      const std::string_view text =
          os::text_of(column.data).substr(column.text_ends[i - 1], column.text_ends[i] - column.text_ends[i - 1]);
      // Most are a frame's name, over and over.
      parts.append(std::exchange(last, text) == text && i > 1 ? py::object(parts[i - 2]) : to_str(text));
    }
    const py::object size = field.dimensions.empty() ? py::none()
                            : field.is_fixed()       ? py::object(py::int_(field.fixed_elements()))
                                                     : to_view(std::move(column.array_ends));
    columns.append(py::make_tuple(to_str(field.name), size,
                                  field.is_number() ? dtype_of(field)
                                  : field.is_text() ? "text"
                                                    : "struct",
                                  field.is_number() ? to_view(std::move(column.data)) : py::object(parts)));
  }
  return columns;
}

py::list load_columns(const Shelf& self, py::handle entries, const msg::OwnedType& type,
                      std::vector<std::string> paths) {
  msg::Columns columns(type.get(), std::move(paths), Payload(entries).size() / sizeof(Entry));
  each_message(self, entries, [&](ByteView message) { columns.add(message); });
  msg::Column whole = columns.take();
  return to_columns(whole);
}

py::object load_own_poses(const Shelf& self, py::handle entries, const msg::OwnedType& type) {
  std::vector<Pose> poses;
  each_message(self, entries, [&](ByteView message) { poses.push_back(type.get().pose(message).value_or(no_pose)); });
  return to_view(std::move(poses));
}

py::object tf_poses(const std::string& file, const std::vector<std::string>& types,
                    const std::vector<std::size_t>& places, std::string tf, std::string frame, std::string world,
                    double tolerance) {
  std::vector<Pose> poses;
  {
    WithoutGil released;
    const exports::TfQuery query{std::move(tf), std::move(frame), std::move(world), to_duration(tolerance),
                                 [&](double /*done*/) { released.look_up(); }};
    for (const std::optional<Pose>& pose :
         exports::poses_from_tf(*input::open(file, {.types = to_paths(types)}), places, query)) {
      poses.push_back(pose.value_or(no_pose));
    }
  }
  return to_view(std::move(poses));
}

py::object interpolate(py::handle from, py::handle to, py::handle shares) {
  std::vector<Pose> poses = items_of<Pose>(Payload(from).bytes());
  const std::vector<Pose> ends = items_of<Pose>(Payload(to).bytes());
  const std::vector<double> parts = items_of<double>(Payload(shares).bytes());
  without_gil([&] {
    for (std::size_t i = 0; i < poses.size(); ++i) poses[i] = msg::interpolate(poses[i], ends.at(i), parts.at(i));
  });
  return to_view(std::move(poses));
}

/// `find(finder)` works on a copy, so that threads need not take turns. What that has read is kept for the next call.
auto with_finder(input::WindowFinder& self, const auto& find) {
  input::WindowFinder copy = self;
  auto result = [&] {
    WithoutGil released;
    copy.progress = [&](double /*done*/) { released.look_up(); };
    return find(copy);
  }();
  copy.progress = nullptr;
  self = std::move(copy);
  return result;
}

std::pair<double, std::optional<double>> find_window(input::WindowFinder& self,
                                                     const std::array<std::string, 6>& words) {
  const Window window{words[0], words[1], words[2], words[3], words[4], words[5]};
  const Selection found = with_finder(self, [&](input::WindowFinder& finder) { return finder.find(window); });
  return {os::to_seconds(found.start), found.duration ? std::optional(os::to_seconds(*found.duration)) : std::nullopt};
}

}  // namespace

void bind_streams(py::module_& module) {
  module.attr("ENTRY") = entry_layout();
  module.attr("REPEAT") = static_cast<int>(Entry::repeat);
  module.attr("TF_REACH") = msg::TfTree::gap_tolerances_max;
  module.def("index", make_index);
  module.def("tf_poses", tf_poses);
  module.def("interpolate", interpolate);
  module.def("length", [](std::string_view name, std::string_view text) {
    return os::to_seconds(input::parse_length(name, text));
  });
  module.def("names_stream", [](std::string_view text, std::string_view name, std::string_view topic,
                                std::string_view type) { return store::names_stream(text, {name, topic, type}); });
  module.def("close_files", [](std::uint64_t owner) { without_gil([&] { input::close_files_of(owner); }); });

  py::class_<Shelf>(module, "Shelf")
      .def(py::init([](std::uint64_t owner, const std::vector<std::string>& files, std::string name, std::string topic,
                       std::string type) {
        return Shelf{owner, to_paths(files), {std::move(name), std::move(topic), std::move(type)}};
      }))
      .def("row", load_row)
      .def("columns", load_columns)
      .def("own_poses", load_own_poses);

  py::class_<input::WindowFinder>(module, "WindowFinder")
      .def(py::init<std::string>())
      .def("window", find_window)
      .def("moment", [](input::WindowFinder& self, const std::string& text) {
        return os::to_seconds(with_finder(self, [&](input::WindowFinder& finder) { return finder.find_moment(text); }));
      });
}

}  // namespace reel::python

#include "reel/recording.hpp"

#include <algorithm>

#include "input/recording_input.hpp"
#include "input/times/window_finder.hpp"
#include "os/causes.hpp"
#include "store/files/part_names.hpp"
#include "store/format/totals.hpp"

namespace reel {

// No connection stays open between calls: even an idle one would keep a recorder from leaving a single file.
struct Recording::Impl {
  /// Calls `work`, which reads messages, with the input.
  void read(const std::stop_token& stop, const std::function<void(input::Input&)>& work) {
    const auto input = input::open(path, {.stop = stop});
    work(*input);
    if (input->is_damaged()) met_damage = true;
  }

  std::filesystem::path path;
  bool met_damage = false;  ///< It may lie among the messages of a bag whose index is sound.
};

Recording::Recording(const std::filesystem::path& file) : impl_(std::make_unique<Impl>()) {
  if (!input::is_recording(file)) {
    input::require_known_format(file);
    impl_->path = std::filesystem::absolute(file);
    return;
  }
  const std::vector<std::filesystem::path> parts = store::list_parts(file);
  impl_->path = store::stands_for_parts(file) ? std::filesystem::absolute(file) : parts.front();
  const store::FileView is_readable(parts.front());
}

Recording::Recording(Recording&& other) noexcept = default;
Recording& Recording::operator=(Recording&& other) noexcept = default;
Recording::~Recording() = default;

Report Recording::report() const {
  Report report = input::open(impl_->path)->report();
  if (impl_->met_damage) store::add_cause(report, nullptr, cause::input_damaged, {.uncounted = 1});
  return report;
}

std::string Recording::schema(std::string_view stream) const {
  const auto input = input::open(impl_->path);
  const store::SelectionFilter filter({.streams = {std::string(stream)}});
  input->require_matches(filter);
  const auto& streams = input->streams();
  const auto named = std::ranges::find_if(streams, [&](const auto& one) { return one.about.name == stream; });
  if (named != streams.end()) return named->description.schema;
  return std::ranges::find_if(streams, [&](const auto& one) { return filter.takes(one.label()); })->description.schema;
}

Selection Recording::select(const Window& window) const { return input::WindowFinder(impl_->path).find(window); }

void Recording::read(const std::function<bool(const Row&)>& visit, const ReadOptions& options) const {
  impl_->read(options.stop, [&](input::Input& input) {
    input.visit_rows([&](const Row& row, std::size_t /*place*/) { return visit(row); }, options);
  });
}

Verification Recording::verify(const std::function<void(double)>& progress) const {
  Verification result;
  impl_->read({}, [&](input::Input& input) { result = input.verify(progress); });
  return result;
}

}  // namespace reel

#include "reel/recording.hpp"

#include <algorithm>

#include "input/recording_input.hpp"
#include "store/files/part_names.hpp"

namespace reel {

// No connection stays open between calls: even an idle one would keep a recorder from leaving a single file.
struct Recording::Impl {
  std::filesystem::path path;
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

Report Recording::report() const { return *input::open(impl_->path)->report(); }

std::string Recording::schema(std::string_view stream) const {
  const auto input = input::open(impl_->path);
  const store::SelectionFilter filter({.streams = {std::string(stream)}});
  input->require_matches(filter);
  const auto& streams = input->streams();
  const auto named = std::ranges::find_if(streams, [&](const auto& one) { return one.about.name == stream; });
  if (named != streams.end()) return named->description.schema;
  return std::ranges::find_if(streams, [&](const auto& one) { return filter.takes(one.label()); })->description.schema;
}

void Recording::read(const std::function<bool(const Row&)>& visit, const ReadOptions& options) const {
  input::open(impl_->path, {.stop = options.stop})
      ->visit_rows([&](const Row& row, std::size_t /*place*/) { return visit(row); }, options);
}

Verification Recording::verify(const std::function<void(double)>& progress) const {
  return input::open(impl_->path)->verify(progress);
}

}  // namespace reel

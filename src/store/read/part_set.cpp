#include "store/read/part_set.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "store/files/part_names.hpp"
#include "store/format/provenance/descriptions.hpp"
#include "store/read/joined_report.hpp"

namespace reel::store {

PartSet::PartSet(const std::filesystem::path& path)
    : path_(path),
      name_(os::printable(path.native())),
      parts_(list_parts(path)),
      followed_(stands_for_parts(path) ? path : parts_.front()) {
  for (const std::filesystem::path& part : parts_) {
    const FileView view(part);
    view.undisturbed([&] {
      for (const StoredStream& stream : view.streams()) {
        const std::size_t before = streams_.size();
        PartSetStream& whole = streams_[place_of(view, stream)];
        if (streams_.size() == before) add_description(whole.description, view.description(stream));
        if (whole.about.type_version.empty()) whole.about.type_version = stream.totals.type_version;
        whole.rows += static_cast<std::uint64_t>(view.database().last_id(stream.totals.name));
      }
    });
  }
}

void PartSet::find_new_parts() { add_new_parts(followed_, parts_); }

std::size_t PartSet::place_of(const FileView& part, const StoredStream& stream) {
  const auto is_same = [&](const PartSetStream& known) { return is_same_stream(known.about, stream.totals); };
  if (const auto known = std::ranges::find_if(streams_, is_same); known != streams_.end()) {
    return known - streams_.begin();
  }
  const std::string& name = stream.totals.name;
  const std::string embeddings = name + "_vec";
  sqlite::Statement config(part.database(), "SELECT config FROM _streams WHERE name = ?");
  streams_.push_back(
      {.about = stream.totals,
       .python_class = stream.python_class,
       .description = part.description(stream),
       .config = config.with(name).next() ? std::string(config.text(0)) : "",
       .has_embeddings =
           !stream.python_class.empty() &&
           sqlite::Statement(part.database(), "SELECT 1 FROM sqlite_master WHERE name = ?").with(embeddings).next()});
  return streams_.size() - 1;
}

std::vector<StreamLabel> labels_of(const std::deque<PartSetStream>& streams) {
  std::vector<StreamLabel> labels(streams.size());
  std::ranges::transform(streams, labels.begin(), &PartSetStream::label);
  return labels;
}

}  // namespace reel::store

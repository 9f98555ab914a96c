#include "store/read/part_set.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "store/files/part_names.hpp"
#include "store/read/parts.hpp"

namespace reel::store {

Archive::Archive(const std::filesystem::path& path)
    : path_(path), name_(os::printable(path.native())), parts_(list_parts(path)) {
  for (const std::filesystem::path& part : parts_) {
    const Snapshot snapshot(part);
    snapshot.undisturbed([&] {
      for (const StoredStream& stream : snapshot.streams()) {
        const std::size_t place = place_of(snapshot, stream);
        streams_[place].rows += static_cast<std::uint64_t>(snapshot.database().last_id(stream.totals.name));
      }
    });
  }
}

void Archive::find_new_parts() { add_new_parts(path_, parts_); }

std::size_t Archive::place_of(const Snapshot& part, const StoredStream& stream) {
  const auto is_same = [&](const ArchiveStream& known) { return is_same_stream(known.about, stream.totals); };
  if (const auto known = std::ranges::find_if(streams_, is_same); known != streams_.end()) {
    return known - streams_.begin();
  }
  const std::string& name = stream.totals.name;
  const std::string embeddings = name + "_vec";
  Statement config(part.database(), "SELECT config FROM _streams WHERE name = ?");
  streams_.push_back(
      {.about = stream.totals,
       .python_class = stream.python_class,
       .schema = part.schema(stream),
       .config = config.with(name).next() ? std::string(config.text(0)) : "",
       .has_embeddings =
           !stream.python_class.empty() &&
           Statement(part.database(), "SELECT 1 FROM sqlite_master WHERE name = ?").with(embeddings).next()});
  return streams_.size() - 1;
}

std::vector<StreamLabel> Archive::labels() const {
  std::vector<StreamLabel> all;
  all.reserve(streams_.size());
  for (const ArchiveStream& stream : streams_) all.push_back(stream.label());
  return all;
}

void Archive::require_matches(const Chooser& chooser) const { chooser.require_matches(labels(), name_); }

}  // namespace reel::store

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "msg/schema/description.hpp"
#include "store/read/file_view.hpp"
#include "store/read/selection_filter.hpp"

namespace reel::store {

/// A stream over all the parts that have it.
struct PartSetStream {
  StreamReport about;  ///< Only the description: the totals are those of one part.
  std::string python_class;
  msg::Description description;
  std::string config;  ///< Its row in `_streams`; empty if dimos does not list it.
  bool has_embeddings = false;
  std::uint64_t rows = 0;  ///< About so many, when the recording was opened.

  [[nodiscard]] StreamLabel label() const { return {about.name, about.topic, about.type}; }
};

[[nodiscard]] std::vector<StreamLabel> labels_of(const std::deque<PartSetStream>& streams);

/// The files and the streams of a recording, which is one file or a folder of parts. It keeps none open.
/// Failures throw Error.
class PartSet {
 public:
  explicit PartSet(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Fit for a message.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& parts() const { return parts_; }
  /// Takes in the parts that have appeared after the last.
  void find_new_parts();

  /// It grows, without moving any, when a recording that is being written shows a new one.
  [[nodiscard]] const std::deque<PartSetStream>& streams() const { return streams_; }
  /// The place among streams() of a stream of one of the parts.
  [[nodiscard]] std::size_t place_of(const FileView& part, const StoredStream& stream);

 private:
  std::filesystem::path path_;
  std::string name_;
  std::vector<std::filesystem::path> parts_;
  /// Where new parts are looked for. A link such as `latest` may come to lead to another run.
  std::filesystem::path followed_;
  std::deque<PartSetStream> streams_;
};

}  // namespace reel::store

#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "msg/schema/description.hpp"

namespace reel::store {

/// A stream as the file describes it. The writer creates its tables the first time a batch mentions it.
struct Stream {
  std::string name;   ///< From StreamNames.
  std::string topic;  ///< Empty for a stream that only dimos has written.
  std::string type;
  std::string codec;
  std::string python_class;  ///< Empty if dimos could not decode it, which keeps it out of `_streams`.
  msg::Description description;
  std::optional<double> expected_rate_hz;
};

/// The longest name that a user may choose.
inline constexpr std::size_t chosen_name_bytes_max = 255;

/// The name that `topic` gets unless another stream is in its way: an identifier that dimos and SQLite accept.
[[nodiscard]] std::string plain_stream_name(std::string_view topic);

/// The tables that a stream of this name has or may get, in lower case, as SQLite compares them.
[[nodiscard]] std::vector<std::string> tables_of(const std::string& name);

/// Names the streams of one recording so that their tables never collide. Use from one thread at a time.
class StreamNames {
 public:
  /// For a new file.
  StreamNames() = default;
  /// For a file with `streams` that a run may write again, and `others`: any further streams, tables and indexes.
  /// If `replacing`, what a stream held so far does not limit what it can take.
  StreamNames(std::vector<Stream> streams, const std::vector<std::string>& others, bool replacing);

  /// Keeps `name` for the topic that will ask for it. Call it before any assign(); a second call changes nothing.
  /// Throws Error(invalid_argument) if it is no valid name, or collides with another that is reserved or in the file.
  /// A default-constructed object finds all but the last, before any file is touched.
  void reserve(std::string_view name);

  /// The name of a stream. Asking again gives the same answer. It is the first of these:
  /// - `wanted`, which was reserved, unless this run has given it out, or the file's stream holds another type;
  /// - without `wanted`, the name of the same stream in the file: one with this topic and type or, if dimos wrote it,
  ///   with the topic's plain name and a class for this type;
  /// - without `wanted`, the plain name if it is free;
  /// - `wanted` or the plain name, with a hash of `topic` and `type`.
  /// A stream in the file whose type has another `version`, as in StreamReport, counts as one of another type. A run
  /// that has several versions of one channel gives each another `variant`.
  [[nodiscard]] std::string assign(std::string_view topic, std::string_view type, std::string_view wanted = {},
                                   std::string_view version = {}, std::size_t variant = 0);

 private:
  [[nodiscard]] std::string choose(std::string_view topic, std::string_view type, const std::string& wanted,
                                   std::string_view version) const;
  [[nodiscard]] const Stream* in_file(std::string_view name) const;
  [[nodiscard]] const std::string* collision(const std::string& name, bool hashed) const;

  std::vector<Stream> streams_;
  bool replacing_ = false;
  std::map<std::tuple<std::string, std::string, std::size_t>, std::string> assigned_;
  std::set<std::string> given_;  ///< The values of `assigned_`.
  std::set<std::string> reserved_;
  std::vector<std::string> taken_;  ///< In lower case, as SQLite compares names.
};

}  // namespace reel::store

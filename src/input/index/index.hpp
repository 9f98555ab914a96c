// Where each row of a stream lies, and all that is known of it without its payload. It is plain data, which another
// process can be sent. Calls throw Error.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "input/input.hpp"

namespace reel::input {

inline constexpr Pose no_pose{NAN, NAN, NAN, NAN, NAN, NAN, NAN};

/// One row. The Python package lays a NumPy type over it.
struct Entry {
  enum Flag : std::uint32_t { repeat = 1, set_aside = 2, has_envelope = 4, has_check = 8 };

  double ts = 0;
  double reception_ts = 0;    ///< An estimate where the row does not say.
  std::int64_t arrival = -1;  ///< -1 if it has none.
  /// As a Selection counts it. Of a recording, only if IndexOptions::timeline asks for it.
  std::int64_t elapsed_ns = 0;
  /// Of a recording: the row's id, and its checksum. Else as in store::Address.
  std::uint64_t block = 0;
  std::uint64_t offset = 0;
  std::uint32_t file = 0;
  std::uint32_t flags = 0;

  // Only of a bag or a log.

  std::int64_t reception_ns = 0;
  std::int64_t publish_ns = 0;
  std::uint64_t size = 0;
  std::uint32_t sequence = 0;
  std::uint32_t check = 0;  ///< By check_of().
};

/// Of a payload's first bytes. It shows that a file has been replaced.
[[nodiscard]] std::uint32_t check_of(ByteView payload);

/// Times of arrival between which something is missing.
struct Gap {
  double first_ts = 0;
  double last_ts = 0;
  /// A stream's own loss may be noticed only with its next message, and so may have begun any time before.
  double earliest_ts = first_ts;
};

struct StreamIndex {
  /// Streams that differ only in their codec, as from part to part, are one here.
  std::vector<std::size_t> places;
  bool is_indexed = false;
  std::vector<Entry> entries;  ///< In arrival order, with those that were set aside.
  std::vector<Pose> poses;     ///< `no_pose` for a row without one. Empty if no row has any.
  /// Its own losses, those of unknown streams, and where parts are missing or the run was paused.
  std::vector<Gap> gaps;
};

struct IndexOptions {
  /// The stream of a recording to index, by its name. Those of a bag or a log all take one pass, and so all are.
  std::optional<std::string> stream;
  bool timeline = false;  ///< It takes a walk over the rows of all streams.
  std::function<void(double)> progress;
};

struct Index {
  std::vector<StreamIndex> streams;
  bool is_log = false;
  std::optional<Report> ledger;  ///< Nothing if no stream is indexed.
};

[[nodiscard]] Index make_index(Input& input, const IndexOptions& options);

}  // namespace reel::input

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>

#include "store/format/stream_names.hpp"

namespace reel::store {

class FileView;

/// What a file says of a publisher that it has heard.
struct KnownPublisher {
  /// One past its highest number that is stored, set aside or entered as lost.
  std::uint64_t end_sequence = 0;
  /// Whether what it has published from there on is a loss that the ledger lacks: no run has been stopped on purpose
  /// since it was last heard, and no loss without a range may already count some of it.
  bool owed = false;
  std::string topic;  ///< Empty unless it was heard on exactly one.
};

/// By their ids.
using KnownPublishers = std::unordered_map<std::uint64_t, KnownPublisher>;

/// What a file held before a run. The default is a new file.
struct ExistingFile {
  std::uint64_t end_arrival = 0;
  bool replacing = false;
  StreamNames names;
  /// The streams that the run adds to, by name. Any other that it writes starts empty.
  std::map<std::string, Stream, std::less<>> continued;
  KnownPublishers publishers;  ///< None if `replacing`, which starts every stream anew.
};

/// Checking a whole file takes as long as reading it, so in a larger one the pages of the payloads are left out.
inline constexpr std::uint64_t full_check_bytes_max = std::uint64_t{256} << 20;

/// Reads the resolved path `file`, which the caller has claimed, and changes nothing. Throws Error unless it is a sound
/// recording that this release can write.
/// `earlier` are the publishers of the parts before it.
[[nodiscard]] ExistingFile read_existing(const std::filesystem::path& file, bool replacing,
                                         const KnownPublishers& earlier = {});
/// Only the names and the streams, and without a check for damage.
[[nodiscard]] ExistingFile read_streams(const FileView& view, bool replacing);

/// Adds what a file says to what the parts before it have said, since a crash may leave a part without the positions
/// that it starts with. If `goes_on`, the file's last run did not stop where it was split.
[[nodiscard]] KnownPublishers read_publishers(const FileView& view, KnownPublishers earlier, bool goes_on = false);

}  // namespace reel::store

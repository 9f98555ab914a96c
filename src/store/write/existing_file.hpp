#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "store/format/stream_names.hpp"
#include "store/write/publishers.hpp"

namespace reel::store {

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

}  // namespace reel::store

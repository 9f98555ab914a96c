#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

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

/// Adds what a file says to what the parts before it have said, since a crash may leave a part without the positions
/// that it starts with. If `goes_on`, the file's last run did not stop where it was split.
[[nodiscard]] KnownPublishers read_publishers(const FileView& view, KnownPublishers earlier, bool goes_on = false);

}  // namespace reel::store

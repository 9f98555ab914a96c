#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "record/entry.hpp"

namespace reel::record {

/// Where each stream's latest publishers stand. Each part starts with that, so that a run which is added to it after a
/// crash can count what it missed of a publisher that has no row there yet. Not thread-safe.
class Positions {
 public:
  /// For each message and loss that is committed, in turn.
  void note(const Entry& entry) {
    if (entry.stream == nullptr || entry.is_clue() || (!entry.origin && !entry.is_loss())) return;
    std::vector<store::Origin>& latest = by_stream_[entry.stream];
    if (!entry.origin) return latest.clear();  // This loss may cover the next numbers of any of them.
    const store::Origin last{entry.origin->publisher,
                             entry.origin->sequence + std::max<std::uint64_t>(entry.loss_count, 1) - 1};
    std::erase_if(latest, [&](const store::Origin& known) { return known.publisher == last.publisher; });
    if (latest.size() == per_stream_max) latest.erase(latest.begin());
    latest.push_back(last);
  }
  /// After a pause, whose numbers are no loss.
  void forget() { by_stream_.clear(); }

  [[nodiscard]] std::vector<store::Position> all() const {
    std::vector<store::Position> positions;
    for (const auto& [stream, latest] : by_stream_) {
      for (const store::Origin& last : latest) positions.push_back({&stream->stored, last});
    }
    return positions;
  }

 private:
  /// Publishers come and go without end, and nothing says which have gone.
  static constexpr std::size_t per_stream_max = 8;

  std::map<const Stream*, std::vector<store::Origin>> by_stream_;
};

}  // namespace reel::record

#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "record/admit/entry.hpp"
#include "store/write/existing_file.hpp"

namespace reel::record {

/// Where each stream's latest publishers stand. Each part starts with that, so that a run which is added to it after a
/// crash can count what it missed of a publisher that has no row there yet. Not thread-safe.
class Positions {
 public:
  using Streams = std::map<std::string, store::Stream, std::less<>>;

  /// Starts with the publishers whose gap earlier runs are still owed, and which may stay silent for many parts.
  void take_up(Streams streams, const store::KnownPublishers& known) {
    earlier_streams_ = std::move(streams);
    for (const auto& [id, publisher] : known) {
      const auto has_topic = [&topic = publisher.topic](const auto& named) { return named.second.topic == topic; };
      if (!publisher.owed || std::ranges::count_if(earlier_streams_, has_topic) != 1) continue;
      add(std::ranges::find_if(earlier_streams_, has_topic)->second, {id, publisher.end_sequence - 1});
    }
  }

  /// For each message and loss that is committed, in turn.
  void note(const Entry& entry) {
    if (entry.stream == nullptr || entry.is_clue() || (!entry.origin && !entry.is_loss())) return;
    if (entry.origin) {
      add(entry.stream->stored,
          {entry.origin->publisher, entry.origin->sequence + std::max<std::uint64_t>(entry.loss_count, 1) - 1});
    } else {
      by_stream_.erase(entry.stream->stored.name);  // This loss may cover the next numbers of any of them.
    }
  }
  /// After a pause, whose numbers are no loss.
  void forget() { by_stream_.clear(); }

  [[nodiscard]] std::vector<store::Position> all() const {
    std::vector<store::Position> positions;
    for (const auto& [name, latest] : by_stream_) positions.insert(positions.end(), latest.begin(), latest.end());
    return positions;
  }

 private:
  /// Publishers come and go without end, and nothing says which have gone.
  static constexpr std::size_t per_stream_max = 8;

  void add(const store::Stream& stream, store::Origin last) {
    std::vector<store::Position>& latest = by_stream_[stream.name];
    std::erase_if(latest, [&](const store::Position& known) { return known.last.publisher == last.publisher; });
    if (latest.size() == per_stream_max) latest.erase(latest.begin());
    latest.push_back({&stream, last});
  }

  Streams earlier_streams_;
  std::map<std::string_view, std::vector<store::Position>> by_stream_;  ///< By its name, which is the same in each run.
};

}  // namespace reel::record

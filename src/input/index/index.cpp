#include "input/index/index.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "input/recording_input.hpp"
#include "os/causes.hpp"
#include "store/format/checksum.hpp"
#include "store/read/between_parts.hpp"

namespace reel::input {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A file may claim any number of rows.
constexpr std::uint64_t reserved_rows_max = 1 << 22;

Entry entry_of(const store::Item& item) {
  const Row& row = *item.row;
  Entry entry{.ts = row.ts,
              .reception_ts = item.time,
              .arrival = row.arrival ? static_cast<std::int64_t>(item.first_arrival + *row.arrival) : -1,
              .elapsed_ns = item.elapsed.count(),
              .flags = (item.repeat ? Entry::repeat : 0U) | (item.key.set_aside ? Entry::set_aside : 0U)};
  if (item.address == nullptr) {
    const std::optional<std::uint64_t> checksum = item.cursor->checksum();
    entry.file = static_cast<std::uint32_t>(item.key.part);
    entry.block = static_cast<std::uint64_t>(item.key.id);
    entry.offset = checksum.value_or(0);
    entry.flags |= checksum ? Entry::has_check : 0U;
    return entry;
  }
  const store::Address& at = *item.address;
  std::tie(entry.file, entry.block, entry.offset, entry.size) = std::tie(at.file, at.block, at.offset, at.size);
  entry.check = check_of(at.head);
  entry.flags |= (at.head.empty() ? 0U : Entry::has_check) | (row.envelope ? Entry::has_envelope : 0U);
  if (const std::optional<Envelope>& times = row.envelope) {
    std::tie(entry.reception_ns, entry.publish_ns, entry.sequence) =
        std::tie(times->reception_ns, times->publish_ns, times->sequence);
  }
  return entry;
}

class Indexer {
 public:
  Indexer(Input& input, const IndexOptions& options)
      : input_(input), options_(options), index_{.is_log = dynamic_cast<RecordingInput*>(&input) == nullptr} {}

  Index run() && {
    add_streams();
    if (!index_.is_log && !options_.stream) return std::move(index_);
    // Before the rows, so that a run which closes meanwhile does not vouch for rows that are not here.
    Report ledger = input_.ledger();
    walk();
    if (index_.is_log) ledger = input_.ledger();  // With the damage that the walk has met.
    add_streams();
    add_gaps(index_.ledger.emplace(std::move(ledger)));
    return std::move(index_);
  }

 private:
  void add_streams() {
    for (std::size_t place = groups_.size(); place < input_.streams().size(); ++place) {
      const StreamReport& about = input_.streams()[place].about;
      const auto [known, is_new] =
          by_identity_.try_emplace({about.name, about.topic, about.type, about.type_version}, index_.streams.size());
      if (is_new) index_.streams.push_back({.is_indexed = index_.is_log || about.name == options_.stream});
      StreamIndex& stream = index_.streams[groups_.emplace_back(known->second)];
      stream.places.push_back(place);
      if (stream.is_indexed) stream.entries.reserve(std::min(input_.streams()[place].rows, reserved_rows_max));
    }
  }

  void walk() {
    Selection selection;
    if (!index_.is_log) selection.streams = {*options_.stream};
    if (options_.timeline) selection.duration = os::Duration::max();
    const auto reader = input_.read(selection, {.set_aside = true, .brief = true, .progress = options_.progress});
    while (const store::Item* item = reader->next()) {
      if (item->key.stream >= groups_.size()) add_streams();
      StreamIndex& stream = index_.streams[groups_[item->key.stream]];
      if (!stream.is_indexed) continue;  // The name may be another's topic.
      if (item->row->pose || !stream.poses.empty()) {
        stream.poses.reserve(stream.entries.capacity());
        stream.poses.resize(stream.entries.size(), no_pose);
        stream.poses.push_back(item->row->pose.value_or(no_pose));
      }
      stream.entries.push_back(entry_of(*item));
    }
  }

  void add_gaps(const Report& ledger) {
    std::vector<Gap> common;
    input_.each_loss([&](const Loss& loss) {
      const auto [first, last] = std::minmax(loss.first_ts, loss.last_ts);
      if (!loss.stream || *loss.stream >= groups_.size()) return common.push_back({first, last});
      index_.streams[groups_[*loss.stream]].gaps.push_back({first, last, -infinity});
    });
    bool has_breaks = ledger.causes.contains(cause::recorder_died) || ledger.causes.contains(cause::run_failed);
    for (const RunEvent& event : ledger.events) {
      has_breaks = has_breaks || event.kind == event_kind::snapshot;
      // A seam has the time of the first message after it.
      const double ts = std::nextafter(event.ts, -infinity);
      if (store::is_seam(event) || event.kind == event_kind::pause) common.push_back({ts, ts});
    }
    for (const double ts : has_breaks ? input_.breaks() : std::vector<double>()) common.push_back({ts, ts});
    if (ledger.state != State::closed || !ledger.error.empty()) common.push_back({infinity, infinity});
    for (StreamIndex& stream : index_.streams) {
      if (stream.is_indexed) stream.gaps.insert(stream.gaps.end(), common.begin(), common.end());
    }
  }

  Input& input_;
  const IndexOptions& options_;
  Index index_;
  std::vector<std::size_t> groups_;  ///< By place: the stream in the index.
  std::map<std::tuple<std::string, std::string, std::string, std::string>, std::size_t> by_identity_;
};

}  // namespace

std::uint32_t check_of(ByteView payload) {
  constexpr std::size_t checked_bytes = 64;
  return static_cast<std::uint32_t>(store::checksum(0, payload.first(std::min(payload.size(), checked_bytes))));
}

Index make_index(Input& input, const IndexOptions& options) { return Indexer(input, options).run(); }

}  // namespace reel::input

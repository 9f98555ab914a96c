#include "store/read/between_parts.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "store/files/receipts.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/notes.hpp"
#include "store/format/repeats.hpp"

namespace reel::store {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// "part 3 is" or "parts 3 to 5 are".
std::string parts_text(std::uint64_t first, std::uint64_t last, const char* one, const char* many) {
  return first == last ? fmt::format("part {} {}", first, one) : fmt::format("parts {} to {} {}", first, last, many);
}

class Finder {
 public:
  explicit Finder(std::span<const PartFacts> files) : files_(files) {}

  std::vector<Seam> run() && {
    std::map<std::string_view, std::vector<std::size_t>> recordings;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const PartFacts& file = files_[i];
      if (i > 0 && files_[i - 1].input == file.input) check_neighbours(i);
      if (file.resumed_at) {
        add({i, *file.resumed_at, file.first_ts, file.last_ts}, event_kind::parts_missing, cause::parts_missing,
            fmt::format("the parts that followed {} were not there when the run was taken up again", file.name));
      }
      file.recording.empty() ? check_end(i, file.last_ts, false) : recordings[file.recording].push_back(i);
    }
    for (auto& [id, parts] : recordings) check_recording(std::move(parts));
    std::ranges::stable_sort(seams_, {}, [](const Seam& seam) { return std::pair(seam.file, seam.event.arrival); });
    return std::move(seams_);
  }

 private:
  struct Place {
    std::size_t file = 0;
    std::uint64_t arrival = 0;
    double before_ts = 0;
    double after_ts = 0;
  };

  /// Why some parts are not here, and yet are no hole.
  struct Absence {
    PartNumbers parts;
    std::string_view kind;
    std::string how;
    bool exact = true;
  };

  Seam& add(const Place& place, std::string_view kind, std::string_view cause, std::string text) {
    // The clock may have been set back in between.
    const auto [first, last] = std::minmax(place.before_ts, place.after_ts);
    const double ts = std::isfinite(last) ? last : std::isfinite(first) ? first : files_[place.file].start_ts;
    return seams_.emplace_back(
        Seam{.file = place.file,
             .event = {.kind = std::string(kind), .text = std::move(text), .ts = ts, .arrival = place.arrival},
             .cause = cause,
             .first_ts = first,
             .last_ts = last});
  }

  void check_neighbours(std::size_t index) {
    const PartFacts& before = files_[index - 1];
    const PartFacts& file = files_[index];
    const Place place{index, 0, before.last_ts, file.first_ts};
    if (file.recording.empty() || file.recording != before.recording) {
      add(place, event_kind::unrelated_files, "",
          fmt::format("{} only shares a folder with {}, and does not go on from it; name one to read it by itself",
                      file.name, before.name));
    } else if (file.number < before.number) {
      add(place, event_kind::parts_missing, "",
          fmt::format("part {} comes out of order; give {} its name back", file.number, file.name));
    }
  }

  void check_recording(std::vector<std::size_t> parts) {
    const bool of_all = parts.size() > 1 || !files_[parts.front()].alone;
    std::ranges::stable_sort(parts, {}, [&](std::size_t index) { return files_[index].number; });
    const std::vector<Absence> absences = absences_of(parts);
    std::uint64_t last = 0;
    double last_ts = -infinity;
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      const PartFacts& file = files_[*part];
      if (of_all && file.number != last + 1) {
        const auto next = std::find_if(part, parts.end(), [&](std::size_t i) { return files_[i].first_ts < infinity; });
        const Place place{*part, 0, last_ts, next != parts.end() ? files_[*next].first_ts : infinity};
        if (file.number == last) {
          add(place, event_kind::parts_missing, "",
              fmt::format("part {} comes twice; leave out the copy, {}", last, file.name));
        } else {
          add_gap(place, last + 1, file.number - 1, absences);
        }
      }
      last = file.number;
      if (file.last_ts > -infinity) last_ts = file.last_ts;
    }
    std::uint64_t highest = last;
    for (const auto& [where, numbers] : files_[parts.back()].offloaded) highest = std::max(highest, numbers.highest());
    if (!of_all || highest == last) return check_end(parts.back(), last_ts, of_all);
    add_gap({parts.back(), files_[parts.back()].end_arrival, last_ts, infinity}, last + 1, highest, absences);
  }

  /// Where a part has two reasons to be absent, the first in this list counts.
  [[nodiscard]] std::vector<Absence> absences_of(std::span<const std::size_t> parts) const {
    std::map<std::string, PartNumbers> offloaded;
    Absence removed{.kind = event_kind::parts_removed, .how = "removed by --keep"};
    for (const std::size_t index : parts) {
      for (const auto& [where, numbers] : files_[index].offloaded) offloaded[where].add(numbers);
      removed.parts.add(files_[index].removed);
      removed.exact = removed.exact && !files_[index].removed_unsent;
    }
    std::vector<Absence> absences;
    absences.reserve(offloaded.size() + 1);
    for (auto& [where, numbers] : offloaded) {
      absences.push_back({std::move(numbers), event_kind::parts_offloaded, "offloaded to " + where});
    }
    absences.push_back(std::move(removed));
    return absences;
  }

  void add_gap(const Place& place, std::uint64_t first, std::uint64_t last, std::span<const Absence> absences) {
    // Each step takes the numbers from `first` on that share their reason, or have none.
    while (first <= last && first > 0) {
      std::uint64_t end = last;
      const Absence* reason = nullptr;
      for (const Absence& absence : absences) {
        const auto later = absence.parts.ranges().upper_bound(first);
        if (absence.parts.contains(first)) {
          end = std::min(end, std::prev(later)->second);
          reason = &absence;
          break;
        }
        if (later != absence.parts.ranges().end()) end = std::min(end, later->first - 1);
      }
      if (reason == nullptr) {
        add_missing(place, first, end);
      } else {
        add(place, reason->kind, "", parts_text(first, end, "was ", "were ") + reason->how).exact = reason->exact;
      }
      first = end + 1;
    }
  }

  void add_missing(const Place& place, std::uint64_t first, std::uint64_t last) {
    const std::string text = parts_text(first, last, "is", "are") + " not here";
    if (first == 1 && !files_[place.file].notes_removed) {
      add(place, event_kind::parts_missing, "", text + ", perhaps because of --keep, of which reel 0.1.0 left no note");
    } else {
      add(place, event_kind::parts_missing, cause::parts_missing, text);
    }
  }

  /// Of a recording's last file. An earlier one that is live has all its rows, and only waits to be closed.
  void check_end(std::size_t index, double last_ts, bool of_all) {
    const PartFacts& file = files_[index];
    const Place place{index, file.end_arrival, last_ts, infinity};
    if (file.live) {
      add(place, "", cause::run_unfinished, "").ends_run = true;
    } else if (of_all && file.goes_on) {
      const std::string text = fmt::format("part {} and any later ones are not here", file.number + 1);
      add(place, event_kind::parts_missing, cause::parts_missing, text).ends_run = true;
    }
  }

  std::span<const PartFacts> files_;
  std::vector<Seam> seams_;
};

}  // namespace

PartFacts::PartFacts(const std::filesystem::path& file, const FileView& view, const Report& ledger)
    : name(os::printable(file.filename().native())),
      number(part_number(ledger.meta)),
      live(ledger.state == State::recording),
      end_arrival(view.end_arrival()) {
  for (const ArrivalSpan& span : read_arrival_spans(view, ledger)) {
    if (span.messages == 0) continue;
    first_ts = std::min(first_ts, span.first.ts);
    last_ts = std::max(last_ts, span.last.ts);
  }
  if (!view.has_ledger()) return;
  const sqlite::Database& database = view.database();
  if (sqlite::Statement start(database, "SELECT min(start_ts) FROM _reel_runs"); start.next()) start_ts = start.real(0);
  const auto id = ledger.meta.find(recording_note);
  if (id == ledger.meta.end() || number == 0) return;
  recording = id->second;
  removed = read_removed(database);
  notes_removed = store::notes_removed(database);
  removed_unsent = std::ranges::count(ledger.events, event_kind::not_offloaded, &RunEvent::kind) > 0;
  const Receipt receipt = Receipts(file.parent_path()).try_read(recording).value_or(Receipt());
  for (const auto& [remote, parts] : receipt.offloaded) offloaded[path_under(remote, receipt.place)] = parts;
  // Only a recorder's runs have notes, and not that of a recovery.
  sqlite::Statement splits(
      database, "SELECT arrival, run < (SELECT max(run) FROM _reel_notes) FROM _reel_events WHERE kind = 'split'");
  while (splits.next()) {
    if (splits.integer(1) != 0) {
      resumed_at = splits.number(0);
    } else {
      goes_on = true;
    }
  }
}

std::vector<Seam> find_seams(std::span<const PartFacts> files) { return Finder(files).run(); }

}  // namespace reel::store

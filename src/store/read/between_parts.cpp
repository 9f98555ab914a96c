#include "store/read/between_parts.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"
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
    PartNumbers removed;
    for (const std::size_t index : parts) removed.add(files_[index].removed);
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
          add_gap(place, last + 1, file.number - 1, removed);
        }
      }
      last = file.number;
      if (file.last_ts > -infinity) last_ts = file.last_ts;
    }
    check_end(parts.back(), last_ts, of_all);
  }

  void add_gap(const Place& place, std::uint64_t first, std::uint64_t last, const PartNumbers& removed) {
    for (const auto& [from, to] : removed.ranges()) {
      if (to < first || from > last) continue;
      if (from > first) add_missing(place, first, from - 1);
      const std::uint64_t end = std::min(to, last);
      add(place, event_kind::parts_removed, "",
          parts_text(std::max(from, first), end, "was", "were") + " removed by --keep")
          .exact = true;
      first = end + 1;
    }
    if (first <= last) add_missing(place, first, last);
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

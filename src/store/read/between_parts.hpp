#pragma once

// What lies between, before and after the files that are read as one recording, and which no ledger of theirs can
// know. Reports and copies of a ledger both take it from here.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reel/report.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/notes.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {

[[nodiscard]] inline bool is_seam(const RunEvent& event) {
  return event.kind == event_kind::parts_missing || event.kind == event_kind::parts_removed ||
         event.kind == event_kind::parts_offloaded || event.kind == event_kind::unrelated_files;
}

/// Whether the state is `unclean` because the last part that is there points to another, and not for a crash.
[[nodiscard]] inline bool lacks_last_parts(const Report& report) {
  const std::vector<RunEvent>& events = report.events;
  return report.state == State::unclean && events.size() >= 2 && events.back().kind == event_kind::parts_missing &&
         events[events.size() - 2].kind == event_kind::split;
}

/// What a file says of its place among others.
struct PartFacts {
  PartFacts() = default;
  /// `ledger` is that of `view`, which is of `file`. Throws Error.
  PartFacts(const std::filesystem::path& file, const FileView& view, const Report& ledger);

  std::string name;       ///< Fit for a message.
  std::size_t input = 0;  ///< Of a merge, whose inputs need not belong together.
  bool alone = false;     ///< It was named by itself, and so lacks no other part unless one is named too.

  std::string recording;  ///< Empty if it is a part of none.
  std::uint64_t number = 0;
  bool live = false;
  bool goes_on = false;  ///< In another part.
  /// Where it went on in another part, and then got a further run because that part was gone.
  std::optional<std::uint64_t> resumed_at;
  bool notes_removed = false;  ///< Release 0.1.0 did not.
  PartNumbers removed;
  bool removed_unsent = false;  ///< Some of those were meant to be offloaded first.
  /// By the receipt beside it: the parts that have copies, by where those are.
  std::map<std::string, PartNumbers> offloaded;

  std::uint64_t end_arrival = 0;
  double start_ts = 0;
  /// The arrival times of its rows; the wrong way round if it has none.
  double first_ts = std::numeric_limits<double>::infinity();
  double last_ts = -std::numeric_limits<double>::infinity();
};

struct Seam {
  std::size_t file = 0;    ///< It lies in this one, at the event's arrival number.
  RunEvent event;          ///< Without a kind if the cause says it all.
  std::string_view cause;  ///< Of a loss of unknown size; empty if none is known.
  bool exact = false;      ///< Whether the loss stays exact.
  bool ends_run = false;   ///< Whether it is the run's end that is missing.
  /// The arrival times of the rows on either side; infinite where there is none.
  double first_ts = 0;
  double last_ts = 0;
};

/// `files` are in the order in which they are read, input by input. So is the result.
[[nodiscard]] std::vector<Seam> find_seams(std::span<const PartFacts> files);

}  // namespace reel::store

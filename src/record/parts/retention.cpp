#include "record/parts/retention.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/file_system.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/receipts.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/schema.hpp"
#include "store/format/unmet.hpp"
#include "store/read/file_view.hpp"

namespace reel::record {
namespace {

namespace fs = std::filesystem;

/// What the note and the close may still add to a part.
constexpr std::uint64_t closing_bytes = std::uint64_t{2} * store::page_bytes;

}  // namespace

Retention::Retention(const RecorderOptions& options, const RunFiles& files, Handover& handover, Log& log)
    : options_(options), id_(files.id()), handover_(handover), log_(log), removed_(files.removed()) {
  if (!options_.keep_bytes) return;
  for (const fs::path& file : files.earlier()) parts_.push_back({file.filename()});
}

store::PartNumbers Retention::removed() const {
  const os::Lock lock(removed_mutex_);
  return removed_;
}

store::PartNumbers Retention::plan(const store::Writer& writer, bool is_last) {
  if (!options_.keep_bytes) return removed();
  const fs::path file = writer.file();
  const fs::path folder = file.parent_path();
  const std::uint64_t own_bytes = writer.database_bytes() + closing_bytes;
  const os::Lock lock(mutex_);
  // Anew each time, because the user may have moved some away.
  std::erase_if(parts_, [&](const Part& one) { return !one.is_open && !sqlite::is_present(folder / one.name); });
  parts_.push_back({.name = file.filename(), .bytes = own_bytes, .is_open = true, .spared = is_last});
  has_last_ = has_last_ || is_last;
  std::uint64_t total = 0;
  for (Part& one : parts_) {
    if (!one.is_open) one.bytes = store::bytes_held_by(folder / one.name);
    if (one.number == 0) total += one.bytes;
  }
  const std::uint64_t coming = options_.snapshot || has_last_ ? 0 : own_bytes;
  const bool is_offloading = read_receipt(folder);
  for (const bool offloaded : {true, false}) {
    for (Part& one : parts_) {
      if (total + coming <= *options_.keep_bytes) break;
      if (one.offloaded != offloaded || one.is_open || one.spared || one.number != 0 || !condemn(one, folder)) continue;
      total -= one.bytes;
      if (!is_offloading || offloaded) continue;
      std::ignore =
          handover_.commands.note({.kind = event_kind::not_offloaded,
                                   .text = fmt::format("--keep gave up part {} before it was offloaded", one.number)});
    }
  }
  bytes_.store(total, std::memory_order_relaxed);
  tell_of_overrun(total > *options_.keep_bytes);
  return removed();
}

bool Retention::read_receipt(const fs::path& folder) {
  const store::Receipts receipts(folder);
  const store::ConfirmedFiles confirmed = receipts.confirmed(id_);
  for (Part& one : parts_) one.offloaded = !one.is_open && confirmed.has(folder / one.name);
  return receipts.is_announced(id_);
}

bool Retention::condemn(Part& part, const fs::path& folder) {
  const fs::path file = folder / part.name;
  part.number = 0;
  try {
    // The file itself decides, since the name may have come to mean another.
    const store::FileView view(file);
    const Report ledger = view.ledger();
    const auto id = ledger.meta.find(store::recording_note);
    part.spared = id == ledger.meta.end() || id->second != id_ || store::part_number(ledger.meta) == 0 ||
                  fs::is_symlink(file) || std::ranges::count(ledger.events, event_kind::mark, &RunEvent::kind) > 0;
    if (part.spared || store::is_claimed(file)) return false;
    store::PartNumbers numbers = store::read_removed(view.database());  // It may be the only one to know of some.
    // What came before the oldest part of a release that noted nothing was no hole, and must not become one.
    const bool is_start = &part == &parts_.front() && !store::notes_removed(view.database());
    part.number = store::part_number(ledger.meta);
    // A note would travel to the remote, and there excuse the loss of the copy.
    numbers.add(is_start ? 1 : part.number, part.number - (part.offloaded ? 1 : 0));
    const os::Lock lock(removed_mutex_);
    removed_.add(numbers);
    return true;
  } catch (const std::exception& error) {
    tell_that_it_stays(part, file, error);
    return false;
  }
}

void Retention::closed(const fs::path& was, const fs::path& file, const store::PartNumbers& noted) {
  const os::Lock lock(mutex_);
  const bool is_offloading = options_.keep_bytes && read_receipt(file.parent_path());
  for (auto part = parts_.begin(); part != parts_.end();) {
    if (part->is_open && part->name == was.filename()) {
      part->name = file.filename();
      part->is_open = false;
    }
    const fs::path old = file.parent_path() / part->name;
    try {
      // Asked again, since a close can take long.
      const bool is_due = noted.contains(part->number) || (part->number != 0 && part->offloaded);
      if (is_due && sqlite::is_present(old) && condemn(*part, file.parent_path())) {
        store::remove_database(old);
        const bool is_unsent = is_offloading && !part->offloaded;
        log_(is_unsent ? LogLevel::warning : LogLevel::info,
             fmt::format("deleted {}, to keep the recording within {}{}", os::printable(old.native()),
                         os::format_size(options_.keep_bytes.value_or(0)),
                         is_unsent
                             ? ", although it was not offloaded; check `reel offload` and its link, or raise --keep"
                             : ""));
        part = parts_.erase(part);
        continue;
      }
    } catch (const std::exception& error) {
      part->number = 0;
      tell_that_it_stays(*part, old, error);
    }
    // Its receipt has been withdrawn, so the next part decides anew.
    if (!part->offloaded && !removed().contains(part->number)) part->number = 0;
    ++part;
  }
}

void Retention::tell_of_overrun(bool overruns) {
  if (std::exchange(overruns_, overruns) == overruns) return;
  const std::string text = fmt::format(
      "the parts take more than the {} of --keep, because marked ones and the newest stay; move marked parts away, or "
      "split sooner",
      os::format_size(options_.keep_bytes.value_or(0)));
  if (overruns && log_.first("keep")) log_(LogLevel::warning, text);
  const RunEvent event = overruns ? RunEvent{.kind = event_kind::unmet, .text = text} : store::withdrawal_of(text);
  if (!handover_.commands.note(event)) overruns_ = !overruns;  // The next part tries again.
}

void Retention::tell_that_it_stays(Part& part, const fs::path& file, const std::exception& error) {
  if (!sqlite::is_present(file) || std::exchange(part.told, true)) return;
  log_(LogLevel::warning, fmt::format("{} stays for now: {}", os::printable(file.native()), error.what()));
}

}  // namespace reel::record

#include "record/retention.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "store/claim.hpp"
#include "store/files.hpp"
#include "store/snapshot.hpp"

namespace reel::record {

Retention::Retention(std::optional<std::uint64_t> keep_bytes, const Series& series, Log& log)
    : keep_bytes_(keep_bytes), id_(series.id()), log_(log) {
  if (!keep_bytes) return;
  for (const std::filesystem::path& file : series.earlier()) parts_.push_back({file});
}

bool Retention::remove(Part& part) {
  const std::string name = os::printable(part.file.native());
  try {
    // The file itself decides, since the name may have come to mean another.
    const Report ledger = store::Snapshot(part.file).ledger();
    const auto id = ledger.meta.find(store::recording_note);
    part.spared = id == ledger.meta.end() || id->second != id_ || std::filesystem::is_symlink(part.file) ||
                  std::ranges::count(ledger.events, "mark", &RunEvent::kind) > 0;
    if (part.spared || store::is_claimed(part.file)) return false;
    store::remove_database(part.file);
  } catch (const std::exception& error) {
    if (!std::exchange(part.told, true))
      log_(LogLevel::warning, fmt::format("{} stays for now: {}", name, error.what()));
    return false;
  }
  log_(LogLevel::info, fmt::format("deleted {}, to keep the recording within {}", name, os::format_size(*keep_bytes_)));
  return true;
}

void Retention::add(const std::filesystem::path& part, bool another_follows) {
  if (!keep_bytes_) return;
  parts_.push_back({part});
  // Anew each time, because the user may have moved some away.
  std::erase_if(parts_, [](const Part& one) { return !store::is_present(one.file); });
  std::uint64_t total = 0;
  for (Part& one : parts_) total += one.bytes = store::bytes_held_by(one.file);
  const std::uint64_t coming = another_follows && !parts_.empty() ? parts_.back().bytes : 0;
  for (auto oldest = parts_.begin(); oldest != parts_.end() && oldest->file != part && total + coming > *keep_bytes_;) {
    const bool removed = !oldest->spared && remove(*oldest);
    if (removed) total -= oldest->bytes;
    oldest = removed ? parts_.erase(oldest) : std::next(oldest);
  }
  bytes_.store(total, std::memory_order_relaxed);
  if (total <= *keep_bytes_ || !log_.first("keep")) return;
  log_(LogLevel::warning, fmt::format("the parts take {}, more than the {} to keep, because marked ones and the newest "
                                      "stay; move marked parts away, or split sooner",
                                      os::format_size(total), os::format_size(*keep_bytes_)));
}

}  // namespace reel::record

#include "record/parts/run_files.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "os/random.hpp"
#include "record/settings.hpp"
#include "sqlite/journal.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/file_system.hpp"
#include "store/files/first_part.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"
#include "store/files/receipts.hpp"
#include "store/files/start_gate.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/ledger.hpp"
#include "store/read/file_view.hpp"
#include "store/write/on_existing.hpp"

namespace reel::record {
namespace {

namespace fs = std::filesystem;

Error in_use(const fs::path& name) {
  return {Errc::in_use, fmt::format("another recorder is writing {} or its parts; stop it, or choose another output",
                                    os::printable(name.native()))};
}

/// What a part says of itself.
struct Summary {
  std::string id;
  std::uint64_t number = 0;
  bool has_streams = false;
  bool is_followed = false;  ///< It names the next part.
  bool is_snapshot = false;
  bool crashed = false;
};

/// Unset unless it is a file that has notes. Throws Error if it cannot be read.
std::optional<Summary> read_summary(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(file, ignored))) return std::nullopt;
  const store::FileView view(file);
  const Report ledger = view.ledger();
  if (!ledger.meta.contains(store::recording_note)) return std::nullopt;
  return Summary{.id = ledger.meta.at(store::recording_note),
                 .number = store::part_number(ledger.meta),
                 .has_streams = !ledger.streams.empty(),
                 .is_followed = store::ends_in_split(view.database()),
                 .is_snapshot = std::ranges::count(ledger.events, event_kind::snapshot, &RunEvent::kind) > 0,
                 .crashed = ledger.state == State::unclean};
}

/// Unset unless it is a sound recording that has notes.
std::optional<Summary> summary_of(const fs::path& file) {
  try {
    return read_summary(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// For what a commit writes besides its rows, such as the tables of hundreds of new streams.
constexpr std::uint64_t margin_below(std::uint64_t limit) { return limit / 32; }

}  // namespace

RunFiles::RunFiles(const RecorderOptions& options, store::WriterOptions store_options)
    : options_(options), store_options_(std::move(store_options)), name_(store::resolve(options.output)) {
  input::refuse_other_formats(options.output, "choose another output");
  utsname system{};
  ::uname(&system);
  store::Notes& notes = store_options_.notes = options.meta;
  notes["host"] = system.nodename;
  notes["reel_version"] = REEL_VERSION;
  notes[store::recording_note] = fmt::format("{:016x}", os::random_id());
  if (!starts_in_parts(options)) first_ = options.output;
  // Also a run that begins as one file, which may come to be split, and would hide earlier parts from every reader.
  store::prepare_output(name_);
  if (::access(name_.parent_path().c_str(), W_OK) != 0) store::fail_to("write to the folder of", name_);
  if (!store_options_.file_bytes_max) store_options_.file_bytes_max = store::file_bytes_max(name_.parent_path());
  gate_ = store::enter_gate_as_recorder(name_.parent_path());
  deal_with_existing();
  if (options.snapshot) gate_ = {};  // Its first file may never come.
}

void RunFiles::deal_with_existing() {
  const fs::path all_parts = store::part_file(name_, 0);
  if (store::is_claimed(name_) || store::is_claimed(all_parts)) throw in_use(name_);
  claim_ = store::claim_output(all_parts);
  std::vector<fs::path> parts;
  for (const auto& [number, file] : store::numbered_files(name_)) {
    if (store::is_claimed(file)) throw in_use(name_);
    if (sqlite::is_database(file)) parts.push_back(file);  // Any other file only has such a name.
  }
  const bool appends = options_.on_existing == OnExisting::append;
  const bool has_left = appends && parts.empty() && !sqlite::is_present(name_) && id_of({});
  if (first_ && parts.empty() && !has_left && !(appends && (is_full(name_) || is_sealed(name_)))) return;
  const bool adds = store::adds_to_parts(name_, options_.on_existing);
  // The name itself too, since a reader would take that file for the recording.
  if (sqlite::is_present(name_)) parts.insert(parts.begin(), name_);
  if (parts.empty() && !has_left) return;
  adds ? take_up(std::move(parts)) : back_up(std::move(parts));
}

std::optional<std::string> RunFiles::id_of(std::span<const fs::path> parts) const {
  const store::Receipts receipts(name_.parent_path());
  if (!sqlite::is_present(receipts.home())) return std::nullopt;
  for (std::size_t i = parts.size(); i-- > 0;) {
    try {
      if (const std::optional<Summary> part = read_summary(parts[i])) return part->id;
      if (parts[i] == name_) return std::nullopt;  // It is of no recording, as dimos's files are.
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an earlier part or the receipts may know.
    }
  }
  return receipts.id_under(name_);
}

void RunFiles::add_stubs(const std::string& id, std::vector<fs::path>& parts) const {
  const auto number_of = [](const fs::path& part) {
    return summary_of(part).value_or(Summary{.number = store::number_in_name(part)}).number;
  };
  for (const auto& [number, stub] : store::Receipts(name_.parent_path()).stubs(id)) {
    const auto place = std::ranges::lower_bound(parts, number, {}, number_of);
    if ((place == parts.end() || number_of(*place) != number) && summary_of(stub)) parts.insert(place, stub);
  }
}

bool RunFiles::is_sealed(const fs::path& file) const {
  const store::Receipts receipts(name_.parent_path());
  if (!sqlite::is_present(receipts.home()) || sqlite::is_empty_file(file)) return false;
  try {
    const std::optional<Summary> part = read_summary(file);
    return part && (file.parent_path() != name_.parent_path() || receipts.read(part->id).sealed.contains(part->number));
  } catch (const Error&) {
    return receipts.id_under(name_).has_value();  // A lock may pass, and the file then be added to.
  }
}

void RunFiles::back_up(std::vector<fs::path> parts) {
  parts = store::discard_existing(name_, std::move(parts), options_.on_existing);
  const std::optional<std::string> id = parts.empty() ? std::nullopt : id_of(parts);
  const std::optional<fs::path> backup = store::back_up_existing(name_, parts, options_.keep_backups);
  if (!backup) return;
  backups_.push_back(*backup);
  if (std::error_code ignored; !id || !fs::is_directory(*backup, ignored)) return;
  // Or else the parts that were offloaded would be a hole there, and the others would get a place of their own.
  const std::optional<store::Receipt> receipt = store::Receipts(name_.parent_path()).try_read(*id);
  if (receipt && !receipt->place.empty()) store::Receipts(*backup).write(*id, *receipt);
}

std::optional<std::uint64_t> RunFiles::file_bytes_max() const {
  const std::optional<std::uint64_t>& limit = store_options_.file_bytes_max;
  return limit ? std::optional(*limit - margin_below(*limit)) : std::nullopt;
}

/// Whether it might not even take a run's start and end, and its own WAL.
bool RunFiles::is_full(const fs::path& file) const {
  const std::optional<std::uint64_t>& limit = store_options_.file_bytes_max;
  const std::uint64_t bytes = sqlite::size_of(file) + sqlite::size_of(sqlite::sidecar(file, "-wal"));
  return limit && bytes > *limit - margin_below(*limit) / 2;
}

void RunFiles::take_up(std::vector<fs::path> parts) {
  std::uint64_t last_sealed = 0;
  if (const std::optional<std::string> id = id_of(parts)) {
    store_options_.notes[store::recording_note] = *id;
    add_stubs(*id, parts);
    last_sealed = store::Receipts(name_.parent_path()).try_read(*id).value_or(store::Receipt()).sealed.highest();
  }
  // Nothing is added to a part that cannot be read, nor to one before it.
  std::size_t readable = parts.size();
  std::optional<Summary> found;
  while (readable > 0 && !(found = summary_of(parts[readable - 1])) && parts[readable - 1] != name_) --readable;
  const std::size_t unreadable = parts.size() - readable;
  const Summary last = found.value_or(Summary{.id = id(), .number = readable > 0 ? 1U : 0U});
  store_options_.notes[store::recording_note] = last.id;
  // A part that has gone keeps its number, so that readers still miss it.
  part_ = std::max(last_sealed, last.number + std::max<std::uint64_t>(unreadable, last.is_followed ? 1 : 0));
  const fs::path next = store::part_file(name_, last.number + 1);
  const bool next_is_unreadable = unreadable > 0 || sqlite::is_present(next);
  // A power cut on FAT can leave one, which would keep the recording from being read.
  if ((last.is_followed || last.crashed) && sqlite::is_empty_file(next)) store::remove_database(next);

  // Adding to the last part takes up each publisher where that left it. A black box has no place to take up.
  const bool adds = !options_.snapshot && !parts.empty() && part_ == last.number && !is_full(parts.back()) &&
                    !is_sealed(parts.back());
  // A crash has kept it from being renamed, or it is about to be followed by a new part.
  if (parts.size() > (adds ? 1 : 0)) parts.front() = store::rename_to_first_part(parts.front(), name_);
  if (found) read_history(std::span(parts).first(readable), next_is_unreadable);
  // What a later part held is not known, so no gap can be counted from here.
  if (last_sealed > last.number) store_options_.earlier_publishers.clear();
  first_.reset();
  if (adds) {
    first_ = parts.back();
    parts.pop_back();
    part_ -= std::min<std::uint64_t>(part_, 1);
    if (!found || last.has_streams) {
      taken_up_ = first_;
      carried_.reset();
    }
  } else if (found && !last.is_followed && !last.is_snapshot && !last.crashed && !is_sealed(parts[readable - 1])) {
    unlinked_ = parts[readable - 1].filename();
  }
  std::erase_if(parts, [&](const fs::path& part) { return part.parent_path() != name_.parent_path(); });
  earlier_ = std::move(parts);
}

void RunFiles::read_history(std::span<const fs::path> parts, bool goes_on) {
  // One more than the last, which may have been begun by a run that had not yet heard every publisher.
  std::size_t first = parts.size() - 1;
  for (std::optional<Summary> later = summary_of(parts[first]); later && first > 0;) {
    const std::optional<Summary> before = summary_of(parts[first - 1]);
    if (!before || before->id != later->id || before->number + 1 != later->number) break;
    --first;
    later = before->has_streams ? std::nullopt : before;
  }
  for (const fs::path& part : parts.subspan(first)) {
    try {
      const store::FileView view(part);
      removed_.add(store::read_removed(view.database()));
      store::KnownPublishers& known = store_options_.earlier_publishers;
      known = store::read_publishers(view, known, goes_on || part != parts.back());
      if (view.streams().empty()) continue;
      carried_ = store::read_streams(view, false);
      taken_up_ = part;
    } catch (const Error&) {
      store_options_.earlier_publishers.clear();  // It may hold what they have published since.
    }
  }
}

void RunFiles::link_from_earlier_part() {
  const std::optional<fs::path> name = std::exchange(unlinked_, std::nullopt);
  if (!name || sqlite::has_pending_sidecar(name_.parent_path() / *name)) return;
  try {
    // Anew, since a black box has let go of it.
    const os::LockFile gate = store::enter_gate_as_recorder(name_.parent_path());
    if (is_sealed(name_.parent_path() / *name)) return;
    const sqlite::Database database(name_.parent_path() / *name,
                                    {.access = sqlite::Access::write, .vfs = store_options_.vfs});
    sqlite3_busy_timeout(database.get(), sqlite::close_patience.count());
    database.execute("PRAGMA synchronous = EXTRA");
    store::add_last_event(database, store::split_event(file_, 0));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a part that is read or read-only must not stop the run.
  }
}

void RunFiles::follow_folder() {
  name_ = store::follow_folder(claim_, name_);
  if (!file_.empty()) file_ = name_.parent_path() / file_.filename();
}

fs::path RunFiles::next_name() {
  if (!last_number_) {
    const auto taken = store::numbered_files(name_);
    last_number_ = std::max(part_, taken.empty() ? 0 : taken.rbegin()->first);
  }
  for (;;) {
    fs::path file = store::part_file(name_, ++*last_number_);
    if (!sqlite::is_present(file) && !sqlite::has_pending_sidecar(file)) return file;
  }
}

std::unique_ptr<store::Writer> RunFiles::open_next() {
  follow_folder();
  store::WriterOptions options = store_options_;
  store_options_.earlier_publishers.clear();
  taken_up_.reset();
  options.notes[store::part_note] = std::to_string(part_ + 1);
  if (!first_) options.on_existing = OnExisting::error;
  const fs::path file = first_ ? *std::exchange(first_, std::nullopt) : next_name();
  auto writer = std::make_unique<store::Writer>(file, options);
  if (writer->backup()) backups_.push_back(*writer->backup());
  ++part_;
  file_ = store::resolve(file);
  link_from_earlier_part();
  gate_ = {};
  return writer;
}

}  // namespace reel::record

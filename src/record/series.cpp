#include "record/series.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/random.hpp"
#include "record/settings.hpp"
#include "store/claim.hpp"
#include "store/files.hpp"
#include "store/part_names.hpp"
#include "store/snapshot.hpp"

namespace reel::record {
namespace {

namespace fs = std::filesystem;

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

Error in_use(const fs::path& name) {
  return {Errc::in_use, fmt::format("another recorder is writing {} or its parts; stop it, or choose another output",
                                    os::printable(name.native()))};
}

/// What the file says of itself, if it is a sound recording that has notes.
std::optional<Report> ledger_of_part(const fs::path& file) {
  try {
    std::error_code ignored;
    if (!fs::is_regular_file(fs::symlink_status(file, ignored))) return std::nullopt;
    Report ledger = store::Snapshot(file).ledger();
    return ledger.meta.contains(store::recording_note) ? std::optional(std::move(ledger)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

fs::path give_number(const fs::path& file, const fs::path& name) {
  fs::path numbered = store::part_file(name, 1);
  // A file with sidecars may be open in another program, which knows them by their names.
  const bool is_one_file =
      !store::is_present(store::sidecar(file, "-wal")) && !store::is_present(store::sidecar(file, "-journal"));
  if (file != name || !is_one_file || store::is_present(numbered)) return file;
  store::rename_database(file, numbered);
  return numbered;
}

Series::Series(const RecorderOptions& options, store::WriterOptions store_options)
    : options_(options), store_options_(std::move(store_options)), name_(store::resolve(options.output)) {
  store::Notes& notes = store_options_.notes = options.meta;
  notes["host"] = host_name();
  notes["reel_version"] = REEL_VERSION;
  notes[store::recording_note] = fmt::format("{:016x}", os::random_id());
  if (!starts_in_parts(options)) first_ = options.output;
  // Also a run that begins as one file, which may come to be split, and would hide earlier parts from every reader.
  store::prepare_output(name_);
  if (::access(name_.parent_path().c_str(), W_OK) != 0) {
    throw os::system_error("cannot write to the folder of " + os::printable(name_.native()));
  }
  const fs::path all_parts = store::part_file(name_, 0);
  if (store::is_claimed(name_) || store::is_claimed(all_parts)) throw in_use(name_);
  claim_ = store::claim(all_parts);
  std::vector<fs::path> parts;
  for (const auto& [number, file] : store::numbered_files(name_)) {
    if (store::is_claimed(file)) throw in_use(name_);
    if (store::is_database(file)) parts.push_back(file);  // Any other file only has such a name.
  }
  if (first_ && parts.empty()) return;
  if (options.on_existing == OnExisting::replace_streams) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} is in parts, in which streams cannot be replaced; append to them, or "
                            "have them backed up or overwritten",
                            os::printable(name_.native())));
  }
  // The name itself too, since a reader would take that file for the recording.
  if (store::is_present(name_)) parts.insert(parts.begin(), name_);
  if (parts.empty()) return;
  options.on_existing == OnExisting::append ? take_up(std::move(parts)) : clear_the_way(parts);
}

void Series::clear_the_way(const std::vector<fs::path>& parts) {
  if (options_.on_existing == OnExisting::error) {
    throw Error(Errc::exists, fmt::format("{} exists; choose another output, or have it backed up or overwritten",
                                          os::printable(parts.front().native())));
  }
  if (options_.on_existing == OnExisting::backup) {
    backups_.push_back(parts == std::vector{name_} ? store::back_up(name_).value_or(name_)
                                                   : store::back_up_parts(name_, parts));
    return;
  }
  for (const fs::path& part : parts) store::remove_database(part);
}

void Series::take_up(std::vector<fs::path> parts) {
  // Nothing is added to a part that cannot be read, nor to one before it.
  std::uint64_t unreadable = 0;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part, ++unreadable) {
    const std::optional<Report> ledger = ledger_of_part(*part);
    if (!ledger && *part != name_) continue;
    if (ledger) store_options_.notes[store::recording_note] = ledger->meta.at(store::recording_note);
    part_ = (ledger ? store::part_number(ledger->meta) : 1) + unreadable;
    break;
  }
  first_.reset();
  // Adding to the last part takes up each publisher where that left it. A black box has no place to take up.
  if (!options_.snapshot && unreadable == 0) {
    first_ = parts.back();
    takes_up_ = true;
    parts.pop_back();
    part_ -= std::min<std::uint64_t>(part_, 1);
  }
  earlier_ = std::move(parts);
  // A crash has kept it from being renamed, or it is about to be followed by a black box's parts.
  if (!earlier_.empty()) earlier_.front() = give_number(earlier_.front(), name_);
}

fs::path Series::next_name() {
  if (!last_number_) {
    const auto taken = store::numbered_files(name_);
    last_number_ = std::max(part_, taken.empty() ? 0 : taken.rbegin()->first);
  }
  for (;;) {
    fs::path file = store::part_file(name_, ++*last_number_);
    if (!store::is_present(file) && !store::has_pending_sidecar(file)) return file;
  }
}

std::unique_ptr<store::Writer> Series::open_next() {
  store::WriterOptions options = store_options_;
  options.notes[store::part_note] = std::to_string(part_ + 1);
  if (!first_) options.on_existing = OnExisting::error;
  const fs::path file = first_ ? *std::exchange(first_, std::nullopt) : next_name();
  auto writer = std::make_unique<store::Writer>(file, options);
  if (writer->backup()) backups_.push_back(*writer->backup());
  ++part_;
  file_ = store::resolve(file);
  return writer;
}

}  // namespace reel::record

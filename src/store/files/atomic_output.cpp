#include "store/files/atomic_output.hpp"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"
#include "store/format/notes.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

Error refusal(const fs::path& output, std::string_view why, Errc code = Errc::invalid_argument) {
  return {code, fmt::format("{} {}; name another output", os::printable(output.native()), why)};
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  return first == second || fs::equivalent(first, second, ignored);
}

/// A recorder claims the number 0 for all its parts, also before it has written any.
bool is_being_recorded(const fs::path& name) { return is_claimed(part_file(name, 0)); }

bool is_from_a_recorder(const fs::path& file) {
  try {
    return FileView(file).ledger().meta.contains(recording_note);
  } catch (const Error&) {
    return sqlite::is_database(file);  // It may be locked, or damaged.
  }
}

/// Cuts may take the names of parts among themselves, as when each part is copied to another folder.
void require_no_part(const fs::path& output, const std::vector<fs::path>& input_files) {
  const std::optional<fs::path> name = name_of_part(output);
  if (!name) return;
  std::vector<fs::path> siblings{*name};
  for (const auto& [number, file] : numbered_files(*name)) siblings.push_back(file);
  const auto is_run = [&](const fs::path& file) {
    return sqlite::is_present(file) &&
           (file == *name || std::ranges::count(input_files, file) > 0 || is_from_a_recorder(file));
  };
  if (is_being_recorded(*name) || std::ranges::any_of(siblings, is_run)) {
    throw refusal(output, fmt::format("would become a part of {}", os::printable(name->filename().native())));
  }
}

/// The folder of a ROS 2 bag that `input` names, itself or by its metadata.yaml.
std::optional<fs::path> bag_folder_of(const fs::path& input) {
  if (input.filename() == "metadata.yaml") return resolve(input).parent_path();
  std::error_code error;
  for (fs::directory_iterator entry(input, error), end; !error && entry != end; entry.increment(error)) {
    if (has_part_name(entry->path())) return std::nullopt;
  }
  return error ? std::nullopt : std::optional(input);
}

void require_outside_bag(const fs::path& output, const fs::path& bag) {
  const fs::path extension = output.extension();
  const bool is_read =
      has_part_name(output) || extension == ".mcap" || extension == ".db3" || output.filename() == "metadata.yaml";
  if (is_read && is_same_file(output.parent_path(), bag))
    throw refusal(output, "would lie in the folder of the bag that it is made from, and change how that reads");
}

/// Throws Error if a file made from `inputs` would, as the resolved `output`, change what another name reads as: if it
/// is an input, would become a part of one or of another run, or would hide a run's parts.
void require_apart(const fs::path& output, std::span<const fs::path> inputs) {
  if (inputs.empty()) return;  // One of thousands of images must not cost a listing of their folder.
  std::vector<fs::path> input_files;
  for (const fs::path& input : inputs) {
    if (const std::optional<fs::path> bag = bag_folder_of(input)) {
      require_outside_bag(output, *bag);
      continue;
    }
    if (has_part_name(output) && is_same_file(output.parent_path(), input)) {
      throw refusal(output, "would become a part of the folder that it is made from");
    }
    for (const fs::path& part : list_parts(input)) {
      bool same = is_same_file(output, part);
      for (const auto suffix : sqlite::sidecar_suffixes) same = same || output == sqlite::sidecar(part, suffix);
      if (same) throw refusal(output, "is an input");
      input_files.push_back(part);
    }
  }
  if (is_being_recorded(output)) throw refusal(output, "is a running recorder's output", Errc::in_use);
  for (const auto& [number, file] : numbered_files(output)) {
    if (!sqlite::is_database(file)) continue;
    throw refusal(output, fmt::format("is the name of a run in parts, such as {}, and would hide them",
                                      os::printable(file.filename().native())));
  }
  require_no_part(output, input_files);
}

}  // namespace

AtomicOutput::AtomicOutput(const fs::path& output, std::span<const fs::path> inputs, bool overwrite)
    : output_(resolve(output)), draft_(temporary_name(output_)), overwrite_(overwrite) {
  require_apart(output_, inputs);
  prepare_output(output_);
  claim_ = claim_output(output_);
  // A WAL that has lost its database may be all that is left of a recording.
  if (!overwrite && (sqlite::is_present(output_) || sqlite::has_pending_sidecar(output_))) {
    throw Error(Errc::exists, fmt::format("{} exists; choose another output, or have it overwritten with --force",
                                          os::printable(output.native())));
  }
  remove_database(draft_);  // What a process that was killed has left.
}

AtomicOutput::~AtomicOutput() {
  std::error_code ignored;
  for (const char* suffix : {"", "-journal"}) fs::remove(sqlite::sidecar(draft_, suffix), ignored);
}

std::uint64_t AtomicOutput::publish() {
  const os::Fd file = os::Fd::open(draft_, O_RDONLY);
  if (::fsync(file.get()) != 0) fail_to("write", output_);
  // In one step where that is safe, so that a failure keeps the old file. Its WAL must never meet the new one.
  if (overwrite_ && sqlite::has_pending_sidecar(output_)) remove_database(output_);
  remove_sidecars(output_);
  if (overwrite_) {
    if (std::rename(draft_.c_str(), output_.c_str()) != 0) fail_to("create", output_);
    sync_renamed(output_);
  } else {
    rename_database(draft_, output_);
  }
  return os::file_size(file.get());
}

}  // namespace reel::store

#include "store/write/on_existing.hpp"

#include <map>
#include <set>
#include <string>

#include <fmt/format.h>

#include "os/error.hpp"
#include "store/files/backups.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/first_part.hpp"
#include "store/format/notes.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

/// Deletes the recording, but no database that only has the name of a part. Returns the files that cannot be read:
/// nobody can tell whose those are, and where they lie they would keep the new recording from being read.
std::vector<fs::path> overwrite(const fs::path& name, std::span<const fs::path> files) {
  std::vector<fs::path> unreadable;
  std::map<fs::path, std::string> id_of;
  std::set<std::string> split;  // A recording in one file calls itself part 1 too.
  for (const fs::path& file : files) {
    std::optional<Notes> notes = file == name ? Notes() : notes_of(file);
    const std::uint64_t number = notes ? part_number(*notes) : 0;
    if (!notes) unreadable.push_back(file);
    if (file == name) remove_database(file);
    if (number > 0) id_of[file] = (*notes)[recording_note];
    if (number > 1) split.insert(id_of[file]);
  }
  for (const auto& [file, id] : id_of) {
    if (split.empty() ? file == first_part_file(name) : split.contains(id)) remove_database(file);
  }
  return unreadable;
}

bool adds(OnExisting choice) { return choice == OnExisting::append || choice == OnExisting::replace_streams; }

}  // namespace

bool adds_to_file(const fs::path& name, OnExisting choice) {
  return adds(choice) && sqlite::is_present(name) && !sqlite::is_empty_file(name);
}

bool adds_to_parts(const fs::path& name, OnExisting choice) {
  if (choice != OnExisting::replace_streams) return adds(choice);
  throw Error(Errc::invalid_argument,
              fmt::format("{} is in parts, in which streams cannot be replaced; append to them, or "
                          "have them backed up or overwritten",
                          os::printable(name.native())));
}

std::vector<fs::path> discard_existing(const fs::path& name, std::vector<fs::path> files, OnExisting choice) {
  const bool exists = !files.empty() && sqlite::is_present(files.front());
  if (choice == OnExisting::error && exists) {
    throw Error(Errc::exists, fmt::format("{} exists; choose another output, or have it backed up or overwritten",
                                          os::printable(files.front().native())));
  }
  // A file that was to be added to gets here only if it is empty.
  if (choice == OnExisting::overwrite || (adds(choice) && exists)) return overwrite(name, files);
  return files;
}

std::optional<fs::path> back_up_existing(const fs::path& name, std::span<const fs::path> files,
                                         std::optional<std::size_t> keep_backups) {
  if (files.empty()) return std::nullopt;
  if (files.size() > 1 || files.front() != name) return back_up_parts(name, files);
  std::optional<fs::path> backup = back_up(name);
  if (backup && keep_backups) prune_backups(name, *backup, *keep_backups);
  return backup;
}

}  // namespace reel::store

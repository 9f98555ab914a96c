#include "store/files/backups.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include <unistd.h>

#include "reel/error.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

constexpr const char* stamp_format = ".%Y%m%d%H%M%S";
constexpr const char* parts_extension = ".parts";

fs::path backup_name(const fs::path& file, const std::tm& time, const fs::path& extension) {
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), stamp_format, &time);
  return file.parent_path() / (file.stem().native() + stamp.data() + extension.native());
}

/// The backups of `file` that have `extension`, by their stamps, which count seconds as if local time were UTC.
std::map<std::time_t, fs::path> backups_of(const fs::path& file, const fs::path& extension, fs::file_type type) {
  std::map<std::time_t, fs::path> backups;
  const std::string stem = file.stem();
  std::error_code error;
  for (fs::directory_iterator entry(file.parent_path(), error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::tm time{};
    std::error_code gone;
    if (name.starts_with(stem) && ::strptime(name.c_str() + stem.size(), stamp_format, &time) != nullptr &&
        entry->path() == backup_name(file, time, extension) && entry->symlink_status(gone).type() == type) {
      backups[::timegm(&time)] = entry->path();
    }
  }
  if (error) fail_to("list the backups in", file.parent_path(), error.value());
  return backups;
}

/// Later than every other backup's, so that the names keep their order after a reset of the clock.
fs::path free_backup_name(const fs::path& file, const fs::path& extension, fs::file_type type) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  const auto others = backups_of(file, extension, type);
  for (std::time_t time = std::max(::timegm(&local), others.empty() ? 0 : others.rbegin()->first + 1);; ++time) {
    ::gmtime_r(&time, &local);
    fs::path name = backup_name(file, local, extension);
    const auto is_taken = [&](std::string_view suffix) { return sqlite::is_present(sqlite::sidecar(name, suffix)); };
    if (!sqlite::is_present(name) && std::ranges::none_of(sqlite::sidecar_suffixes, is_taken)) return name;
  }
}

/// Puts the sidecars of `file` beside `backup` too.
void duplicate_sidecars(const fs::path& file, const fs::path& backup) {
  for (const std::string_view suffix : sqlite::sidecar_suffixes) {
    const fs::path from = sqlite::sidecar(file, suffix);
    const fs::path to = sqlite::sidecar(backup, suffix);
    if (!sqlite::is_present(from) || ::link(from.c_str(), to.c_str()) == 0) continue;
    // FAT has no hard links. SQLite rebuilds the index, and reading that one would drop this process's locks on it.
    if (suffix == "-shm") continue;
    std::error_code error;
    fs::copy_file(from, to, error);
    if (error) fail_to("back up", from, error.value());
    sync_path(to);
  }
  sync_path(file.parent_path());
}

}  // namespace

std::optional<fs::path> back_up(const fs::path& file) {
  std::optional<fs::path> result;
  if (sqlite::is_present(file) || sqlite::has_pending_sidecar(file)) {
    const fs::path backup = free_backup_name(file, file.extension(), fs::file_type::regular);
    try {
      duplicate_sidecars(file, backup);
      if (sqlite::is_present(file)) {
        rename_database(file, backup);
        result = backup;
      }
    } catch (const Error&) {
      if (!sqlite::is_present(backup)) remove_sidecars(backup);
      throw;
    }
  }
  remove_sidecars(file);
  return result;
}

fs::path back_up_parts(const fs::path& file, std::span<const fs::path> parts) {
  const fs::path name = free_backup_name(file, parts_extension, fs::file_type::directory);
  make_folder(name);
  for (const fs::path& part : parts) {
    duplicate_sidecars(part, name / part.filename());
    sync_path(name);
    rename_database(part, name / part.filename());
    remove_sidecars(part);
  }
  return name;
}

std::vector<fs::path> backed_up_parts(const fs::path& file) {
  std::vector<fs::path> folders;
  for (const auto& [stamp, path] : backups_of(file, parts_extension, fs::file_type::directory)) folders.push_back(path);
  return folders;
}

void prune_backups(const fs::path& file, const fs::path& newest, std::size_t keep) {
  std::vector<fs::path> older;
  for (const auto& [stamp, path] : backups_of(file, file.extension(), fs::file_type::regular)) {
    if (path != newest) older.push_back(path);
  }
  std::ranges::sort(older, std::greater());
  for (std::size_t i = std::max<std::size_t>(keep, 1) - 1; i < older.size(); ++i) {
    if (!is_claimed(older[i])) remove_database(older[i]);
  }
}

}  // namespace reel::store

#include "fleet/walk.hpp"

#include <algorithm>

#include "fleet/manifest.hpp"
#include "os/error.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/part_names.hpp"

namespace reel::fleet {

namespace fs = std::filesystem;

std::vector<fs::path> find_files(const fs::path& path,
                                 const std::function<void(const fs::path&, const Error&)>& refused) {
  std::vector<fs::path> files;
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    if (sqlite::is_present(path)) files.push_back(path);
    for (const auto& [number, file] : store::numbered_files(path)) files.push_back(file);
    return files;
  }
  for (std::vector folders{path}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      const fs::path& file = entry->path();
      std::error_code gone;
      // The second is at the top of every ext4 disk, and only root may list it.
      if (file.filename().native().starts_with('.') || file.filename() == "lost+found" || entry->is_symlink(gone)) {
        continue;
      }
      if (entry->is_directory(gone)) {
        folders.push_back(file);
      } else if (store::has_part_name(file) || part_of_manifest(file)) {
        files.push_back(file);
      }
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      refused(folder, os::system_error("cannot list " + os::printable(folder.native()), error.value()));
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace reel::fleet

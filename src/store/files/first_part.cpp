#include "store/files/first_part.hpp"

#include <utility>

#include "store/files/durable_files.hpp"
#include "store/files/part_names.hpp"

namespace reel::store {

namespace fs = std::filesystem;

fs::path first_part_file(const fs::path& name) { return part_file(name, 1); }

fs::path rename_to_first_part(const fs::path& file, const fs::path& name) {
  fs::path numbered = first_part_file(file);
  // A file with sidecars may be open in another program, which knows them by their names.
  const bool has_sidecars =
      sqlite::is_present(sqlite::sidecar(file, "-wal")) || sqlite::is_present(sqlite::sidecar(file, "-journal"));
  if (file.filename() != name.filename() || has_sidecars || sqlite::is_present(numbered)) return file;
  rename_database(file, numbered);
  return numbered;
}

bool awaits_rename(const fs::path& name) {
  return sqlite::is_present(part_file(name, 2)) && !sqlite::is_present(first_part_file(name));
}

fs::path name_now(const fs::path& file) {
  return !sqlite::is_present(file) && sqlite::is_present(first_part_file(file)) ? first_part_file(file) : file;
}

bool follow_rename(std::span<fs::path> files) {
  bool changed = false;
  for (fs::path& file : files) {
    const fs::path before = std::exchange(file, name_now(file));
    changed = changed || file != before;
  }
  return changed;
}

}  // namespace reel::store

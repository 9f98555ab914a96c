#include "sqlite/sidecars.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"

namespace reel::sqlite {

namespace fs = std::filesystem;

fs::path sidecar(const fs::path& file, std::string_view suffix) { return fs::path(file) += suffix; }

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::uint64_t size_of(const fs::path& file) {
  std::error_code error;
  const std::uint64_t bytes = fs::file_size(file, error);
  return error ? 0 : bytes;
}

bool has_hot_journal(const fs::path& file) {
  const fs::path path = sidecar(file, "-journal");
  if (size_of(path) == 0) return false;
  const os::Fd journal = os::Fd::try_open(path, O_RDONLY);  // SQLite holds no lock on it that closing could drop.
  if (!journal) return errno != ENOENT;
  char first = 0;
  return ::pread(journal.get(), &first, 1, 0) < 0 || first != 0;
}

bool has_pending_sidecar(const fs::path& file) { return size_of(sidecar(file, "-wal")) > 0 || has_hot_journal(file); }

bool is_empty_file(const fs::path& file) {
  std::error_code ignored;
  return fs::file_size(file, ignored) == 0 && !has_pending_sidecar(file);
}

bool remove_if_present(const fs::path& path) {
  if (!is_present(path)) return false;
  if (::unlink(path.c_str()) != 0 && errno != ENOENT)
    throw os::system_error("cannot delete " + os::printable(path.native()));
  return true;
}

}  // namespace reel::sqlite

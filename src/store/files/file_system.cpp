#include "store/files/file_system.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "sqlite/sidecars.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t exfat_magic = 0x2011BAB0;  // Older kernel headers lack it.

std::int64_t file_system_of(const fs::path& folder) {
  struct statfs disk{};
  return ::statfs(folder.c_str(), &disk) == 0 ? disk.f_type : 0;
}

}  // namespace

std::optional<std::uint64_t> file_bytes_max(const fs::path& folder) {
  return file_system_of(folder) == MSDOS_SUPER_MAGIC ? std::optional<std::uint64_t>(UINT32_MAX) : std::nullopt;
}

bool ignores_case(const fs::path& folder) {
  const std::int64_t type = file_system_of(folder);
  return type == MSDOS_SUPER_MAGIC || type == exfat_magic;
}

std::uint64_t bytes_held_by(const fs::path& file) {
  constexpr std::uint64_t block_bytes = 512;
  std::uint64_t bytes = 0;
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) {
    struct stat status{};
    if (::lstat(sqlite::sidecar(file, suffix).c_str(), &status) != 0 || status.st_nlink != 1) continue;
    bytes += static_cast<std::uint64_t>(status.st_blocks) * block_bytes;
  }
  return bytes;
}

}  // namespace reel::store

#include "shm/files/folder.hpp"

#include <fstream>
#include <iterator>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::shm {
namespace {

constexpr mode_t private_mode = 0600;
constexpr std::string_view sharing_advice =
    "choose another REEL_DOMAIN, or share the domain with REEL_SHM_MODE=660 on both sides; if that user's "
    "programs have ended, delete what they left";

mode_t parse_mode(std::string_view text) {
  const std::optional<mode_t> mode = os::parse_integer<mode_t>(text, 8);
  if (!mode || *mode > 0777) {
    throw Error(Errc::invalid_argument,
                fmt::format("REEL_SHM_MODE is '{}'; write an octal mode such as 660", os::printable(text)));
  }
  return (*mode & 0666U) | private_mode;
}

/// How /proc/locks spells a file.
std::string lock_key(const struct stat& file) {
  return fmt::format(" {:02x}:{:02x}:{} ", major(file.st_dev), minor(file.st_dev), file.st_ino);
}

}  // namespace

Folder Folder::from_environment() {
  Folder folder;
  if (const auto mode = os::environment("REEL_SHM_MODE"); !mode.empty()) folder.shared_mode_ = parse_mode(mode);
  if (const auto path = os::environment("REEL_SHM_DIR"); !path.empty()) {
    folder.path_ = std::filesystem::absolute(path);
    folder.chosen_by_user_ = true;
    return folder;
  }
  const std::string_view domain = os::environment("REEL_DOMAIN");
  if (domain.size() > 200 || domain.find('/') != std::string_view::npos) {
    throw Error(Errc::invalid_argument,
                fmt::format("REEL_DOMAIN is '{}'; use a short name without '/'", os::printable(domain)));
  }
  folder.path_ = fmt::format("/dev/shm/reel-{}", domain.empty() ? "default" : domain);
  return folder;
}

std::vector<std::string> Folder::list(std::string_view prefix) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    if (name.starts_with(prefix)) names.push_back(std::move(name));
  }
  if (error && error.value() != ENOENT) throw os::system_error("cannot list " + path_.string(), error.value());
  return names;
}

void Folder::make() const {
  const mode_t files = shared_mode_.value_or(private_mode);
  const mode_t mode = files | (files & 0444U) >> 2U;
  if (::mkdir(path_.c_str(), mode) == 0) {
    ::chmod(path_.c_str(), mode);  // Whatever the umask.
    // In /dev/shm only its owner may remove a folder, so root's would outlast a crash and lock that user out.
    if (const auto user = os::parse_integer<uid_t>(os::environment("SUDO_UID")); user && ::geteuid() == 0)
      std::ignore = ::lchown(path_.c_str(), *user, static_cast<gid_t>(-1));
  } else if (errno != EEXIST) {
    throw os::system_error("cannot create the shared-memory folder " + path_.string());
  }
}

os::LockFile Folder::create(const std::string& name, ByteView head, std::uint64_t size, os::LockKind kind,
                            std::string_view purpose, Access access) const {
  make();
  os::LockFile file = os::LockFile::try_open(path_, O_TMPFILE | O_RDWR, private_mode);
  // EPERM is how some file systems answer in a folder that was removed a moment ago.
  if (!file && errno != EPERM) check_access("", -1);
  if (!file) return {};
  ::fchmod(file.get(), access == Access::user ? private_mode : shared_mode_.value_or(private_mode));
  const std::uint64_t free = os::free_space(file.get());
  if (size > free || !os::reserve(file.get(), 0, size)) throw too_little(purpose, size, free);
  os::write_at(file.get(), head, 0);
  if (file.try_lock(0, kind) && os::link_unnamed(file.get(), path_ / name)) return file;
  if (errno == EEXIST || errno == ENOENT) return {};
  throw os::system_error("cannot create " + (path_ / name).string());
}

bool Folder::distrusts(uid_t owner) const noexcept { return !shared_mode_ && ::geteuid() != 0 && owner != ::geteuid(); }

void Folder::check_access(const std::string& name, int fd) const {
  const int error = errno;
  struct stat status{};
  if (fd < 0 ? error == EACCES : ::fstat(fd, &status) == 0 && distrusts(status.st_uid)) {
    throw Error(Errc::system, fmt::format("{} belongs to another user; {}", (path_ / name).string(), sharing_advice));
  }
  if (fd < 0 && error != ENOENT) throw os::system_error("cannot open " + (path_ / name).string(), error);
}

os::LockFile Folder::open_lock(const std::string& name) const {
  os::LockFile file = os::LockFile::try_open(path_ / name, O_RDWR | O_NOFOLLOW);
  check_access(name, file.get());
  return file;
}

os::Fd Folder::open(const std::string& name) const {
  os::Fd fd = os::Fd::try_open(path_ / name, O_RDWR | O_NOFOLLOW);
  check_access(name, fd.get());
  return fd;
}

std::byte* Folder::map(const std::string& name, os::Segment& segment, const std::array<char, 8>& magic,
                       std::uint64_t size) const {
  const auto* shared = segment.find<Preamble>(0);
  const Preamble preamble = shared != nullptr ? copy_once(*shared) : Preamble();
  if (preamble.magic != magic) throw damaged(name, "it does not start as reel's files do");
  if (preamble.version != format_version) {
    throw Error(
        Errc::version_mismatch,
        fmt::format(
            "{} has shared-memory format {}, and this program {}; use one release of reel throughout a REEL_DOMAIN",
            (path_ / name).string(), preamble.version, format_version));
  }
  std::byte* header = segment.find(0, size);
  if (header == nullptr) throw damaged(name, "it is cut short");
  return header;
}

bool Folder::is_held(const std::string& name) const {
  const os::Fd fd = open(name);
  return fd && os::is_locked(fd.get(), 0);
}

std::optional<uid_t> Folder::foreign_owner(const std::string& name) const {
  const std::filesystem::path file = path_ / name;
  struct stat status{};
  if (::lstat(file.c_str(), &status) != 0) return std::nullopt;
  const bool refused = !os::Fd::try_open(file, O_RDWR | O_NOFOLLOW) && errno == EACCES;
  return refused || distrusts(status.st_uid) ? std::optional(status.st_uid) : std::nullopt;
}

// /proc/locks shows every open-file-description lock to every user, in any PID namespace.
std::vector<std::string> Folder::unlocked(std::vector<std::string> names) const {
  if (names.empty()) return names;
  // A lock of our own in the same folder shows that the list is there, and spells this file system as we do.
  const os::LockFile probe = os::LockFile::try_open(path_, O_TMPFILE | O_RDWR, private_mode);
  struct stat status{};
  if (!probe || !probe.try_lock(0, os::LockKind::exclusive) || ::fstat(probe.get(), &status) != 0) return {};
  std::string locks;
  // It is read in pieces, and a lock that goes between two of them can hide another from that reading.
  for (int reading = 0; reading < 3; ++reading) {
    std::ifstream list("/proc/locks");
    locks.append(std::istreambuf_iterator<char>(list), {});
  }
  if (locks.find(lock_key(status)) == std::string::npos) return {};
  std::erase_if(names, [&](const std::string& name) {
    return ::lstat((path_ / name).c_str(), &status) == 0 && locks.find(lock_key(status)) != std::string::npos;
  });
  return names;
}

bool Folder::is_foreign_leftover(const std::string& name) const {
  return foreign_owner(name) && !unlocked({name}).empty();
}

std::vector<std::string> Folder::foreign_leftovers(std::string_view prefix) const {
  std::vector<std::string> names = list(prefix);
  std::erase_if(names, [this](const std::string& name) { return !foreign_owner(name); });
  return unlocked(std::move(names));
}

void Folder::remove_if_abandoned(const std::string& name) const {
  const os::LockFile file = open_lock(name);
  // Byte 1 keeps a slower remover from taking a successor's file. Locking byte 0 would make the dead look alive.
  if (file && !os::is_locked(file.get(), 0) && file.try_lock(1, os::LockKind::exclusive) &&
      !os::is_unlinked(file.get()))
    remove(name);
}

void Folder::remove(const std::string& name) const noexcept { ::unlink((path_ / name).c_str()); }

void Folder::remove_if_empty() const noexcept {
  if (!chosen_by_user_) ::rmdir(path_.c_str());
}

Error Folder::damaged(const std::string& name, std::string_view how) const {
  return {Errc::damaged, fmt::format("{} is damaged: {}; restart the programs that use this file",
                                     os::printable((path_ / name).string()), how)};
}

Error Folder::too_little(std::string_view purpose, std::uint64_t needed, std::uint64_t free) const {
  return {Errc::no_space,
          fmt::format("too little shared memory for {}: it needs {}, and {} has {} free; ask for less, or "
                      "enlarge shared memory (in Docker, --shm-size)",
                      purpose, os::format_size(needed), path_.string(), os::format_size(free))};
}

}  // namespace reel::shm

#include "rpc/server_file.hpp"

#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/hash.hpp"
#include "shm/files/room.hpp"

namespace reel::rpc {
namespace {

std::string file_name_of(std::string_view name) {
  return fmt::format("{}{:016x}", shm::owned_prefix, os::name_hash(name));
}

bool is_ours(const os::Fd& file) noexcept {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && status.st_uid == ::geteuid();
}

}  // namespace

ServerFile::ServerFile(std::shared_ptr<shm::Domain> domain, std::string file_name, os::Fd fd, os::LockFile lock)
    : domain_(std::move(domain)), file_name_(std::move(file_name)), lock_(std::move(lock)), segment_(std::move(fd)) {
  header_ = folder().map<ServerHeader>(file_name_, segment_, server_magic);
  identity_ = shm::copy_once(header_->identity);
  if (identity_.message_bytes_max > shm::message_bytes_limit)
    throw folder().damaged(file_name_, "its header makes no sense");
  struct stat status{};
  if (::fstat(segment_.fd(), &status) == 0 && (status.st_mode & 0077U) != 0) access_ = shm::Folder::Access::domain;
}

bool ServerFile::admits(const os::Fd& client) const noexcept {
  return access_ == shm::Folder::Access::domain || is_ours(client);
}

std::vector<std::string> ServerFile::names(const shm::Folder& folder) {
  std::vector<std::string> found;
  for (const std::string& file_name : folder.list(shm::owned_prefix)) {
    if (file_name.find(shm::dependant_mark) != std::string::npos) continue;
    os::Fd fd = os::Fd::try_open(folder.path() / file_name, O_RDWR | O_NOFOLLOW);
    if (!fd || !is_ours(fd) || !os::is_locked(fd.get(), 0)) continue;
    os::Segment segment(std::move(fd));
    try {
      found.push_back(shm::copy_once(folder.map<ServerHeader>(file_name, segment, server_magic)->identity).name.str());
    } catch (const Error&) {
      continue;  // One that is damaged, or of another release, must not hide the others.
    }
  }
  return found;
}

std::shared_ptr<ServerFile> ServerFile::claim(const shm::Folder& folder, const ServerIdentity& identity,
                                              shm::Folder::Access access) {
  const std::string name = identity.name.str();
  const std::string file_name = file_name_of(name);
  // It repeats while another process is removing a dead server's file, or is taking the name too.
  for (int attempt = 0; attempt < 1000; ++attempt) {
    std::shared_ptr<shm::Domain> domain = shm::Domain::join(folder);
    if (folder.is_held(file_name)) break;
    folder.remove_if_abandoned(file_name);
    shm::make_room(*domain, {.bytes = sizeof(ServerHeader)});
    os::LockFile lock = folder.create(file_name, std::as_bytes(std::span(&identity, 1)), sizeof(ServerHeader),
                                      os::LockKind::exclusive, "a server", access);
    os::Fd fd = lock ? folder.open(file_name) : os::Fd();
    if (fd && !os::is_unlinked(lock.get()))
      return std::make_shared<ServerFile>(std::move(domain), file_name, std::move(fd), std::move(lock));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  throw Error(Errc::in_use, fmt::format("another server has the name '{}' in {}; stop it, or choose another name",
                                        os::printable(name), folder.path().string()));
}

std::shared_ptr<ServerFile> ServerFile::find(const shm::Folder& folder, std::string_view name) {
  // Joining comes first, also where there is no server: it cleans up after a dead one.
  std::shared_ptr<shm::Domain> domain = shm::Domain::join(folder);
  std::string file_name = file_name_of(name);
  os::Fd fd = folder.open(file_name);
  if (!fd || !os::is_locked(fd.get(), 0)) return nullptr;
  auto file = std::make_shared<ServerFile>(std::move(domain), std::move(file_name), std::move(fd), os::LockFile());
  return file->identity().name.str() == name ? file : nullptr;
}

void ServerFile::remove_predecessors_clients() const {
  for (const std::string& name : folder().list(file_name_ + shm::dependant_mark)) {
    if (!name.starts_with(client_prefix())) folder().remove(name);
  }
}

void ServerFile::release() noexcept {
  if (!lock_) return;
  // While we hold the lock, nobody else removes or replaces the file.
  if (!deleted()) folder().remove(file_name_);
  lock_ = {};
  domain_->sweep();
}

std::string ServerFile::client_prefix() const {
  return fmt::format("{}{}{:016x}-", file_name_, shm::dependant_mark, identity_.id);
}

}  // namespace reel::rpc

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rpc/layout.hpp"
#include "shm/files/domain.hpp"

namespace reel::rpc {

/// A server's file, checked and mapped, as its server or a client holds it.
class ServerFile {
 public:
  /// Takes the name for a server. Throws Error(in_use) if a living one has it.
  static std::shared_ptr<ServerFile> claim(const shm::Folder& folder, const ServerIdentity& identity,
                                           shm::Folder::Access access = shm::Folder::Access::domain);
  /// Null unless a living server has `name`. Throws Error if the file is damaged or of another version.
  static std::shared_ptr<ServerFile> find(const shm::Folder& folder, std::string_view name);
  /// The names of the living servers of this user. It leaves the domain as it is.
  static std::vector<std::string> names(const shm::Folder& folder);

  ServerFile(std::shared_ptr<shm::Domain> domain, std::string file_name, os::Fd fd, os::LockFile lock);
  ~ServerFile() { release(); }
  /// For the server: removes the files that clients made for earlier servers of this name.
  void remove_predecessors_clients() const;
  /// For the server: gives the name up, and removes the files of clients that it has not seen.
  void release() noexcept;

  [[nodiscard]] const shm::Domain& domain() const noexcept { return *domain_; }
  [[nodiscard]] const shm::Folder& folder() const noexcept { return domain_->folder(); }
  [[nodiscard]] const ServerIdentity& identity() const noexcept { return identity_; }
  [[nodiscard]] ServerHeader& header() const noexcept { return *header_; }
  /// By its mode. Its clients' files get the same, so that nobody else can write a call into them.
  [[nodiscard]] shm::Folder::Access access() const noexcept { return access_; }
  /// For the server: whether the owner of a client's file may call.
  [[nodiscard]] bool admits(const os::Fd& client) const noexcept;
  /// How the names of the files of this very server's clients start.
  [[nodiscard]] std::string client_prefix() const;
  [[nodiscard]] bool lives() const noexcept { return os::is_locked(segment_.fd(), 0); }
  [[nodiscard]] bool deleted() const noexcept { return os::is_unlinked(segment_.fd()); }

 private:
  std::shared_ptr<shm::Domain> domain_;
  std::string file_name_;
  os::LockFile lock_;
  os::Segment segment_;
  ServerHeader* header_ = nullptr;
  ServerIdentity identity_;
  shm::Folder::Access access_ = shm::Folder::Access::user;
};

}  // namespace reel::rpc

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file/lock_file.hpp"
#include "os/file/segment.hpp"
#include "reel/bytes.hpp"
#include "reel/error.hpp"
#include "shm/files/layout.hpp"

namespace reel::shm {

/// The folder that holds one domain's files, and how they are made and opened.
class Folder {
 public:
  /// Who may open a file: whoever shares the domain, or this user alone.
  enum class Access { domain, user };

  /// From REEL_DOMAIN, REEL_SHM_DIR and REEL_SHM_MODE. Throws Error if one is malformed.
  static Folder from_environment();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  /// The names in it that start with `prefix`; none if the folder is gone.
  [[nodiscard]] std::vector<std::string> list(std::string_view prefix) const;

  /// Builds a file unnamed, with `size` bytes reserved, `head` at its start and byte 0 locked as `kind`, and only then
  /// names it, so that nobody sees it incomplete or ownerless. Empty if the name is taken or the folder just vanished.
  /// `purpose` completes "too little shared memory for ...".
  [[nodiscard]] os::LockFile create(const std::string& name, ByteView head, std::uint64_t size, os::LockKind kind,
                                    std::string_view purpose, Access access = Access::domain) const;
  /// Another descriptor for locks. Empty if the file is gone.
  [[nodiscard]] os::LockFile open_lock(const std::string& name) const;
  /// A descriptor for mapping. Empty if the file is gone.
  [[nodiscard]] os::Fd open(const std::string& name) const;
  /// The header of the file `name`, which `segment` has open. Throws Error unless it has `magic` and our version.
  template <class Header>
  [[nodiscard]] Header* map(const std::string& name, os::Segment& segment, const std::array<char, 8>& magic) const {
    return reinterpret_cast<Header*>(map(name, segment, magic, sizeof(Header)));
  }
  /// Whether the file exists and its maker, who locks byte 0, lives.
  [[nodiscard]] bool is_held(const std::string& name) const;
  /// The file's owner, if it is there and its owner or mode keeps us from using it.
  [[nodiscard]] std::optional<uid_t> foreign_owner(const std::string& name) const;
  /// Whether we may not use the file, and its maker is surely gone. Slow for such a file.
  [[nodiscard]] bool is_foreign_leftover(const std::string& name) const;
  /// All such files whose names start with `prefix`.
  [[nodiscard]] std::vector<std::string> foreign_leftovers(std::string_view prefix) const;

  /// Removes a file whose maker is gone, safely even if its name can be used again.
  void remove_if_abandoned(const std::string& name) const;
  void remove(const std::string& name) const noexcept;
  /// Removes the folder if it is empty and was not the user's choice.
  void remove_if_empty() const noexcept;

  [[nodiscard]] Error damaged(const std::string& name, std::string_view how) const;
  [[nodiscard]] Error too_little(std::string_view purpose, std::uint64_t needed, std::uint64_t free) const;

 private:
  void make() const;
  /// Those of `names` that the kernel lists no lock on; none if its list cannot be trusted.
  [[nodiscard]] std::vector<std::string> unlocked(std::vector<std::string> names) const;
  [[nodiscard]] bool distrusts(uid_t owner) const noexcept;
  std::byte* map(const std::string& name, os::Segment& segment, const std::array<char, 8>& magic,
                 std::uint64_t size) const;
  /// Throws unless `fd` is usable, or is -1 because the file is gone.
  void check_access(const std::string& name, int fd) const;

  std::filesystem::path path_;
  bool chosen_by_user_ = false;
  std::optional<mode_t> shared_mode_;
};

}  // namespace reel::shm

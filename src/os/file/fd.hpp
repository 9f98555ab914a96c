#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <utility>

#include <sys/types.h>

namespace reel::os {

/// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) noexcept : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  /// Opens close-on-exec. Empty on failure, with errno set.
  static Fd try_open(const std::filesystem::path& path, int flags, mode_t mode = 0) noexcept;
  /// The same, but throws Error.
  static Fd open(const std::filesystem::path& path, int flags, mode_t mode = 0);

  [[nodiscard]] int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }
  int release() noexcept { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

/// Fills `buffer` from `offset`; less only at the end of the file. Throws Error.
std::size_t read_at(int fd, std::span<std::byte> buffer, std::uint64_t offset);
/// Writes all of `bytes` at `offset`. Throws Error.
void write_at(int fd, std::span<const std::byte> bytes, std::uint64_t offset);
[[nodiscard]] std::uint64_t file_size(int fd);
/// Whether the file that `fd` has open has lost its last name.
[[nodiscard]] bool is_unlinked(int fd) noexcept;
/// Whether `path` leads to the file that `fd` has open. False when in doubt.
[[nodiscard]] bool is_at(int fd, const std::filesystem::path& path) noexcept;
/// Gives a file made with O_TMPFILE its name. False with errno set, also if the name is taken.
[[nodiscard]] bool link_unnamed(int fd, const std::filesystem::path& path);
/// The bytes that an ordinary user can still allocate on the file system of `fd`.
[[nodiscard]] std::uint64_t free_space(int fd);
/// The same, less a reserve that optional uses should leave to essential ones: a quarter of the whole, up to 64 MiB.
[[nodiscard]] std::uint64_t spare_space(int fd);

}  // namespace reel::os

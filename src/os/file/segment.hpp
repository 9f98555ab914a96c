#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "os/file/fd.hpp"

namespace reel::os {

/// A file mapped shared, which any process may grow. Pointers into it stay valid, from any thread, until it is
/// destroyed; its members are for one thread at a time.
class Segment {
 public:
  explicit Segment(Fd fd) noexcept : fd_(std::move(fd)) {}
  Segment(Segment&& other) noexcept = default;
  Segment& operator=(Segment&& other) = delete;
  ~Segment();

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  /// The `size` bytes at `offset`, or null if the file does not have them. No system call unless the file grew.
  [[nodiscard]] std::byte* find(std::uint64_t offset, std::uint64_t size) {
    if (!has(offset, size)) follow_growth();
    return has(offset, size) ? base_ + offset : nullptr;
  }
  template <class T>
  [[nodiscard]] T* find(std::uint64_t offset) {
    return reinterpret_cast<T*>(find(offset, sizeof(T)));
  }

 private:
  [[nodiscard]] bool has(std::uint64_t offset, std::uint64_t size) const {
    return offset < size_ && size <= size_ - offset;
  }
  void follow_growth();

  Fd fd_;
  std::byte* base_ = nullptr;
  std::uint64_t size_ = 0;
  std::vector<std::span<std::byte>> mappings_;
};

/// The reserve that spare_space() leaves out, on a file system of `total` bytes.
[[nodiscard]] std::uint64_t kept_free(std::uint64_t total) noexcept;
/// Allocates a range of a file, growing it if need be, so that touching the range cannot raise SIGBUS.
/// False, with nothing allocated, if there is no room.
[[nodiscard]] bool reserve(int fd, std::uint64_t offset, std::uint64_t size);
/// Gives a range's memory back. It must not be touched again.
void discard(int fd, std::uint64_t offset, std::uint64_t size) noexcept;

}  // namespace reel::os

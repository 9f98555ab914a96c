// Where records are read from: a file, or a chunk in memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "os/copy.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"
#include "reel/bytes.hpp"

namespace reel::formats::mcap {

/// Uninitialised memory that only grows.
class Buffer {
 public:
  /// Of what it held, only the first `kept` bytes stay.
  [[nodiscard]] std::span<std::byte> room(std::size_t size, std::size_t kept = 0) {
    if (size > capacity_) {
      capacity_ = size + size / 8;  // Chunks differ a little in size.
      auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity_);
      os::copy({data_.get(), kept}, larger.get());
      data_ = std::move(larger);
    }
    return {data_.get(), size};
  }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::size_t capacity_ = 0;
};

[[nodiscard]] inline ByteView without_final_zeros(ByteView bytes) {
  while (!bytes.empty() && bytes.back() == std::byte{0}) bytes = bytes.first(bytes.size() - 1);
  return bytes;
}

class Source {
 public:
  explicit Source(ByteView memory) noexcept : held_(memory), size_(memory.size()) {}
  /// The first `size` bytes of a file, which must stay open.
  Source(const os::Fd& file, std::uint64_t size) noexcept : fd_(file.get()), size_(size) {}

  /// Fewer bytes only at the end. They are valid until the next call. Throws Error.
  [[nodiscard]] ByteView at(std::uint64_t offset, std::size_t size) {
    if (offset >= size_) return {};
    size = std::min<std::uint64_t>(size, size_ - offset);
    if (offset < start_ || offset + size > start_ + held_.size()) {
      held_ = {};
      start_ = offset;
      const std::span<std::byte> room = window_.room(std::max(size, window_bytes));
      held_ = room.first(os::read_at(fd_, room, offset));
      size = std::min(size, held_.size());
    }
    return held_.subspan(offset - start_, size);
  }

 private:
  /// Small, since a pass over a file's records mostly leaps from one large record to the next.
  static constexpr std::size_t window_bytes = 8 * os::kib;

  int fd_ = -1;
  Buffer window_;
  ByteView held_;
  std::uint64_t start_ = 0;
  std::uint64_t size_;
};

}  // namespace reel::formats::mcap

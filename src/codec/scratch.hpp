#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace reel::codec {

/// Uninitialised room for a compressor's worst case. An encoder copies its result out, at its exact size.
/// A thread's next Scratch reuses the memory, which spares it the page faults.
class Scratch {
 public:
  explicit Scratch(std::size_t size) : size_(size) {
    std::swap(block_, spare());
    if (block_.capacity < size) block_ = {std::make_unique_for_overwrite<std::byte[]>(size), size};
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (block_.capacity <= kept_bytes_max) std::swap(block_, spare());
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return {block_.data.get(), size_}; }

 private:
  /// Enough for a 1080p frame in either codec. It lies outside the recorder's memory budget, so more is not kept.
  static constexpr std::size_t kept_bytes_max = std::size_t{16} << 20;

  struct Block {
    std::unique_ptr<std::byte[]> data;
    std::size_t capacity = 0;
  };

  static Block& spare() noexcept {
    thread_local Block block;
    return block;
  }

  Block block_;
  std::size_t size_;
};

}  // namespace reel::codec

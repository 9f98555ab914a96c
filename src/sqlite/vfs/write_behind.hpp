#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <vector>

#include "os/file/write_queue.hpp"
#include "reel/bytes.hpp"

namespace reel::sqlite {

/// Joins small writes to one file, which come roughly in order, into large ones, and lets those finish later.
///
/// Calls return 0, or the failure of any earlier write. A failure is returned once, and then nothing is held any more:
/// whatever was written since the last successful flush() may or may not be in the file.
class WriteBehind {
 public:
  struct Shape {
    std::size_t chunk_bytes = 0;  ///< The size of a large write, and its alignment in the file.
    std::size_t gathering = 0;    ///< How many chunks may wait for their missing parts.
    std::size_t chunks = 0;       ///< How many there are, with those under way.
  };
  /// Writes at once, and gives 0 or a failure. It must not throw.
  using WriteNow = std::function<int(ByteView bytes, std::int64_t offset)>;

  /// `write_now` does the writes that `queue` failed at, and all if that is null. A byte's address is aligned like its
  /// offset, as direct I/O needs.
  WriteBehind(Shape shape, std::unique_ptr<os::WriteQueue> queue, WriteNow write_now);
  ~WriteBehind() { discard(); }

  [[nodiscard]] int write(ByteView bytes, std::int64_t offset) noexcept;
  /// Sees to it that the file has what was written to this range.
  [[nodiscard]] int settle(std::int64_t offset, std::size_t size) noexcept;
  /// The same for the whole file.
  [[nodiscard]] int flush() noexcept;
  /// Drops what has not been started, and waits for the rest.
  void discard() noexcept;

 private:
  struct Range {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    [[nodiscard]] bool overlaps(Range other) const noexcept { return begin < other.end && other.begin < end; }
  };
  struct Chunk {
    std::byte* memory = nullptr;
    std::int64_t offset = 0;
    std::vector<Range> filled;  ///< In order, and apart.

    void fill(ByteView bytes, std::int64_t at) noexcept;
    [[nodiscard]] ByteView view(Range range) const noexcept;
  };
  struct Sent {
    Chunk* chunk = nullptr;
    Range range;
    bool frees_chunk = false;
  };

  /// Makes the chunk that starts at `offset` the last of `gathering_`.
  void select(std::int64_t offset) noexcept;
  void send(std::size_t index) noexcept;
  void finish_oldest() noexcept;
  void finish_overlapping(Range range) noexcept;
  [[nodiscard]] int outcome() noexcept;

  Shape shape_;
  std::unique_ptr<std::byte, decltype(&std::free)> memory_;
  std::unique_ptr<os::WriteQueue> queue_;
  WriteNow write_now_;
  // No vector grows after construction, so nothing throws.
  std::vector<Chunk> chunks_;
  std::vector<Chunk*> free_;
  std::vector<Chunk*> gathering_;  ///< The one that was last written to is last.
  std::vector<Sent> sent_;         ///< The oldest is first. None overlaps another.
  int failure_ = 0;
};

}  // namespace reel::sqlite

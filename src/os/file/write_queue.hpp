#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace reel::os {

/// Writes to one file that go on while their caller does. Use from one thread at a time.
class WriteQueue {
 public:
  /// The most writes that may be unfinished.
  static constexpr std::size_t depth = 32;

  struct Write {
    std::span<const std::byte> bytes;  ///< They must stay as they are until the write is finished.
    std::uint64_t offset = 0;
  };

  // `fd` must outlive the queue.

  /// For direct I/O: on io_uring, or on threads where the host has none or REEL_IO says `threads`.
  [[nodiscard]] static std::unique_ptr<WriteQueue> direct(int fd);
  /// For the page cache: start() copies the bytes there, and has the kernel begin to write back each MiB that is
  /// complete. io_uring would only hand that copy to another thread.
  [[nodiscard]] static std::unique_ptr<WriteQueue> buffered(int fd);

  /// Finish every write first.
  virtual ~WriteQueue() = default;

  /// Unfinished writes reach the file in any order.
  virtual void start(Write write) noexcept = 0;
  /// Waits for the oldest unfinished write. False if some of it may not have been written.
  [[nodiscard]] virtual bool finish_oldest() noexcept = 0;
};

}  // namespace reel::os

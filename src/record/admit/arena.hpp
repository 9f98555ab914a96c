#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "os/clock.hpp"
#include "os/wait/mutex.hpp"
#include "reel/bytes.hpp"

namespace reel::record {

/// Bytes that last as long as any copy of this does.
struct Held {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;

  [[nodiscard]] static Held of(Bytes own);
};

/// Memory for the backlog, which leaves in about the order that it came. Small things lie side by side in slabs, so a
/// hundred messages cost one allocation. Slabs and large things are used again, which spares the kernel from mapping
/// and clearing every page anew. Thread-safe; what it gives out may outlive it.
class Arena {
 public:
  static constexpr std::chrono::seconds usual_idle_max{2};

  /// It keeps up to `spare_bytes_max` that nobody holds, and `batch_bytes` more for as long as they serve: a commit
  /// gives a whole batch back at once, and the next needs as much. What has lain unused for `idle_max`, as after a
  /// stall, is freed when the next block comes back.
  explicit Arena(std::size_t spare_bytes_max, os::Duration idle_max = usual_idle_max, std::size_t batch_bytes = 0);

  /// Uninitialised, and aligned for any type. A small one keeps its whole slab alive.
  [[nodiscard]] Held take(std::size_t size);
  /// The same, but never in a slab: for what is dropped long before its neighbours.
  [[nodiscard]] Held take_apart(std::size_t size);

  template <class Value>
  [[nodiscard]] std::shared_ptr<Value> make(Value value) {
    return std::allocate_shared<Value>(Once<Value>{take(sizeof(Value) + counts_bytes_max)}, std::move(value));
  }

 private:
  /// Room for what a shared_ptr keeps beside its value.
  static constexpr std::size_t counts_bytes_max = 64;

  /// An allocator for one shared_ptr, which keeps a copy of it until its own memory is no longer needed.
  template <class Value>
  struct Once {
    using value_type = Value;

    explicit Once(Held given) noexcept : room(std::move(given)) {}
    template <class Other>
    explicit Once(const Once<Other>& other) noexcept : room(other.room) {}

    Value* allocate(std::size_t count) {
      if (count * sizeof(Value) > room.bytes.size()) throw std::bad_alloc();
      return reinterpret_cast<Value*>(room.bytes.data());
    }
    void deallocate(Value* /*memory*/, std::size_t /*count*/) noexcept {}

    Held room;
  };

  class Spares;

  std::shared_ptr<Spares> spares_;
  os::Mutex mutex_;
  Held slab_ REEL_GUARDED_BY(mutex_);  ///< What is left of it.
};

}  // namespace reel::record

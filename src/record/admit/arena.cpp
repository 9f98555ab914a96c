#include "record/admit/arena.hpp"

#include <algorithm>
#include <bit>
#include <list>

#include "os/units.hpp"

namespace reel::record {
namespace {

constexpr std::size_t slab_bytes = 128 * os::kib;
constexpr std::size_t small_bytes_max = slab_bytes / 16;

}  // namespace

Held Held::of(Bytes own) {
  const auto owner = std::make_shared<Bytes>(std::move(own));
  return {*owner, owner};
}

class Arena::Spares {
 public:
  struct Block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t size = 0;
    os::Time given_back;
  };
  /// One block in a list node of its own, so that giving it back allocates nothing.
  using Node = std::list<Block>;

  Spares(std::size_t bytes_max, os::Duration idle_max, std::size_t batch_bytes)
      : bytes_max_(bytes_max), idle_max_(idle_max), batch_bytes_(batch_bytes) {}

  Node take(std::size_t size) {
    Node node;
    os::Lock lock(mutex_);
    if (const auto found = std::ranges::find(blocks_, size, &Block::size); found != blocks_.end()) {
      bytes_ -= size;
      node.splice(node.end(), blocks_, found);
    }
    Node freed;
    while (node.empty() && bytes_ > bytes_max_) drop_oldest(freed);
    lock.unlock();
    freed.clear();
    if (node.empty()) node.push_back({std::make_unique_for_overwrite<std::byte[]>(size), size});
    return node;
  }

  /// Leaves in `node` what is not kept, to be freed outside the lock.
  void give_back(Node& node) noexcept {
    const os::Time now = node.front().given_back = os::coarse_now();
    const os::Lock lock(mutex_);
    bytes_ += node.front().size;
    blocks_.splice(blocks_.begin(), node);
    while (!blocks_.empty() && (bytes_ > bytes_max_ + batch_bytes_ || blocks_.size() > blocks_max ||
                                now - blocks_.back().given_back > idle_max_)) {
      drop_oldest(node);
    }
  }

 private:
  static constexpr std::size_t blocks_max = 2048;  // Bounds the search.

  void drop_oldest(Node& freed) noexcept REEL_REQUIRES(mutex_) {
    bytes_ -= blocks_.back().size;
    freed.splice(freed.end(), blocks_, std::prev(blocks_.end()));
  }

  std::size_t bytes_max_;
  os::Duration idle_max_;
  std::size_t batch_bytes_;
  os::Mutex mutex_;
  /// The last to come back is first: it is the likeliest to be in a cache.
  std::list<Block> blocks_ REEL_GUARDED_BY(mutex_);
  std::size_t bytes_ REEL_GUARDED_BY(mutex_) = 0;
};

Arena::Arena(std::size_t spare_bytes_max, os::Duration idle_max, std::size_t batch_bytes)
    : spares_(std::make_shared<Spares>(spare_bytes_max, idle_max, batch_bytes)) {}

Held Arena::take(std::size_t size) {
  if (size > small_bytes_max) return take_apart(size);
  const std::size_t padded = os::round_up(size, alignof(std::max_align_t));
  const os::Lock lock(mutex_);
  if (padded > slab_.bytes.size()) slab_ = take_apart(slab_bytes);
  return {std::exchange(slab_.bytes, slab_.bytes.subspan(padded)).first(size), slab_.owner};
}

Held Arena::take_apart(std::size_t size) {
  struct Loan {
    Loan(std::shared_ptr<Spares> from, std::size_t bytes) : spares(std::move(from)), node(spares->take(bytes)) {}
    ~Loan() { spares->give_back(node); }

    std::shared_ptr<Spares> spares;
    Spares::Node node;
  };
  // Sixteen sizes to each doubling, so that messages of about one size fit each other's blocks.
  const auto loan =
      std::make_shared<Loan>(spares_, os::round_up(size, std::max<std::size_t>(std::bit_floor(size) / 16, 1)));
  return {{loan->node.front().memory.get(), size}, loan};
}

}  // namespace reel::record

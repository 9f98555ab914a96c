#pragma once

#include <atomic>
#include <cassert>
#include <cstddef>
#include <utility>

namespace reel::async {

/// Counts bytes against a limit. Thread-safe, and relaxed throughout: the count guards no data, and whoever waits for
/// room is ordered by the Signal that announces it.
class ByteBudget {
 public:
  /// A share of a budget, which gets it back when this is destroyed. The budget must outlive it. Not thread-safe.
  class Units {
   public:
    Units() = default;
    Units(Units&& other) noexcept { *this += std::move(other); }
    Units& operator=(Units other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Units() { resize(0); }

    /// False if the budget refused.
    explicit operator bool() const noexcept { return budget_ != nullptr; }
    [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
    /// For memory that exists already, such as an encoding larger than its source. It may overdraw the budget.
    void resize(std::size_t bytes) noexcept {
      if (bytes != bytes_) budget_->used_.fetch_add(bytes - bytes_, std::memory_order_relaxed);  // Less wraps around.
      bytes_ = bytes;
    }
    Units& operator+=(Units&& other) noexcept {
      assert(budget_ == nullptr || other.budget_ == nullptr || budget_ == other.budget_);
      if (other.budget_ != nullptr) budget_ = other.budget_;
      bytes_ += std::exchange(other.bytes_, 0);
      return *this;
    }

   private:
    friend class ByteBudget;
    Units(ByteBudget& budget, std::size_t bytes) noexcept : budget_(&budget), bytes_(bytes) {}

    ByteBudget* budget_ = nullptr;
    std::size_t bytes_ = 0;
  };

  explicit ByteBudget(std::size_t limit) noexcept : limit_(limit) {}
  ~ByteBudget() { assert(used() == 0); }

  [[nodiscard]] Units try_take(std::size_t bytes) noexcept {
    std::size_t now = used();
    while (fits(now, bytes)) {
      if (used_.compare_exchange_weak(now, now + bytes, std::memory_order_relaxed)) return {*this, bytes};
    }
    return {};
  }
  /// It may overdraw the budget.
  [[nodiscard]] Units take(std::size_t bytes) noexcept {
    used_.fetch_add(bytes, std::memory_order_relaxed);
    return {*this, bytes};
  }

  [[nodiscard]] bool has_room(std::size_t bytes) const noexcept { return fits(used(), bytes); }
  [[nodiscard]] std::size_t used() const noexcept { return used_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }

 private:
  [[nodiscard]] bool fits(std::size_t now, std::size_t bytes) const noexcept {
    return now <= limit_ && bytes <= limit_ - now;
  }

  std::size_t limit_;
  std::atomic<std::size_t> used_{0};
};

}  // namespace reel::async

#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "bridge.hpp"

namespace reel::python {

/// Carries items from C++'s threads to one of Python's, in batches. Thread-safe.
template <class Item>
class Queue {
 public:
  /// It is full once its items' weights add up to `capacity`.
  explicit Queue(std::size_t capacity) : capacity_(capacity) {}

  /// Waits for room, unless or until `stop` is requested. False if there is none.
  bool push(Item item, std::size_t weight, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this] { return weight_ < capacity_; })) return false;
    items_.push_back(std::move(item));
    weight_ += weight;
    changed_.notify_all();
    return true;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

  /// Waits for items. Empty once it is closed and drained. Throws as WithoutGil::look_up() does, taking nothing.
  std::vector<Item> take(WithoutGil& released, const std::stop_token& stop = {}) {
    for (;; released.look_up(stop)) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait_for(lock, os::tick, [this] { return !items_.empty() || closed_; })) continue;
      weight_ = 0;
      changed_.notify_all();
      return std::exchange(items_, {});
    }
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable_any changed_;
  std::vector<Item> items_;
  std::size_t weight_ = 0;
  bool closed_ = false;
};

}  // namespace reel::python

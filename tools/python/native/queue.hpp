#pragma once

#include <condition_variable>
#include <deque>
#include <limits>
#include <memory>
#include <stop_token>
#include <utility>

#include "bridge.hpp"
#include "os/wait/mutex.hpp"

namespace reel::python {

/// Carries items from C++ to Python's threads, each to one of them and in order. Waiting and taking are separate, so
/// that a wait that is cancelled or interrupted has taken nothing. Thread-safe.
template <class Item>
class Queue {
 public:
  /// It is full once its items' weights add up to `capacity`.
  explicit Queue(std::size_t capacity = std::numeric_limits<std::size_t>::max()) : capacity_(capacity) {}

  /// Waits for room, unless or until `stop` is requested. False if there is none.
  bool push(Item item, std::size_t weight = 0, const std::stop_token& stop = {}) {
    auto entry = std::make_shared<const Entry>(std::move(item), weight);
    os::Lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this]() REEL_REQUIRES(mutex_) { return weight_ < capacity_; })) return false;
    entries_.push_back(std::move(entry));
    weight_ += weight;
    changed_.notify_all();
    return true;
  }

  void close() {
    const os::Lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

  /// Waits for an item. False once it is closed and drained. Throws as WithoutGil::look_up() does.
  bool wait(WithoutGil& released, const std::stop_token& stop = {}) {
    for (;; released.look_up(stop)) {
      os::Lock lock(mutex_);
      const auto has_news = [this]() REEL_REQUIRES(mutex_) { return !entries_.empty() || closed_; };
      if (changed_.wait_for(lock, os::tick, has_news)) return !entries_.empty();
    }
  }

  [[nodiscard]] bool empty() { return first() == nullptr; }

  /// Takes the first item, as `make(item)`; None if there is none. Call it with the GIL. `make` may run Python, and
  /// with that other threads and the handlers of signals, so the item goes only afterwards, and only if nobody was
  /// quicker.
  py::object take(const auto& make) {
    while (const std::shared_ptr<const Entry> entry = first()) {
      py::object made = make(entry->item);
      const os::Lock lock(mutex_);
      if (entries_.empty() || entries_.front() != entry) continue;
      entries_.pop_front();
      weight_ -= entry->weight;
      // A full queue's writer sleeps until there is room for many.
      if (weight_ <= capacity_ / 2 && weight_ + entry->weight > capacity_ / 2) changed_.notify_all();
      return made;
    }
    return py::none();
  }

 private:
  struct Entry {
    Item item;
    std::size_t weight;
  };

  std::shared_ptr<const Entry> first() {
    const os::Lock lock(mutex_);
    return entries_.empty() ? nullptr : entries_.front();
  }

  std::size_t capacity_;
  os::Mutex mutex_;  ///< Its holder never waits for the GIL.
  std::condition_variable_any changed_;
  std::deque<std::shared_ptr<const Entry>> entries_ REEL_GUARDED_BY(mutex_);
  std::size_t weight_ REEL_GUARDED_BY(mutex_) = 0;
  bool closed_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::python

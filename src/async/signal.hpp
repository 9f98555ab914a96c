#pragma once

#include <functional>
#include <list>
#include <utility>

#include "os/wait/mutex.hpp"

namespace reel::async {

/// Tells listeners, from any thread, that some state has changed.
class Signal {
 public:
  /// Listens for as long as it lives. Once it is destroyed, its function is not running and never will.
  class Listener {
   public:
    /// `heard` runs on the notifying thread, and must be quick and leave the signal alone.
    Listener(Signal& signal, std::function<void()> heard) : signal_(signal) {
      const os::Lock lock(signal_.mutex_);
      entry_ = signal_.listeners_.insert(signal_.listeners_.end(), std::move(heard));
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() {
      const os::Lock lock(signal_.mutex_);
      signal_.listeners_.erase(entry_);
    }

   private:
    Signal& signal_;
    std::list<std::function<void()>>::iterator entry_;
  };

  /// Call it after the change, holding no lock that a listener takes.
  void notify() {
    const os::Lock lock(mutex_);
    for (const auto& heard : listeners_) heard();
  }

 private:
  os::Mutex mutex_;
  std::list<std::function<void()>> listeners_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::async

#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace reel::async {

/// Named threads that run an Asio context, for files that should not pay for compiling Asio. Thread-safe.
class Pool {
 public:
  /// `name` must be a literal. 0 threads are one for each core, from two to eight.
  Pool(const char* name, unsigned threads);
  /// Finishes every task that was posted.
  ~Pool();

  [[nodiscard]] std::size_t threads() const noexcept;
  /// `task` must not throw.
  void post(std::function<void()> task);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel::async

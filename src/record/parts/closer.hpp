#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "os/wait/mutex.hpp"
#include "record/parts/retention.hpp"
#include "record/queue/handover.hpp"

namespace reel::record {

/// Warns if a closed file has had to keep its sidecars.
void warn_of_sidecars(const store::Writer& writer, const std::filesystem::path& file, const Log& log);

/// Closes finished parts, and then deletes old ones, apart from the writer, so that neither holds up the next part.
/// Thread-safe.
class Closer {
 public:
  /// Each open part holds descriptors and a page cache.
  static constexpr std::size_t parts_max = 4;

  /// All its rows are on the device.
  struct Part {
    std::unique_ptr<store::Writer> writer;
    std::filesystem::path file;
    std::vector<RunEvent> last_events;
    PartOrders orders;
    std::optional<store::PartNumbers> removed;  ///< What it is to note. The Closer fills it in.
  };

  /// The references must outlive it. `failed` is called, from close_next(), for a part that cannot be closed.
  Closer(const RecorderOptions& options, const RunFiles& files, Handover& handover, Log& log,
         std::function<void(const std::exception&)> failed);

  // For the writer.

  /// Blocks until fewer than `parts` are open, as the writer would on the disk, but not for a close that has been stuck
  /// for a moment. Says whether they are.
  [[nodiscard]] bool wait_for_fewer_than(std::size_t parts);
  void close(Part part);
  /// Unset until it has dealt with every part; then whether all are closed.
  [[nodiscard]] std::optional<bool> all_closed() const;
  [[nodiscard]] Retention& retention() noexcept { return retention_; }

  // For its own coroutine. The handover is notified when a part comes or goes.

  [[nodiscard]] bool has_waiting() const { return !all_closed().has_value(); }
  /// Closes the first open part. False if that part is locked, and goes behind the others.
  [[nodiscard]] bool close_next();

  /// Only a hint.
  [[nodiscard]] bool locked_out() const noexcept { return locked_out_.load(std::memory_order_relaxed); }

 private:
  /// False if it is to be tried again.
  [[nodiscard]] bool try_close(Part& part);

  Handover& handover_;
  Log& log_;
  std::function<void(const std::exception&)> failed_;
  std::filesystem::path name_;
  Retention retention_;
  std::atomic<bool> locked_out_{false};

  mutable os::Mutex mutex_;
  std::condition_variable part_left_;
  std::deque<Part> open_ REEL_GUARDED_BY(mutex_);  ///< The first stays in it while it is being closed.
  os::Time moved_at_ REEL_GUARDED_BY(mutex_);      ///< When a part last left, or came to an idle closer.
  bool any_failed_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::record

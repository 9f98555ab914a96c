#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "record/parts/retention.hpp"
#include "record/queue/handover.hpp"

namespace reel::record {

/// Warns if a closed file has had to keep its sidecars.
void warn_of_sidecars(const store::Writer& writer, const std::filesystem::path& file, const Log& log);

/// Closes finished parts, and then deletes old ones, on a thread of its own, so that neither holds up the next part.
/// For the writer's thread.
class Closer {
 public:
  /// All its rows are on the device.
  struct Part {
    std::unique_ptr<store::Writer> writer;
    std::filesystem::path file;
    std::vector<RunEvent> last_events;
    PartOrders orders;
    std::optional<store::PartNumbers> removed;  ///< What it is to note. The Closer fills it in.
  };

  /// The references must outlive it. `failed` is called, from its thread, for a part that cannot be closed.
  Closer(const RecorderOptions& options, const Series& series, Handover& handover, Log& log,
         std::function<void(const std::exception&)> failed);
  ~Closer();

  /// Whether it takes another part. It waits for that, but not for a close that has been stuck for a moment.
  [[nodiscard]] bool wait_for_room();
  void close(Part part);
  /// Has the run's last part, which the caller is about to close, count towards the size to keep. Returns what that has
  /// to note.
  [[nodiscard]] store::PartNumbers plan_last(const store::Writer& writer);
  /// Waits until it has dealt with every part, and says whether all are closed.
  [[nodiscard]] bool finish();
  [[nodiscard]] Retention& retention() noexcept { return retention_; }

  // Thread-safe, and only hints.
  [[nodiscard]] std::uint64_t kept_bytes() const noexcept { return retention_.bytes(); }
  [[nodiscard]] bool locked_out() const noexcept { return locked_out_.load(std::memory_order_relaxed); }

 private:
  /// Each holds descriptors and a page cache.
  static constexpr std::size_t parts_max = 4;

  void run();
  /// False if it is to be tried again.
  [[nodiscard]] bool try_close(Part& part);

  Handover& handover_;
  Log& log_;
  std::function<void(const std::exception&)> failed_;
  std::filesystem::path name_;
  bool keeps_;
  Retention retention_;
  std::atomic<bool> locked_out_{false};
  bool all_closed_ = true;  ///< The thread's, until it is joined.

  std::mutex mutex_;  // Guards all below but the thread.
  std::condition_variable changed_;
  std::deque<Part> waiting_;
  std::size_t open_ = 0;  ///< Those, and the one being closed.
  os::Time moved_at_;     ///< When a part last left, or came to an idle thread.
  bool finishing_ = false;
  std::jthread thread_;  ///< From the first part on.
};

}  // namespace reel::record

#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <list>
#include <string>

#include "os/wait/mutex.hpp"
#include "record/log.hpp"
#include "record/parts/run_files.hpp"
#include "record/queue/handover.hpp"
#include "store/format/notes.hpp"

namespace reel::record {

/// Deletes a recording's oldest parts to keep it within a size, the offloaded ones first. A part that is closing
/// decides which, and notes those that have no receipt before they go, so that no crash makes them look lost.
/// Thread-safe.
class Retention {
 public:
  /// Without a size to keep it deletes nothing. The references must outlive it.
  Retention(const RecorderOptions& options, const RunFiles& files, Handover& handover, Log& log);

  /// Takes a part that is about to be closed, and returns what that has to note. Unless it `is_last`, as much room
  /// again is left for the next, if the recorder always has one.
  [[nodiscard]] store::PartNumbers plan(const store::Writer& writer, bool is_last);
  /// The part has been closed, with `noted`, and renamed from `was` to `file`. Deletes those parts.
  void closed(const std::filesystem::path& was, const std::filesystem::path& file, const store::PartNumbers& noted);

  /// All that are deleted or about to be, also by earlier runs. It never waits for the disk.
  [[nodiscard]] store::PartNumbers removed() const;
  /// What the closed parts take. Only a hint.
  [[nodiscard]] std::uint64_t bytes() const noexcept { return bytes_.load(std::memory_order_relaxed); }

 private:
  struct Part {
    std::filesystem::path name;  ///< In the folder, which may be renamed.
    std::uint64_t bytes = 0;
    bool is_open = false;
    bool spared = false;       ///< For good: it has a mark, or is not ours.
    std::uint64_t number = 0;  ///< Set once it is to go.
    bool told = false;
    bool offloaded = false;
  };

  /// Brings `offloaded` up to date. False if the recording is not being offloaded.
  bool read_receipt(const std::filesystem::path& folder) REEL_REQUIRES(mutex_);
  /// Reads the file, and says whether it may go now. If so, it is offloaded or among removed().
  [[nodiscard]] bool condemn(Part& part, const std::filesystem::path& folder) REEL_REQUIRES(mutex_);
  void tell_of_overrun(bool overruns) REEL_REQUIRES(mutex_);
  void tell_that_it_stays(Part& part, const std::filesystem::path& file, const std::exception& error);

  const RecorderOptions& options_;
  std::string id_;
  Handover& handover_;
  Log& log_;
  std::atomic<std::uint64_t> bytes_{0};

  os::Mutex mutex_;                                ///< Held while files are read and deleted.
  std::list<Part> parts_ REEL_GUARDED_BY(mutex_);  ///< The oldest first.
  bool has_last_ REEL_GUARDED_BY(mutex_) = false;
  bool overruns_ REEL_GUARDED_BY(mutex_) = false;

  mutable os::Mutex removed_mutex_;
  store::PartNumbers removed_ REEL_GUARDED_BY(removed_mutex_);
};

}  // namespace reel::record

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "record/admit/entry.hpp"

namespace reel::record {

/// Counts a loss, or a message that is set aside, into a report that no file speaks for.
void count_miss(const Entry& entry, Report& report);

/// Losses, with those that continue one another merged.
class LossList {
 public:
  /// Adds a loss as it is, or a message as lost to `cause`.
  void add(const Entry& entry, std::string_view cause);
  [[nodiscard]] const std::vector<Entry>& entries() const noexcept { return entries_; }
  [[nodiscard]] std::vector<Entry> take() && { return std::move(entries_); }
  /// Counts them into `report`, for when they could not be written.
  void add_to(Report& report) const;

 private:
  std::vector<Entry> entries_;
  /// By stream, publisher and cause.
  std::map<std::tuple<const Stream*, std::uint64_t, std::string>, std::size_t> latest_;
};

/// The reorder buffer: entries go in in arrival order, become ready in any order, and leave from the front only, so
/// the file is always a prefix of what was accepted. Not thread-safe.
class Backlog {
 public:
  /// Gives a message the next arrival number.
  void push(std::shared_ptr<Entry> entry);
  /// Call it after an entry has become ready.
  void advance() noexcept;

  /// The ready entries at the front, up to `count_max` and about `bytes_max`. They stay until they are popped.
  [[nodiscard]] std::vector<const Entry*> front(std::size_t bytes_max, std::size_t count_max = SIZE_MAX) const;
  /// Moves the first `count` entries to the caller.
  [[nodiscard]] std::vector<std::shared_ptr<Entry>> pop(std::size_t count);

  [[nodiscard]] const std::deque<std::shared_ptr<Entry>>& entries() const noexcept { return entries_; }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] bool has_ready() const noexcept { return ready_count_ > 0; }
  [[nodiscard]] std::size_t ready_bytes() const noexcept { return ready_bytes_; }
  /// The message at the front, if it is waiting for its encoder.
  [[nodiscard]] const Entry* blocker() const noexcept {
    return empty() || has_ready() ? nullptr : entries_.front().get();
  }
  /// When the first message was published, ready or not; Time::max() if there is none.
  [[nodiscard]] os::Time oldest() const noexcept;
  /// How many messages have been pushed, and how many of them popped.
  [[nodiscard]] std::uint64_t accepted() const noexcept { return accepted_; }
  [[nodiscard]] std::uint64_t committed() const noexcept { return committed_; }
  /// The same of all entries, numbered or not.
  [[nodiscard]] std::uint64_t pushed() const noexcept { return popped_ + entries_.size(); }
  [[nodiscard]] std::uint64_t popped() const noexcept { return popped_; }

 private:
  std::deque<std::shared_ptr<Entry>> entries_;
  std::size_t ready_count_ = 0;
  std::size_t ready_bytes_ = 0;
  std::uint64_t accepted_ = 0;
  std::uint64_t committed_ = 0;
  std::uint64_t popped_ = 0;
};

}  // namespace reel::record

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "record/queue/backlog.hpp"
#include "record/queue/pauses.hpp"
#include "reel/report.hpp"

namespace reel::record {

/// A wish for a closed part with what was published before `time`: a split, or a black box's snapshot.
struct PartOrder {
  std::uint64_t arrival = 0;  ///< Of the first message after it. Known by the time that the writer gets it.
  os::Time time;
  bool is_snapshot = false;
  std::vector<std::string> alarms;            ///< Of the sources that could not hear a publisher then.
  std::optional<std::filesystem::path> file;  ///< Once it is closed. Only Commands touches it.
};
using PartOrders = std::vector<std::shared_ptr<PartOrder>>;

/// What other threads ask of the writer, in order. Arrival numbers count from the start of the run.
struct Orders {
  std::vector<RunEvent> events;
  PartOrders parts;

  [[nodiscard]] std::size_t size() const noexcept { return events.size() + parts.size(); }
};

/// Who hands a message in. A source's may be long past, and an append is always of now.
enum class Producer { source, append };

/// Puts orders among the messages by time. An order *waits* until the sources have handed in all that was published
/// before it, and later appends wait behind it. Then it is *placed* in the backlog's order, and it is *due* when the
/// writer gets there. No clock or I/O. Not thread-safe, but for pauses().
class Sequencer {
 public:
  /// `backlog` must outlive it.
  explicit Sequencer(Backlog& backlog) : backlog_(backlog) {}

  /// When an order that was `given` takes effect: then, unless word of it has come after later messages or orders.
  [[nodiscard]] os::Time moment_of(os::Time given, os::Time now) const noexcept;
  /// A mark, a pause or a resume, whose text it completes. False for one that changes nothing.
  [[nodiscard]] bool give(RunEvent& event, os::Time moment);
  void give(const std::shared_ptr<PartOrder>& order) { wait({order->time, order}); }
  /// An event that is no order, and comes after the messages numbered so far.
  void note(RunEvent event);
  /// Brings the `unmet` events among a report's up to date with all that were noted, written or not.
  void update_unmet(std::vector<RunEvent>& events) const;
  /// How many orders and events the writer has yet to take.
  [[nodiscard]] std::size_t orders() const noexcept { return orders_; }
  [[nodiscard]] const Pauses& pauses() const noexcept { return pauses_; }

  /// From now on orders wait for heard_until().
  void await_sources() noexcept { has_sources_ = true; }
  /// The sources have nothing more from before `time`; with Time::max(), nothing ever.
  void heard_until(os::Time time);
  /// Whether heard_until(time) would place an order for a snapshot.
  [[nodiscard]] bool reaches_snapshot(os::Time time) const noexcept;
  /// Whether a source's message may come in now. If so, no order will come before it.
  [[nodiscard]] bool lets_pass(os::Time published) noexcept;
  void push(std::shared_ptr<Entry> entry, Producer producer);
  /// Of the first order that waits; Time::max() if none does.
  [[nodiscard]] os::Time next_order() const noexcept { return waiting_.empty() ? os::Time::max() : waiting_[0].time; }

  /// The appends that wait.
  struct Parked {
    std::size_t count = 0;
    std::size_t bytes = 0;
  };
  [[nodiscard]] const Parked& parked() const noexcept { return parked_; }
  /// When the first of them was made; Time::max() if there is none.
  [[nodiscard]] os::Time parked_since() const noexcept;
  /// Makes every unready entry ready, as set aside, whether it waits or is in the backlog.
  void set_aside_unencoded(const Encoding& why);

  // For the writer.

  /// Call it between jobs. True if an order for a part has just become due: all before it has left the backlog.
  [[nodiscard]] bool reach_part();
  /// Whether an order for a part is placed, and how many entries may leave the backlog before it.
  [[nodiscard]] bool has_part() const noexcept { return !fences_.empty(); }
  [[nodiscard]] std::size_t entries_before_part() const noexcept;
  /// Of the first order for a part that is not done with; Time::max() if there is none.
  [[nodiscard]] os::Time next_part() const noexcept;
  /// Makes all that is placed due, for a writer that takes no more entries.
  void reach_end();
  [[nodiscard]] bool has_due() const noexcept { return due_.size() > 0; }
  [[nodiscard]] Orders take_due();

 private:
  using Item = std::variant<RunEvent, std::shared_ptr<PartOrder>, std::shared_ptr<Entry>>;
  struct Waiting {
    os::Time time;
    Item item;
    std::size_t bytes = 0;  ///< Of an append, as it came.
  };
  /// Where a part ends. Losses have no arrival number, so it counts entries.
  struct Fence {
    std::uint64_t entries = 0;
    PartOrders parts;             ///< Empty once they are due.
    std::vector<RunEvent> after;  ///< They belong to the next part, also if no message lies between.
  };

  void wait(Waiting waiting);
  void place(RunEvent event);
  void place(std::shared_ptr<PartOrder> order);
  void place(std::shared_ptr<Entry> entry) { backlog_.push(std::move(entry)); }
  void pass_fence();

  Backlog& backlog_;
  Pauses pauses_;
  bool has_sources_ = false;
  os::Time earliest_;            ///< No new order can come before this.
  std::deque<Waiting> waiting_;  ///< By time. The first is an order.
  Parked parked_;
  std::deque<Fence> fences_;
  Orders due_;
  std::vector<RunEvent> unmet_;  ///< Those that stand.
  std::size_t orders_ = 0;
};

}  // namespace reel::record

#pragma once

#include <deque>
#include <memory>
#include <span>

#include "record/output.hpp"

namespace reel::record {

/// Keeps the latest messages in memory, encoded and posed, and writes them as a part when that is ordered.
/// Its report counts the rows that it has written, and all that was lost or set aside, in a snapshot or not.
class BlackBox final : public Output {
 public:
  BlackBox(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover, Log& log,
           std::function<void()> stop);

  void run(const std::function<void()>& closing) override;

 private:
  struct Item {
    std::shared_ptr<Entry> entry;
    Poser::Placement placement;
    os::Time time;
  };

  void hold(std::size_t entries);
  /// Lets go of what is too old or too much.
  void trim();
  /// Lets go of the first `count`, which become context.
  void pass(std::size_t count);
  void write_if_ordered();
  void write(PartOrders orders);
  /// Counts what a snapshot could not write as lost, also in its file if that still takes it. `writer` may be null.
  void give_up(store::Writer* writer, const Error& error);
  /// Stores the first `count`, waiting out another connection's lock.
  void commit(store::Writer& writer, std::size_t count, double duration_s);

  Cadence cadence_;
  std::deque<Item> ring_;
  std::uint64_t first_ = 0;  ///< The arrival number of the ring's first message, or else of the next to come.
  os::Time crowded_out_;     ///< When the latest message arrived that had to go for lack of memory.
  Report report_;
  const os::Time started_ = os::Clock::now();
};

}  // namespace reel::record

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "record/write/output.hpp"

namespace reel::record {

/// Keeps the latest messages in memory, encoded and posed, and writes them as a part when that is ordered.
/// Its report counts the rows that it has written, and all that was lost or set aside, in a snapshot or not.
class BlackBox final : public Output {
 public:
  BlackBox(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover, Log& log);

  [[nodiscard]] Job next_job() override;
  void finish(bool parts_closed) override;

 private:
  struct Item {
    std::shared_ptr<Entry> entry;
    PoseResolver::Placement placement;
    os::Time time;
    os::Time held;  ///< A loss had ended by then.
  };

  /// A snapshot that is on the device, and still takes the losses from before its moment that come to light.
  struct Open {
    PartWriter part;
    Closer::Part closing;  ///< It gets the file of `part`.
    os::Time moment;
    os::Time until;
    double duration_s = 0;
    LossList late;
  };
  using Publisher = std::pair<const Stream*, std::uint64_t>;

  void try_work(const Job& job) override;
  /// On the disk, and in one file of its file system.
  [[nodiscard]] std::uint64_t room_for_snapshot(const store::DiskUse& disk, std::size_t streams);
  /// Warns, once, before there is an incident to lose.
  void check_room(const store::DiskUse& disk);
  void hold(std::size_t entries);
  /// The earliest moment that an order can still have.
  [[nodiscard]] os::Time window_end();
  /// Lets go of what is too old or too much.
  void trim();
  /// Lets go of the first `count`, which become context.
  void pass(std::size_t count);
  /// Writes one snapshot for `orders`, if there are any.
  void write(PartOrders orders);
  /// Adds to `missing` the losses that began before the ring's first message, and may have gone on after it.
  void add_lasting_losses(const PartOrder& order, LossList& missing);
  /// Lets go of the oldest until the disk has room for the rest, adds them to `missing`, and says how many messages.
  [[nodiscard]] std::uint64_t fit_to_disk(LossList& missing);
  /// Counts the first `count` as lost to `cause`, also into `losses`.
  void write_off(std::size_t count, std::string_view cause, LossList& losses);
  /// Counts what a snapshot could not write as lost, also in its file if that still takes it. `part` may be null.
  void give_up(PartWriter* part, const Error& error, LossList losses);
  /// Stores `missing`, the first `count` and the events among them.
  void write_batch(PartWriter& part, const LossList& missing, std::size_t count, double duration_s);
  /// Waits out another connection's lock.
  void commit(PartWriter& part, const PartWriter::Progress& progress);
  void close_snapshot();

  Cadence cadence_;
  std::deque<Item> ring_;
  std::uint64_t first_ = 0;  ///< The arrival number of the ring's first message, or else of the next to come.
  os::Time crowded_out_;     ///< When the latest message arrived that had to go for lack of memory.
  /// Losses that have left the ring, and that no message of their publisher has followed out of it.
  std::map<Publisher, Item> lasting_;
  os::Time newest_;  ///< Of the messages.
  os::Time looked_ = os::Clock::now();
  os::Time steady_from_;  ///< Until then, an order from a time when this process stood still may yet come.
  std::optional<Open> open_;
  Report report_;
  const os::Time started_ = os::Clock::now();
};

}  // namespace reel::record

// The part of an input's ledger that belongs to a selection, for outputs that are written message by message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "input/input.hpp"
#include "reel/report.hpp"

namespace reel::exports {

/// Puts the events of an input among its messages. It goes by their times, since the output numbers its messages anew.
class EventPlacer {
 public:
  explicit EventPlacer(std::vector<RunEvent> events);

  /// Call it for each message in turn, with the arrival number that it gets.
  void pass(double time, std::uint64_t arrival);
  /// Those that lie within `extent`, or hold for any.
  [[nodiscard]] std::vector<RunEvent> take(const store::Extent& extent, bool has_window, std::uint64_t end_arrival);

 private:
  [[nodiscard]] bool is_due(const RunEvent& event, double before) const;

  std::vector<RunEvent> events_;
  std::size_t next_ = 0;
  std::optional<double> time_;
};

/// An input::Loss that owns its cause.
struct KeptLoss {
  std::optional<std::size_t> stream;
  std::string cause;
  std::optional<std::uint64_t> count;
  double first_ts = 0;
  double last_ts = 0;
};

/// The losses of the streams that `filter` takes, and of unknown ones, that its window reaches. `extent` is that of a
/// reader which has come to the window's end.
[[nodiscard]] std::vector<KeptLoss> losses_within(input::Input& input, const store::SelectionFilter& filter,
                                                  const store::Extent& extent, const std::stop_token& stop);

}  // namespace reel::exports

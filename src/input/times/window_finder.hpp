#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "input/times/clock_map.hpp"
#include "input/times/typed_time.hpp"
#include "reel/recording.hpp"

namespace reel::input {

/// Where `mark`, which is one of the report's events, lies on the time line, if the ledger and the first message's
/// arrival can tell.
[[nodiscard]] std::optional<double> quick_place_of(const RunEvent& mark, const Report& report, double start_ts);

/// Turns marks and times, as people type them, into places on an input's time line. It reads the input only for words
/// that need it, and then once, unless it is still being recorded. Use from one thread at a time. Calls throw Error.
class WindowFinder {
 public:
  explicit WindowFinder(std::filesystem::path input) : input_(std::move(input)) {}

  /// Of all streams.
  [[nodiscard]] Selection find(const Window& window);
  /// A mark or a time.
  [[nodiscard]] os::Duration find_moment(std::string_view text);

  /// For a walk over the rows.
  std::stop_token stop;
  std::function<void(double)> progress;

 private:
  /// It may lie before the first message.
  struct Place {
    os::Duration at{0};
    bool by_clock = false;
  };
  struct Choice {
    Place place;
    std::string text;
  };

  void forget_if_live();
  [[nodiscard]] os::Duration place_of_moment(std::string_view text);
  [[nodiscard]] std::optional<os::Duration> place_of_mark(std::string_view text);
  [[nodiscard]] Place place_of_time(std::string_view flag, std::string_view text, bool follows_clock);
  [[nodiscard]] std::vector<Choice> instants_within(const TypedTime& time);
  [[nodiscard]] Place nearest_instant(const TypedTime& time);
  [[nodiscard]] Selection between(os::Duration start, std::optional<os::Duration> end);
  [[nodiscard]] std::string list_marks(const std::vector<std::size_t>& places);
  [[nodiscard]] const std::vector<RunEvent>& marks();
  [[nodiscard]] const ClockMap& clocks();

  std::filesystem::path input_;
  std::optional<std::vector<RunEvent>> marks_;
  std::optional<ClockMap> clocks_;
  bool is_live_ = false;
};

/// A length of time, also as `1:30` or `1min 30s`. `flag` is for the Error(invalid_argument).
[[nodiscard]] os::Duration parse_length(std::string_view flag, std::string_view text);

}  // namespace reel::input

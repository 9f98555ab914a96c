#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "msg/tf/context_book.hpp"
#include "record/admit/entry.hpp"

namespace reel::record {

/// Where to begin in a latched stream that ends at `last_id`. It may carry hours of messages, such as moving
/// transforms, and the run's start waits for those that are read.
[[nodiscard]] inline std::int64_t first_of_last_latched(std::int64_t last_id) {
  constexpr std::int64_t rows_max = 65'536;
  return std::max(last_id, rows_max) - rows_max;
}

/// Keeps the messages that a later part makes no sense without: the last of each latched writer, of each tf edge and of
/// each camera's info. They are outside the memory budget. Not thread-safe.
class Context {
 public:
  /// `latched` is quick in a file of any size, and has what no publisher will send again.
  enum class Extent { all, latched };
  /// Starts with those of an earlier run's `part`. Throws Error.
  void read(const std::filesystem::path& part, Extent extent);
  /// Call it for each message in turn, once it is behind the start of the next part.
  void note(const Entry& entry, const std::optional<Pose>& pose);
  /// The repeats that a part starts with, numbered from 0 in their order of arrival. Valid until the next note().
  [[nodiscard]] std::vector<store::NewRow> rows() const;
  /// After read() alone: the ids that those have in the part, by their streams' names.
  [[nodiscard]] std::map<std::string, std::vector<std::int64_t>> ids() const;

 private:
  struct Kept {
    store::NewRow row;
    Held payload;
    std::int64_t id = 0;
  };

  /// `row` borrows from `payload`, or from anything if that is empty.
  void keep(store::NewRow row, Held payload, std::span<const std::string> keys, std::int64_t id = 0);

  msg::ContextBook<std::string_view, Kept> book_;  ///< By the stream's name.
  std::deque<store::Stream> earlier_streams_;
};

}  // namespace reel::record

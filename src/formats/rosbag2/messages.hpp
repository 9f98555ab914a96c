// A bag's table of messages: where its rows are, which of them are whole, and their order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/log.hpp"
#include "formats/rosbag2/table.hpp"

namespace reel::formats::db3 {

/// Whether it has the columns of rosbag2's `messages`.
[[nodiscard]] bool holds_messages(const Table& table);

/// Of the payload that starts so far into a row, which is that `cell` of the leaf at `page`.
[[nodiscard]] inline Spot spot_of(std::uint32_t page, std::size_t cell, std::uint32_t offset) {
  return {.block = std::uint64_t{page} << 32U | cell, .offset = offset};
}

/// The places of the channels by their topic's id.
struct Topics {
  std::map<std::int64_t, std::size_t> places;
  bool is_whole = true;  ///< If not, an id that is not there gets a channel without a type.
};

/// Keeps 24 bytes for each leaf and two bits for each row.
class Messages {
 public:
  /// Counts the messages into `contents`, and enters damage there, also later. It reads only the leaves, unless they
  /// or the file's size show damage. The first three must outlive it.
  Messages(Pages& pages, Log::Contents& contents, const Tables& tables, Topics topics, const std::stop_token& stop);

  [[nodiscard]] std::unique_ptr<Walk> walk(std::stop_token stop);

 private:
  class RowWalk;

  struct Head {
    std::int64_t topic = 0;
    std::int64_t time_ns = 0;
    Cell::Value data;
  };
  struct Place {
    std::uint32_t page = 0;
    std::uint32_t rows = 0;
    std::size_t first_row = 0;  ///< An index into `skipped_` and `checked_`.
    std::int64_t earliest_ns = INT64_MAX;
  };
  /// What the rows so far add up to.
  struct Tally {
    std::optional<std::int64_t> last_id;
    std::int64_t last_ns = 0;
    std::map<std::size_t, std::int64_t> last_ns_by_channel;
    bool goes_back = false;
    bool a_channel_goes_back = false;
    std::uint64_t claimed_bytes = 0;
    std::uint64_t bad_rows = 0;
    bool ends_badly = false;
    std::optional<std::int64_t> unlisted_topic;
    std::vector<Damage> gaps;
  };

  [[nodiscard]] std::optional<Head> head_of(const std::optional<Cell>& cell) const;
  [[nodiscard]] bool count_sound_file(const std::stop_token& stop);
  void salvage(const std::stop_token& stop);
  [[nodiscard]] std::vector<std::uint32_t> find_leaves(PageSet& met, bool& lacks_end, const std::stop_token& stop);
  void add_leaf(const Leaf& leaf, PageSet* chains);
  [[nodiscard]] bool read_whole(const Cell& cell, Bytes& buffer, PageSet* met);
  void count(const Cell& cell, const Head& head);
  void add_damage(std::string text, std::int64_t from_ns, std::int64_t to_ns);

  Pages& pages_;
  Log::Contents& contents_;
  const Tables& tables_;
  const Table& table_;
  std::size_t topic_column_;
  std::size_t time_column_;
  std::size_t data_column_;
  Topics topics_;
  Tally tally_;
  Bytes scratch_;
  PageSet never_blank_;        ///< Pages that start with a link, and those that the tree has lost.
  std::vector<Place> places_;  ///< In the order in which a walk needs them.
  std::vector<bool> skipped_;
  std::vector<bool> checked_;  ///< Whether its chain is known to be whole.
  bool by_time_ = false;
};

}  // namespace reel::formats::db3

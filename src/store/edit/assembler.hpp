#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sqlite/vfs/shim_vfs.hpp"
#include "store/files/atomic_output.hpp"
#include "store/format/message_sizes.hpp"
#include "store/format/repeats.hpp"
#include "store/read/reader.hpp"
#include "store/write/row_inserter.hpp"

namespace reel::store {

/// Builds a recording from the rows of others, without decoding them. It numbers ids and arrivals anew, and keeps every
/// other value with its type, but for the `ts` of a repeat and a payload that the caller has recoded. Use from one
/// thread at a time. Failures throw Error.
class Assembler {
 public:
  /// `output` must outlive it. Nothing is journalled, since an output that fails is deleted.
  explicit Assembler(const AtomicOutput& output);

  /// The codec that a stream's rows will come in, in place of their own.
  struct Recoding {
    std::string codec;
    std::string python_class;
  };
  /// Gives each stream that `filter` takes a stream here, also if it will get no row, and returns what to tell the
  /// user. `part_set` must outlive it. `recodings` go by the streams' places there.
  [[nodiscard]] std::vector<std::string> add_streams(PartSet& part_set, std::string_view shown_as,
                                                     const SelectionFilter& filter,
                                                     const std::map<std::size_t, Recoding>& recodings = {});
  /// The id here of the stream at `place` of `part_set`, if it has one.
  [[nodiscard]] std::optional<std::int64_t> id_of(const PartSet& part_set, std::size_t place) const;

  /// Adds the row at which a reader of `part_set` stands. A repeat of a row that is here already is left out.
  /// `recoded` takes the place of the payload of a row that is not damaged.
  void add(const PartSet& part_set, const Item& item, Row row, std::optional<ByteView> recoded = {});
  /// Takes out the events of a kind that the inputs' ledgers have brought.
  void drop_events(std::string_view kind) { database_.run("DELETE FROM _reel_events WHERE kind = ?", kind); }
  /// How many messages it holds, which is the next arrival number.
  [[nodiscard]] std::uint64_t messages() const { return messages_; }

  /// For the ledger's runs, losses and events.
  [[nodiscard]] const sqlite::Database& database() const { return database_; }
  /// Adds the totals, and commits.
  void finish();

 private:
  struct Target {
    std::int64_t id = 0;
    StreamReport totals;  ///< Under its name here.
    StreamReport source;  ///< What its inputs call it.
    msg::Description description;
    std::string python_class;
    MessageSizer message_size;
    std::uint64_t unposed = 0;
    std::optional<RowInserter::Tables> tables;  ///< From its first row on, when the schema has stopped changing.
  };

  [[nodiscard]] std::string free_name(const std::string& wanted);
  [[nodiscard]] bool holds(const Target& target, const Original& original) const;

  sqlite::ShimVfs vfs_;
  sqlite::Database database_;
  std::optional<RowInserter> inserter_;  ///< Always set, once the constructor has made the ledger.
  std::deque<Target> targets_;
  std::map<const PartSetStream*, Target*> target_of_;
  std::set<std::string> tables_;  ///< In lower case.
  Restamper restamper_;           ///< Until finish(), a repeat has the time and checksum of its original.
  std::uint64_t messages_ = 0;
};

}  // namespace reel::store

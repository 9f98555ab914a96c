#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "store/edit/assembler.hpp"
#include "store/read/between_parts.hpp"

namespace reel::store {

/// Carries an input's ledger over to a recording that is assembled from its rows. Failures throw Error.
class LedgerCopy {
 public:
  /// Both must outlive it.
  LedgerCopy(PartSet& part_set, const Assembler& assembler);

  /// Call it for each of the reader's rows, before the assembler gets it.
  void note(const Item& item);
  /// Call it as soon as the reader has ended.
  void note_end(const Extent& extent);

  /// Call it last, with the copies of all of one assembler's inputs. It writes their runs and schemas, and the losses,
  /// events and seams that may lie within their extents. As after a recovery, a run that ended early stays as a loss,
  /// and the file is closed.
  static void write(std::span<LedgerCopy* const> copies, bool has_window);

 private:
  using Position = std::pair<std::size_t, std::uint64_t>;  ///< A part, and an arrival number in it.
  /// Of arrival times.
  struct Span {
    void add(const Span& more) { *this = {std::min(first, more.first), std::max(last, more.last)}; }

    double first = std::numeric_limits<double>::infinity();
    double last = -std::numeric_limits<double>::infinity();
  };
  class PartCopy;

  [[nodiscard]] std::uint64_t renumbered(Position position) const;
  void write_parts(std::span<const Seam> seams, bool has_window);
  void write_event(const Seam& seam, std::int64_t run) const;
  void write_loss(const Seam& seam, const Span& all) const;
  void widen_ends(std::int64_t after_run, const Span& all) const;

  PartSet& part_set_;
  const Assembler& assembler_;
  std::map<Position, std::uint64_t> anchors_;  ///< The arrival numbers that the ledger names, with their new ones.
  std::map<Position, std::uint64_t>::iterator next_anchor_;
  std::uint64_t end_ = 0;
  /// From before any row was read: a run that has closed since has more rows than the copy.
  std::vector<PartFacts> facts_;
  Extent extent_;
  Span rows_;
  std::map<std::size_t, Span> dimos_rows_;  ///< By part.
};

}  // namespace reel::store

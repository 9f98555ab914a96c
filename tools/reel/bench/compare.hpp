#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "bench/source.hpp"
#include "reel/report.hpp"

namespace reel::bench {

/// How a file differs from what was published.
struct Comparison {
  std::uint64_t stored = 0;        ///< Messages. The rows of one tf message count as one, here and below.
  std::uint64_t stored_bytes = 0;  ///< Of their payloads.
  std::uint64_t missing = 0;       ///< Messages that are owed, and have no row.
  std::uint64_t duplicate = 0;     ///< Rows beyond a message's first.
  std::uint64_t corrupt = 0;       ///< Rows that do not hold their message, or that belong to none.
  /// The fewest rows to move for all streams together to be in publishing order. ROS 2 keeps no order between topics,
  /// so there it is the next figure.
  std::uint64_t reordered = 0;
  /// The same for each stream by itself, which is all the order that separate processes have.
  std::uint64_t reordered_within_streams = 0;
  /// The missing that their stream's ledger does not admit, and the losses that it admits but that did not happen.
  std::uint64_t unaccounted = 0;
  /// What Recording::verify() found, and how the run ended if not well.
  std::vector<std::string> problems;
  Report report;
};

/// Reads `file`, which was recorded from `from`, through the public reader. Throws Error if it cannot, and
/// Error(stopped) on a stop signal.
[[nodiscard]] Comparison compare(Manifest manifest, const std::filesystem::path& file, Transport from = Transport::shm);

}  // namespace reel::bench

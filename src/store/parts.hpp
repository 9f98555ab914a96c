#pragma once

// The reports of several files, added up as those of one recording. Failures throw Error.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "reel/report.hpp"
#include "store/snapshot.hpp"

namespace reel::store {

/// Whether two parts hold one stream under these descriptions.
[[nodiscard]] bool is_same_stream(const StreamReport& first, const StreamReport& second);

/// Adds the report of the part that follows those of `whole`. Its arrival numbers rise by `first_arrival`.
void add_part(Report& whole, Report part, std::uint64_t first_arrival);
/// Takes a repeat of `bytes` out of the totals of its stream.
void leave_out_repeat(StreamReport& stream, std::uint64_t bytes);

/// Adds up the reports of a recording's parts.
class PartsReport {
 public:
  /// Unless `of_all`, it is for one file that was named alone, which lacks no other.
  explicit PartsReport(bool of_all = true) : of_all_(of_all) {}

  /// `part` is the report of `snapshot`, the next part. Its repeats count only if it is the first.
  void add(const Snapshot& snapshot, Report part);
  [[nodiscard]] const Report& get() const { return whole_; }

 private:
  /// Says so in `part` if it does not follow the last one of its recording.
  void check_number(Report& part);

  bool of_all_;
  Report whole_;
  bool is_first_ = true;
  std::uint64_t first_arrival_ = 0;
  std::map<std::string, std::uint64_t> last_numbers_;  ///< By the id of their recording.
};

/// The report of the recording at `path`.
[[nodiscard]] Report report_of(const std::filesystem::path& path);

}  // namespace reel::store

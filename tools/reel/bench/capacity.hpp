#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/experiment.hpp"
#include "bench/machine.hpp"

namespace reel::bench {

/// One run of the profile in the search for the highest scale that a machine records.
struct Trial {
  double scale = 0;
  std::string shortfall;      ///< Why it failed; empty if it passed.
  bool inconclusive = false;  ///< It failed for want of disk space, or of a source that fast.
};

/// A run passes if it is clean, and no message took over a second to the device. Without that, memory would hide for
/// the length of a trial that the disk is too slow.
[[nodiscard]] Trial judge(const Result& result);

/// Tries scales from `guess` on, until the highest that passed and the lowest that failed are within a tenth.
[[nodiscard]] std::vector<Trial> search_capacity(double guess, const std::function<Trial(double scale)>& run_trial);

struct Capacity {
  Experiment experiment;  ///< Of every trial, but for its scale and file.
  Machine machine;        ///< For the caller to fill in.
  double raw_bytes_s = 0;
  double payload_bytes_s = 0;  ///< What the best trial stored, over its time through the close.
  std::vector<Trial> trials;

  /// The highest that passed; 0 if none did.
  [[nodiscard]] double scale() const;
  /// Whether the next trial above that says nothing against the recorder.
  [[nodiscard]] bool is_lower_bound() const;
};

/// Measures the disk of `folder`, and then searches. Leaves no file. As for run().
[[nodiscard]] Capacity measure_capacity(const Experiment& experiment, const std::filesystem::path& folder);

// Reports to share, which name no folder.
[[nodiscard]] std::string capacity_json(const Capacity& capacity);
[[nodiscard]] std::string capacity_text(const Capacity& capacity);

}  // namespace reel::bench

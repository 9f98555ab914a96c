#pragma once

// What a catalogue needs to know of one file, whether it comes from the file or from the JSON beside its copy.
// docs/offload.md has that format. Failures throw Error.

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "os/units.hpp"
#include "store/read/between_parts.hpp"

namespace reel::fleet {

inline constexpr std::uint64_t manifest_bytes_max = 64 * os::mib;

/// A box around positions.
struct Bounds {
  std::string frame;
  std::array<double, 3> min{};
  std::array<double, 3> max{};
};

struct Manifest {
  /// Of `view`, which is of `file`. It reads none of the rows that the ledger counts.
  [[nodiscard]] static Manifest of(const store::FileView& view, const std::filesystem::path& file);
  /// Errors call it `shown_as`.
  [[nodiscard]] static Manifest parse(std::string_view text, const std::string& shown_as);
  [[nodiscard]] std::string json() const;

  std::string host;
  std::string name;  ///< Of its recording, on the robot.
  std::string file;  ///< The name of its copy. Empty, as is the hash, until it is offloaded.
  std::string sha256;
  std::uint64_t bytes = 0;
  double start_ts = 0;  ///< When its first and last message arrived or, without any, when it was begun.
  double end_ts = 0;
  std::optional<Bounds> bounds;
  Report report;  ///< Without its repeats.
  store::PartFacts facts;
};

[[nodiscard]] inline std::filesystem::path manifest_of(std::filesystem::path part) {
  return part.replace_extension(".json");
}
/// The part that `file` would be the manifest of, by its name.
[[nodiscard]] std::optional<std::filesystem::path> part_of_manifest(std::filesystem::path file);

}  // namespace reel::fleet

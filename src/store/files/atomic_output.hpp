#pragma once

#include <filesystem>
#include <span>

#include "os/file/lock_file.hpp"

namespace reel::store {

/// An output that is written under a hidden name beside its own, and gets that only once it is whole and on the device.
/// Destroying it earlier deletes what was written. Failures throw Error.
class AtomicOutput {
 public:
  /// Refuses an output that is, or would become part of, one of `inputs`; one that a recorder is writing; and one that
  /// exists, unless `overwrite`.
  AtomicOutput(const std::filesystem::path& output, std::span<const std::filesystem::path> inputs, bool overwrite);
  AtomicOutput(const AtomicOutput&) = delete;
  AtomicOutput& operator=(const AtomicOutput&) = delete;
  ~AtomicOutput();

  /// Where to write. Nothing is there yet.
  [[nodiscard]] const std::filesystem::path& path() const { return draft_; }
  [[nodiscard]] const std::filesystem::path& output() const { return output_; }
  /// Call it once the file is closed. Returns its size.
  std::uint64_t publish();

 private:
  std::filesystem::path output_;
  std::filesystem::path draft_;
  bool overwrite_;
  os::LockFile claim_;
};

}  // namespace reel::store

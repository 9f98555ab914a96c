#pragma once

// What `on_existing` does to the files that a new run finds under its resolved `name`, which the caller has claimed.
// They are that name itself, its parts, or both. Failures throw Error.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "reel/recorder_options.hpp"

namespace reel::store {

/// Whether a run in one file adds to `name`, by appending or by replacing streams.
[[nodiscard]] bool adds_to_file(const std::filesystem::path& name, OnExisting choice);
/// The same for a recording in parts, whose streams cannot be replaced.
[[nodiscard]] bool adds_to_parts(const std::filesystem::path& name, OnExisting choice);

// A run that adds to nothing takes two steps. In between it can prepare its own file, so that a failure to do so
// leaves the old recording in its place.

/// Refuses `files`, or deletes those that `choice` gives up. Returns the others.
[[nodiscard]] std::vector<std::filesystem::path> discard_existing(const std::filesystem::path& name,
                                                                  std::vector<std::filesystem::path> files,
                                                                  OnExisting choice);
/// Moves those others out of the way, and returns where they went.
[[nodiscard]] std::optional<std::filesystem::path> back_up_existing(const std::filesystem::path& name,
                                                                    std::span<const std::filesystem::path> files,
                                                                    std::optional<std::size_t> keep_backups);

}  // namespace reel::store

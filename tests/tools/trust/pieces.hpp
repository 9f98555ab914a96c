#pragma once

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "reel/export.hpp"
#include "support/support.hpp"

// Cuts and merges into the scratch folder, and returns the new file.

namespace reel::test {

inline std::filesystem::path cut_to(const std::string& name, const std::filesystem::path& input,
                                    const Selection& selection = {}) {
  std::ignore = cut(input, scratch() / name, {.select = selection, .force = true});
  return scratch() / name;
}

inline std::filesystem::path merged(const std::vector<std::filesystem::path>& inputs) {
  std::ignore = merge(inputs, scratch() / "merged.db", {.force = true});
  return scratch() / "merged.db";
}

}  // namespace reel::test

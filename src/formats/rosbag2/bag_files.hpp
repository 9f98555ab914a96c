// Which files of a folder make up its bag.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "formats/rosbag2/bag_metadata.hpp"

namespace reel::formats {

inline constexpr std::size_t bag_files_max = 100'000;

struct BagFiles {
  struct File {
    std::filesystem::path path;
    std::string missing;  ///< If set, a clause on the file or the files that should be in this place.
  };

  std::vector<File> files;  ///< In order. At least one is there.
  BagMetadata metadata;
  std::vector<std::string> notices;
};

/// `path` is the folder or its `metadata.yaml`. Throws Error if it has no bag, several, or a compressed one.
[[nodiscard]] BagFiles find_bag_files(const std::filesystem::path& path);

}  // namespace reel::formats

#pragma once

#include "files/file_work.hpp"
#include "reel/recording.hpp"

namespace reel::cli {

struct CatFlags {
  std::filesystem::path file;
  SelectionFlags selection;
  Order order = Order::arrival;
  std::optional<std::uint64_t> count;
  bool follow = false;
  bool full = false;
  bool csv = false;
  std::filesystem::path images;
  std::filesystem::path clouds;
  std::filesystem::path video;
  bool force = false;
  std::vector<std::filesystem::path> types;
  bool json = false;

  [[nodiscard]] bool takes_pictures() const { return !images.empty() || !video.empty(); }
  [[nodiscard]] bool writes_files() const { return takes_pictures() || !clouds.empty(); }
};

/// Prints the selected rows, and writes their images and clouds if asked to. Throws Error.
[[nodiscard]] Exit print_messages(const CatFlags& flags);

}  // namespace reel::cli

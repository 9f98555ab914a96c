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
  bool force = false;
  std::vector<std::filesystem::path> types;
  bool json = false;
};

/// Prints the selected rows, and writes their images if asked to. Throws Error.
[[nodiscard]] Exit print_messages(const CatFlags& flags);

}  // namespace reel::cli

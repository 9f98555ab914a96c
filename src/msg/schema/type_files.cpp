#include "msg/schema/type_files.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>

#include "msg/lcm/encoding.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"

namespace reel::msg {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view log_magic = "\xed\xa1\xda\x01";

std::string shown(const fs::path& path) { return os::printable(path.native()); }

bool is_ros2_file(const fs::path& file) {
  const fs::path extension = file.extension();
  const fs::path folder = file.parent_path().filename();
  if (extension == ".idl") return folder == "msg" || folder == "srv" || folder == "action";
  // An installation has the two halves of each service as `.msg` files beside it.
  return extension == ".msg" ? folder != "srv" : extension == ".srv" || extension == ".action";
}

/// In a fixed order, so that the first error is always the same.
std::set<fs::path> list_files(const fs::path& folder) {
  std::error_code error;
  if (fs::is_regular_file(folder, error)) return {folder};
  std::set<fs::path> files;
  std::size_t entries = 0;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (++entries > type_folder_entries_max) {
      throw Error(Errc::limit_exceeded, fmt::format("{} holds more than {} files; name the folder of the types itself",
                                                    shown(folder), type_folder_entries_max));
    }
    std::error_code dangling;
    // Hidden files are those of editors and of macOS.
    const bool hidden = entry->path().filename().native().starts_with('.');
    const bool has_types = entry->path().extension() == ".lcm" || is_ros2_file(*entry);
    if (!hidden && has_types && entry->is_regular_file(dangling)) files.insert(*entry);
  }
  if (error) throw os::system_error(fmt::format("cannot read the types in {}", shown(folder)), error.value());
  return files;
}

}  // namespace

std::optional<std::string> read_type_file(const fs::path& file) {
  const os::Fd fd = os::Fd::open(file, O_RDONLY);
  std::string text(std::min<std::uint64_t>(os::file_size(fd.get()), type_file_bytes_max + 1), '\0');
  text.resize(os::read_at(fd.get(), std::as_writable_bytes(std::span(text)), 0));
  if (text.starts_with(log_magic)) return std::nullopt;
  if (text.size() <= type_file_bytes_max) return text;
  throw Error(Errc::limit_exceeded, fmt::format("{} is larger than the {} that a file of types may have; split it",
                                                shown(file), os::format_size(type_file_bytes_max)));
}

TypeFiles find_type_files(std::span<const fs::path> folders) {
  TypeFiles found{.lcm = Schemas::builtin()};
  std::deque<std::string> kept;  // What `texts` views.
  std::vector<SchemaText> texts;
  std::uintmax_t bytes = 0;
  const auto count = [&bytes](const fs::path& file, std::uintmax_t size) {
    bytes += size;
    if (bytes <= type_files_bytes_max) return;
    throw Error(Errc::limit_exceeded, fmt::format("the types up to {} take more than {}; name only those you record",
                                                  shown(file), os::format_size(type_files_bytes_max)));
  };
  for (const fs::path& folder : folders) {
    const std::size_t before = texts.size();
    std::vector<fs::path> ros2;
    for (const fs::path& file : list_files(folder)) {
      if (is_ros2_file(file)) {
        ros2.push_back(file);
      } else if (std::optional<std::string> text = read_type_file(file)) {
        count(file, text->size());
        texts.push_back({kept.emplace_back(file.native()), kept.emplace_back(std::move(*text))});
      }
    }
    const bool has_lcm = texts.size() > before;
    if (!has_lcm && ros2.empty()) {
      throw Error(Errc::not_found, fmt::format("{} holds no .lcm file of types, and no .msg file; name the folder that "
                                               "lcm-gen reads, or that of a ROS 2 package",
                                               shown(folder)));
    }
    for (fs::path& file : ros2) {
      std::error_code error;
      const std::uintmax_t size = has_lcm || file.extension() == ".idl" ? 0 : fs::file_size(file, error);
      // One that is too large by itself, or unreadable, is named for that when it is read.
      if (!error && size <= type_file_bytes_max) count(file, size);
      (has_lcm ? found.ros2_beside_lcm : found.ros2).push_back(std::move(file));
    }
  }
  if (!texts.empty()) found.lcm.add(texts);
  for (const SchemaText& text : texts) {
    for (const Type& type : parse_structs(text)) found.lcm_names.insert(type.name);
  }
  return found;
}

}  // namespace reel::msg

#include "msg/schema/type_files.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"

namespace reel::msg {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view log_magic = "\xed\xa1\xda\x01";

std::string shown(const fs::path& path) { return os::printable(path.native()); }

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
    if (!hidden && entry->path().extension() == ".lcm" && entry->is_regular_file(dangling)) files.insert(*entry);
  }
  if (error) throw os::system_error(fmt::format("cannot read the types in {}", shown(folder)), error.value());
  return files;
}

/// Nothing for a log.
std::optional<std::string> read_text(const fs::path& file) {
  const os::Fd fd = os::Fd::open(file, O_RDONLY);
  std::string text(std::min<std::uint64_t>(os::file_size(fd.get()), type_file_bytes_max + 1), '\0');
  text.resize(os::read_at(fd.get(), std::as_writable_bytes(std::span(text)), 0));
  if (text.starts_with(log_magic)) return std::nullopt;
  if (text.size() <= type_file_bytes_max) return text;
  throw Error(Errc::limit_exceeded, fmt::format("{} is larger than the {} that a file of types may have; split it",
                                                shown(file), os::format_size(type_file_bytes_max)));
}

}  // namespace

Schemas load_types(std::span<const fs::path> folders) {
  std::deque<std::string> kept;  // What `files` views.
  std::vector<SchemaText> files;
  std::size_t bytes = 0;
  for (const fs::path& folder : folders) {
    const std::size_t before = files.size();
    for (const fs::path& file : list_files(folder)) {
      std::optional<std::string> text = read_text(file);
      if (!text) continue;
      bytes += text->size();
      if (bytes > type_files_bytes_max) {
        throw Error(Errc::limit_exceeded,
                    fmt::format("the types up to {} take more than {}; name only those you record", shown(file),
                                os::format_size(type_files_bytes_max)));
      }
      files.push_back({kept.emplace_back(file.native()), kept.emplace_back(std::move(*text))});
    }
    if (files.size() > before) continue;
    throw Error(Errc::not_found,
                fmt::format("{} holds no .lcm file of types; name the folder that lcm-gen reads", shown(folder)));
  }
  Schemas schemas = Schemas::builtin();
  if (!files.empty()) schemas.add(files);
  return schemas;
}

}  // namespace reel::msg

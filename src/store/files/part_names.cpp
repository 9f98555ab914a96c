#include "store/files/part_names.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/first_part.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/receipts.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

std::string stem_of(const fs::path& name) { return name.extension() == ".db" ? name.stem() : name.filename(); }

/// A text that sorts as `name` should: each number is led by its length, so that clip_2 comes before clip_10.
std::string sort_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of(digits, at), name.size());
    if (end == at) {
      key += name[at++];
      continue;
    }
    at = std::min(name.find_first_not_of('0', at), end);
    key += fmt::format("{:03}{}", end - at, name.substr(at, end - at));
    at = end;
  }
  return key;
}

std::pair<std::string, fs::path> order_of(const fs::path& file) { return {sort_key(file.filename().native()), file}; }

/// What part_file() was given; the number is 0 if it cannot have made `file`.
std::pair<fs::path, std::uint64_t> split_part_file(const fs::path& file) {
  constexpr std::string_view mark = "_part";
  const std::string text = file.filename();
  const std::size_t at = text.rfind(mark);
  if (at == std::string::npos) return {};
  std::uint64_t number = 0;
  std::from_chars(text.data() + at + mark.size(), text.data() + text.size(), number);
  const fs::path name = file.parent_path() / (text.substr(0, at) + ".db");
  return {name, file == part_file(name, number) ? number : 0};
}

std::vector<fs::path> list_once(const fs::path& path) {
  if (!stands_for_parts(path)) return {resolve(path)};
  std::error_code error;
  std::vector<fs::path> parts;
  if (!fs::is_directory(path, error)) {
    if (const fs::path own = resolve(path); sqlite::is_present(own)) parts.push_back(own);
    for (const auto& [number, file] : numbered_files(path)) parts.push_back(resolve(file));
    return parts.empty() ? std::vector{resolve(path)} : parts;
  }
  std::set<std::pair<std::string, fs::path>> entries;
  // A long listing can miss a file that is renamed meanwhile, under both its names.
  for (int listing = 0; listing < 2 && !error; ++listing) {
    for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
      if (has_part_name(entry->path())) entries.insert(order_of(entry->path()));
    }
  }
  if (error) fail_to("list", path, error.value());
  if (entries.empty()) {
    refuse_offloaded(path);
    throw Error(Errc::invalid_argument,
                fmt::format("cannot read {}: it is a folder without .db files; name a recording, a folder of its "
                            "parts, or a bag's folder with .mcap or .db3 files",
                            os::printable(path.native())));
  }
  for (const auto& [key, entry] : entries) parts.push_back(resolve(entry));
  return parts;
}

}  // namespace

bool has_part_name(const fs::path& file) {
  return file.extension() == ".db" && !file.filename().native().starts_with('.');
}

fs::path part_file(const fs::path& name, std::uint64_t number) {
  // No date or counter of the user's own looks like this, and it sorts after run.db.
  return name.parent_path() / fmt::format("{}_part{:08}.db", stem_of(name), number);
}

std::optional<fs::path> name_of_part(const fs::path& file) {
  auto [name, number] = split_part_file(file);
  return number > 0 ? std::optional(std::move(name)) : std::nullopt;
}

std::uint64_t number_in_name(const fs::path& file) { return split_part_file(file).second; }

std::map<std::uint64_t, fs::path> numbered_files(const fs::path& name) {
  const fs::path resolved = resolve(name);
  const std::string prefix = stem_of(resolved) + "_part";
  std::map<std::uint64_t, fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(resolved.parent_path(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string file = entry->path().filename();
    std::uint64_t number = 0;
    if (file.starts_with(prefix)) std::from_chars(file.data() + prefix.size(), file.data() + file.size(), number);
    if (number > 0 && entry->path() == part_file(resolved, number)) files[number] = entry->path();
  }
  return files;
}

bool stands_for_parts(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return true;
  const fs::path name = resolve(path);
  // In this order, so that a rename between the two questions cannot make both answers no.
  return awaits_rename(name) || (!sqlite::is_present(name) && !numbered_files(name).empty());
}

std::vector<fs::path> list_parts(const fs::path& path) {
  std::vector<fs::path> parts = list_once(path);
  // A rename in the middle of the listing may have put the first part in under both names.
  return follow_rename(parts) ? list_once(path) : parts;
}

void add_new_parts(const fs::path& path, std::vector<fs::path>& parts) {
  const std::vector<fs::path> listed = list_parts(path);
  // After the listing, in which a new name would pass for a new part.
  follow_rename(parts);
  const auto last = order_of(parts.back());
  for (const fs::path& part : listed) {
    if (order_of(part) > last && std::ranges::count(parts, part) == 0) parts.push_back(part);
  }
}

}  // namespace reel::store

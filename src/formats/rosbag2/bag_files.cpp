#include "formats/rosbag2/bag_files.hpp"

#include <algorithm>
#include <cerrno>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>

#include "formats/rosbag2/bag.hpp"
#include "formats/rosbag2/yaml.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/text.hpp"

namespace reel::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view metadata_name = "metadata.yaml";
constexpr std::string_view compressed_suffix = ".zstd";

std::string shown(const fs::path& path) { return os::printable(path.native()); }

std::string unpacked(std::string name) {
  if (name.ends_with(compressed_suffix)) name.resize(name.size() - compressed_suffix.size());
  return name;
}

/// Not the hidden twins that macOS leaves on a memory stick.
bool is_storage_name(const std::string& name) {
  return !name.starts_with('.') && (name.ends_with(".mcap") || name.ends_with(".db3"));
}

/// The names of a bag's files in `folder`, with the compressed ones as they would be once unpacked.
std::set<std::string> storage_names(const fs::path& folder, std::error_code& error) {
  std::set<std::string> names;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    std::error_code ignored;
    const std::string name = unpacked(at->path().filename());
    if (is_storage_name(name) && at->is_regular_file(ignored)) names.insert(name);
    if (names.size() > bag_files_max) break;
  }
  return names;
}

struct Numbered {
  std::string series;  ///< What the names of one bag's files share.
  std::optional<std::uint32_t> number;
};

/// `run_7.mcap`, or `7_run_2026_01_31-12_00_00.mcap` with the time at which each file was begun.
Numbered number_of(const fs::path& name) {
  const std::string stem = name.stem();
  const std::string extension = name.extension();
  constexpr std::string_view date = "_0000_00_00-00_00_00";
  const auto fits = [](char c, char form) { return form == '0' ? c >= '0' && c <= '9' : c == form; };
  if (stem.size() > date.size() && std::ranges::equal(stem.substr(stem.size() - date.size()), date, fits)) {
    const std::string front = stem.substr(0, stem.size() - date.size());
    const std::size_t mark = std::min(front.find('_'), front.size());
    const auto number = os::parse_integer<std::uint32_t>(front.substr(0, mark));
    return number ? Numbered{front.substr(mark) + extension, number} : Numbered{name, std::nullopt};
  }
  const std::size_t mark = stem.rfind('_');
  const auto number =
      mark == std::string::npos ? std::nullopt : os::parse_integer<std::uint32_t>(stem.substr(mark + 1));
  return number ? Numbered{stem.substr(0, mark + 1) + extension, number} : Numbered{name, std::nullopt};
}

BagMetadata read_metadata(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  const os::Fd file = os::Fd::try_open(path, O_RDONLY);
  if (!file) return {.problem = std::generic_category().message(errno)};
  Bytes text(std::min<std::uint64_t>(os::file_size(file.get()), yaml_bytes_max + 1));
  text.resize(os::read_at(file.get(), text, 0));
  BagMetadata metadata = parse_bag_metadata(os::text_of(text));
  // Its last name may be cut short.
  if (!metadata.problem.empty()) return {.problem = metadata.problem};
  for (std::string& name : metadata.files) name = unpacked(name);
  std::erase_if(metadata.files, [](const std::string& name) { return !is_storage_name(name); });
  return metadata;
}

struct Member {
  std::size_t series = 0;  ///< In the order of the metadata.
  std::optional<std::uint32_t> number;
  std::string name;

  auto operator<=>(const Member&) const = default;
};

/// The files that the metadata lists, there or not, and all others of their series.
std::set<Member> choose_members(const fs::path& folder, const std::set<std::string>& present, BagFiles& bag) {
  std::vector<std::string>& listed = bag.metadata.files;
  std::set<std::string> present_series;
  for (const std::string& name : present) present_series.insert(number_of(name).series);
  const auto has_series = [&](const std::string& name) { return present_series.contains(number_of(name).series); };
  if (!listed.empty() && std::ranges::none_of(listed, has_series)) {
    bag.notices.push_back(shown(folder / metadata_name) + " lists none of the files beside it, so it is ignored");
    bag.metadata = {};
  }
  if (listed.empty() && present_series.size() > 1) {
    const std::string series = number_of(*present.begin()).series;
    const auto other =
        std::ranges::find_if(present, [&](const auto& name) { return number_of(name).series != series; });
    throw Error(
        Errc::invalid_argument,
        fmt::format("{} has the files of several bags, such as {} and {}; name one file, or give each bag a folder",
                    shown(folder), shown(*present.begin()), shown(*other)));
  }
  std::map<std::string, std::size_t> places;
  if (listed.empty()) places[*present_series.begin()] = 0;
  std::set<Member> members;
  for (const std::string& name : listed) {
    const Numbered numbered = number_of(name);
    members.insert({places.try_emplace(numbered.series, places.size()).first->second, numbered.number, name});
  }
  std::vector<std::string> others;
  for (const std::string& name : present) {
    const Numbered numbered = number_of(name);
    if (const auto place = places.find(numbered.series); place != places.end()) {
      members.insert({place->second, numbered.number, name});
    } else {
      others.push_back(name);
    }
  }
  if (!others.empty()) {
    bag.notices.push_back(fmt::format("{}{} not read, since the bag in that folder has other names",
                                      shown(folder / others[0]),
                                      others.size() == 1 ? " is" : fmt::format(" and {} more are", others.size() - 1)));
  }
  return members;
}

}  // namespace

bool is_bag_folder(const fs::path& path) {
  std::error_code error;
  if (path.filename() == metadata_name && fs::is_regular_file(path, error)) return true;
  if (!fs::is_directory(path, error)) return false;
  const std::set<std::string> present = storage_names(path, error);
  for (fs::directory_iterator at(path, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    if (at->path().extension() != ".db" || at->path().filename().native().starts_with('.')) continue;
    // Recordings may lie with their exports and somebody's own metadata.yaml, and a bag with what was made of it.
    return !present.empty() && std::ranges::any_of(read_metadata(path / metadata_name).files,
                                                   [&](const std::string& name) { return present.contains(name); });
  }
  return !present.empty() || fs::is_regular_file(path / metadata_name, error);
}

BagFiles find_bag_files(const fs::path& path) {
  std::error_code error;
  const fs::path folder = fs::is_directory(path, error) ? path : path.has_parent_path() ? path.parent_path() : ".";
  const std::set<std::string> present = storage_names(folder, error);
  if (error) throw os::system_error("cannot list " + shown(folder), error.value());
  if (present.empty()) {
    throw Error(Errc::not_found, shown(folder) + " has no .mcap or .db3 file; copy the bag's whole folder again");
  }
  BagFiles bag{.metadata = read_metadata(folder / metadata_name)};
  if (std::max(present.size(), bag.metadata.files.size()) > bag_files_max) {
    throw Error(Errc::limit_exceeded, fmt::format("{} has more than {} files; spread them over several folders",
                                                  shown(folder), bag_files_max));
  }
  if (!bag.metadata.problem.empty()) {
    bag.notices.push_back(fmt::format("{} is ignored ({}); `ros2 bag reindex` writes it anew",
                                      shown(folder / metadata_name), bag.metadata.problem));
  }
  const Member* before = nullptr;
  const std::set<Member> members = choose_members(folder, present, bag);
  for (const Member& member : members) {
    const fs::path file = folder / member.name;
    if (before != nullptr && before->series == member.series && before->number && member.number &&
        *member.number - *before->number > 1) {
      bag.files.push_back({.missing = fmt::format("{} missing between {} and {}",
                                                  *member.number - *before->number == 2 ? "a file is" : "files are",
                                                  shown(folder / before->name), shown(member.name))});
    }
    if (before == nullptr && member.number > 0U && bag.metadata.files.empty()) {
      bag.notices.push_back(shown(file) + " is the first file in its folder, but by its number not the bag's first");
    }
    before = &member;
    if (!present.contains(member.name)) {
      bag.files.push_back({.missing = shown(file) + " is missing"});
      continue;
    }
    if (!fs::exists(file, error)) (void)refuse_bag(fs::path(file) += compressed_suffix, {});
    bag.files.push_back({.path = file});
  }
  return bag;
}

}  // namespace reel::formats

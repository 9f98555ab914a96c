#include "store/files/receipts.hpp"

#include <algorithm>
#include <cstdio>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include "os/error.hpp"
#include "os/file/text.hpp"
#include "os/hash.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/part_names.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::uint64_t file_bytes_max = 16 * os::mib;
constexpr const char* all_followed = "all.followed";

std::optional<std::string> content_of(const fs::path& file) {
  const os::Fd fd = os::Fd::try_open(file, O_RDONLY | O_NONBLOCK);
  if (!fd && errno == ENOENT) return std::nullopt;
  if (!fd) fail_to("read", file);
  return os::read_text(fd.get(), 0, file_bytes_max);
}

void replace(const fs::path& file, std::string_view text) {
  make_folder(file.parent_path());
  const fs::path draft = file.parent_path() / "draft";
  const os::Fd fd = os::Fd::open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  os::write_at(fd.get(), os::bytes_of(text), 0);
  sync_path(draft);
  if (std::rename(draft.c_str(), file.c_str()) != 0) fail_to("write", file);
  sync_path(file);  // See sync_renamed().
  sync_folder_of(file);
}

/// The same before and after a first part is renamed. A hash, since JSON cannot hold every name.
std::string key_of(const fs::path& file) {
  const fs::path part = name_of_part(file) ? file : part_file(file, 1);
  return fmt::format("{:016x}", os::name_hash(part.filename().native()));
}

std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return "";
  return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

bool ConfirmedFiles::has(const fs::path& file) const {
  const auto found = stamps.find(key_of(file));
  return found != stamps.end() && found->second == stamp_of(file);
}

void ConfirmedFiles::set(const fs::path& file, bool is_confirmed) {
  std::map<std::string, std::string> here;
  std::error_code error;
  for (fs::directory_iterator entry(file.parent_path(), error), end; !error && entry != end; entry.increment(error)) {
    here.insert(stamps.extract(key_of(entry->path())));
  }
  stamps = std::move(here);
  stamps.erase(key_of(file));
  if (is_confirmed) stamps.emplace(key_of(file), stamp_of(file));
}

void Receipts::announce(std::string_view id) const {
  std::error_code ignored;  // The first receipt will name the cause.
  fs::create_directories(home_ / (id.empty() ? all_followed : plain_file_name(id)), ignored);
}

bool Receipts::is_announced(std::string_view id) const {
  return sqlite::is_present(home_ / all_followed) || sqlite::is_present(home_ / plain_file_name(id));
}

ConfirmedFiles Receipts::confirmed(std::string_view id) const {
  try {
    ConfirmedFiles files;
    json::parse(content_of(home_ / plain_file_name(id) / "confirmed").value_or("{}")).get_to(files.stamps);
    return files;
  } catch (const std::exception&) {
    return {};  // They are then confirmed anew.
  }
}

void Receipts::write(std::string_view id, const ConfirmedFiles& files) const {
  replace(home_ / plain_file_name(id) / "confirmed", json(files.stamps).dump() + '\n');
}

Receipt Receipts::read(std::string_view id) const {
  const fs::path file = home_ / plain_file_name(id) / "receipt";
  const std::optional<std::string> text = content_of(file);
  if (!text) return {};
  try {
    const json value = json::parse(*text);
    Receipt receipt{.place = value.at("place"), .sealed = PartNumbers(value.at("sealed").get<PartNumbers::Ranges>())};
    for (const auto& [remote, parts] : value.at("offloaded").items()) {
      receipt.offloaded.emplace(remote, parts.get<PartNumbers::Ranges>());
    }
    return receipt;
  } catch (const json::exception&) {
    throw Error(Errc::damaged, fmt::format("cannot read {}: it is damaged; delete it, and offload again",
                                           os::printable(file.native())));
  }
}

std::optional<Receipt> Receipts::try_read(std::string_view id) const {
  try {
    return read(id);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Receipts::write(std::string_view id, const Receipt& receipt) const {
  json value{{"place", receipt.place}, {"sealed", receipt.sealed.ranges()}, {"offloaded", json::object()}};
  for (const auto& [remote, parts] : receipt.offloaded) {
    if (!parts.empty()) value["offloaded"][remote] = parts.ranges();
  }
  replace(home_ / plain_file_name(id) / "receipt", value.dump() + '\n');
}

fs::path Receipts::name_file(const fs::path& name) const {
  // By its parts' name, which `run` and `run.db` share.
  return home_ / fmt::format("{:016x}.name", os::name_hash(part_file(name, 0).filename().native()));
}

std::optional<std::string> Receipts::id_under(const fs::path& name) const {
  try {
    return content_of(name_file(name));
  } catch (const Error&) {
    return std::nullopt;  // That must not keep a run from starting.
  }
}

void Receipts::note_name(const fs::path& name, std::string_view id) const {
  if (id_under(name) != id) replace(name_file(name), id);
}

fs::path Receipts::stub(std::string_view id, std::uint64_t part) const {
  return home_ / plain_file_name(id) / fmt::format("{}.stub", part);
}

std::map<std::uint64_t, fs::path> Receipts::stubs(std::string_view id) const {
  std::map<std::uint64_t, fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(home_ / plain_file_name(id), error), end; !error && entry != end;
       entry.increment(error)) {
    const auto part = os::parse_integer<std::uint64_t>(entry->path().stem().native());
    if (part && entry->path() == stub(id, *part)) found[*part] = entry->path();
  }
  return found;
}

std::string plain_file_name(std::string_view text) {
  constexpr std::size_t length_max = 64;
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  std::string name(text.empty() ? "_" : text.substr(0, length_max));
  std::ranges::replace_if(name, [&](char c) { return plain.find(c) == std::string_view::npos; }, '_');
  if (name.front() == '.' || name.front() == '-') name.front() = '_';
  if (name.back() == '.') name.back() = '_';  // FAT drops it.
  return name;
}

void refuse_offloaded(const fs::path& path) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  const Receipts receipts(is_folder ? path : path.parent_path());
  std::vector<std::string> ids;
  if (is_folder) {
    for (fs::directory_iterator entry(receipts.home(), error), end; !error && entry != end; entry.increment(error)) {
      if (!entry->path().has_extension()) ids.push_back(entry->path().filename());
    }
  } else if (const auto id = receipts.id_under(name_of_part(path).value_or(path))) {
    ids.push_back(*id);
  }
  std::set<std::string> places;
  for (const std::string& id : ids) {
    const Receipt receipt = receipts.try_read(id).value_or(Receipt());
    for (const auto& [remote, parts] : receipt.offloaded) {
      if (name_of_part(path) && !parts.contains(number_in_name(path))) continue;
      places.insert(ids.size() > 1 && is_folder ? remote : path_under(remote, receipt.place));
    }
  }
  if (places.empty()) return;
  throw Error(Errc::not_found,
              os::printable(fmt::format("cannot read {}: it was offloaded to {}, and is no longer here; give that "
                                        "to `reel ls`, or fetch it with rclone",
                                        path.native(), fmt::join(places, " and "))));
}

}  // namespace reel::store

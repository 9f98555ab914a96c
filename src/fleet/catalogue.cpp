#include "fleet/catalogue.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include <fcntl.h>
#include <fmt/format.h>

#include "fleet/keys.hpp"
#include "fleet/remote.hpp"
#include "fleet/walk.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/file/text.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"
#include "store/files/receipts.hpp"
#include "store/format/totals.hpp"
#include "store/read/joined_report.hpp"

namespace reel::fleet {
namespace {

namespace fs = std::filesystem;

/// The sizes of one folder's parts and manifests, by their names.
using Sizes = std::map<std::string, std::uint64_t>;

struct Folder {
  fs::path here;      ///< Where its files can be read: on a remote, only copies of its manifests.
  std::string shown;  ///< As the user would name it.
  bool is_remote = false;
  Sizes sizes;
  std::string named;  ///< The file in it that the user has named, which lacks no other part.
};

/// Lists folders one by one, so that memory holds the parts of only one.
class Lister {
 public:
  Lister(Catalogue& catalogue, const Filter& filter, const std::stop_token& stop)
      : catalogue_(catalogue), filter_(filter), stop_(stop) {}

  void list(const Folder& folder) {
    // By name and id. Two copies of a file in one folder are two recordings.
    std::map<std::pair<std::string, std::string>, std::vector<Part>> recordings;
    std::set<std::string> names;
    for (const auto& [name, bytes] : folder.sizes) names.insert(part_of_manifest(name).value_or(name));
    for (const std::string& name : names) {
      if (stop_.stop_requested()) throw Error(Errc::stopped, "stopped by a signal");
      if (std::optional<Part> part = read(folder, name)) {
        recordings[{store::name_of_part(name).value_or(name), part->about.facts.recording}].push_back(std::move(*part));
      }
    }
    for (auto& [key, parts] : recordings) {
      Part& first = parts.front();
      const bool is_alone = parts.size() == 1 && (first.name == key.first || first.name == folder.named);
      first.about.facts.alone = is_alone;
      const bool is_place = first.is_copy && recordings.size() == 1;
      const std::string path = store::path_under(folder.shown, is_place ? "" : is_alone ? first.name : key.first);
      Listed recording = join(path, std::move(parts));
      if (filter_.takes(recording)) catalogue_.recordings.push_back(std::move(recording));
    }
  }

 private:
  struct Part {
    std::string name;
    Manifest about;
    bool is_copy = false;  ///< It has a manifest.
    std::string fault;     ///< Why that speaks of nothing.
  };

  std::optional<Part> read(const Folder& folder, const std::string& name) {
    const std::string manifest = manifest_of(name);
    const auto size = folder.sizes.find(name);
    std::string shown = store::path_under(folder.shown, manifest);
    if (manifest != name && folder.sizes.contains(manifest)) {
      try {
        if (folder.sizes.at(manifest) > manifest_bytes_max) {
          throw Error(Errc::too_large, fmt::format("cannot read the manifest {}: it is larger than {}; move it away",
                                                   os::printable(shown), os::format_size(manifest_bytes_max)));
        }
        const os::Fd fd = os::Fd::try_open(folder.here / manifest, O_RDONLY | O_NONBLOCK);
        if (!fd) store::fail_to("read", shown);
        Part part{name, Manifest::parse(os::read_text(fd.get()), shown), true};
        if (size == folder.sizes.end()) {
          part.fault = "is not here, although its manifest is";
        } else if (size->second != part.about.bytes) {
          part.fault = "is damaged, since its size is not that in its manifest";
        }
        return part;
      } catch (const Error& error) {
        catalogue_.unreadable.push_back({shown, error.what()});
        if (folder.is_remote || size == folder.sizes.end()) return std::nullopt;
      }
    }
    shown = store::path_under(folder.shown, name);
    if (folder.is_remote) {
      catalogue_.unreadable.push_back(
          {shown,
           fmt::format("{} has no manifest, so it is left out; if it is not on its way, copy it with `reel offload`",
                       os::printable(shown)),
           true});
      return std::nullopt;
    }
    try {
      return Part{name, Manifest::of(store::FileView(folder.here / name), folder.here / name)};
    } catch (const Error& error) {
      // `--keep` or an offload may just have deleted it.
      const bool is_pending = error.code() == Errc::in_use || !sqlite::is_present(folder.here / name);
      catalogue_.unreadable.push_back({shown, error.what(), is_pending});
      return std::nullopt;
    }
  }

  static Listed join(const std::string& path, std::vector<Part> parts) {
    const Manifest& first = parts.front().about;
    Listed whole{.path = path, .id = first.facts.recording, .host = first.host, .start_ts = first.start_ts};
    std::vector<Report> reports;
    std::vector<store::PartFacts> facts;
    for (Part& part : parts) {
      Manifest& about = part.about;
      if (part.fault.empty()) {
        whole.bytes += about.bytes;
      } else {
        about.report.parts = 0;
        store::add_cause(about.report, nullptr, cause::parts_missing, {.uncounted = 1});
        whole.notices.push_back(fmt::format("part {} {}", about.facts.number, part.fault));
      }
      whole.spans.emplace_back(about.start_ts, about.end_ts);
      if (about.bounds) whole.bounds.push_back(std::move(*about.bounds));
      whole.removed_unsent = whole.removed_unsent || about.facts.removed_unsent;
      reports.push_back(std::move(about.report));
      facts.push_back(std::move(about.facts));
    }
    whole.report = store::join_parts(std::move(reports), facts);
    whole.report.meta.erase(store::part_note);
    whole.removed_unsent = whole.removed_unsent && !whole.report.loss_exact;  // The part may have got away after all.
    for (const RunEvent& event : whole.report.events) {
      if (store::is_seam(event)) whole.notices.push_back(event.text);
    }
    std::erase_if(whole.report.events, [](const RunEvent& event) { return event.kind != event_kind::mark; });
    return whole;
  }

  Catalogue& catalogue_;
  const Filter& filter_;
  const std::stop_token& stop_;
};

/// A folder that lasts as long as the object.
class Scratch {
 public:
  Scratch() : path_(fs::absolute(fs::temp_directory_path()) / "reel-ls-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) store::fail_to("create", path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  std::string path_;
};

/// A file's name may have a colon too, as one with a time in it does.
bool is_here(const fs::path& path) {
  try {
    return sqlite::is_present(path) || store::stands_for_parts(path);
  } catch (const Error&) {
    return false;  // A connection string can be too long for a name.
  }
}

void list_remote(const std::string& text, Lister& lister, const std::stop_token& stop) {
  Remote remote(text, stop);
  const std::optional<Listing> listing = remote.list("", true);
  if (!listing)
    throw Error(Errc::not_found, fmt::format("cannot list {}: there is no such folder; check the path", remote.name()));
  const Scratch copies;
  std::map<fs::path, Sizes> folders;
  for (const auto& [name, bytes] : *listing) {
    const fs::path file = name;
    const auto is_hidden = [](const fs::path& step) { return step.native().starts_with('.'); };
    if (std::ranges::any_of(file, is_hidden) || !(store::has_part_name(file) || part_of_manifest(file))) continue;
    folders[file.parent_path()][file.filename()] = bytes;
  }
  if (!folders.empty()) remote.fetch("*_part[0-9]*.json", manifest_bytes_max, copies.path());
  for (auto& [folder, sizes] : folders) {
    lister.list({.here = copies.path() / folder,
                 .shown = remote.name_of(folder),
                 .is_remote = true,
                 .sizes = std::move(sizes)});
  }
}

void list_here(const fs::path& given, Lister& lister, Catalogue& catalogue) {
  const fs::path path = store::resolve(given);
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  std::map<fs::path, Sizes> folders;
  const auto refused = [&](const fs::path& folder, const Error& error) {
    catalogue.unreadable.push_back({folder, error.what()});
  };
  for (const fs::path& file : find_files(path, refused)) {
    folders[file.parent_path()][file.filename()] = sqlite::size_of(file);
  }
  try {
    if (folders.empty()) store::refuse_offloaded(path);
  } catch (const Error& error) {
    return catalogue.unreadable.push_back({given, error.what(), true});
  }
  if (!is_folder && folders.empty()) store::fail_to("list", without_keys(given.native()), ENOENT);
  const fs::path root = is_folder ? path : path.parent_path();
  const fs::path shown_root = is_folder ? given : fs::is_symlink(given, ignored) ? root : given.parent_path();
  for (auto& [folder, sizes] : folders) {
    const fs::path below = folder.lexically_relative(root);
    Folder one{.here = folder, .shown = below == "." ? shown_root : shown_root / below, .sizes = std::move(sizes)};
    one.named = !is_folder && sqlite::is_present(path) ? path.filename() : "";
    lister.list(one);
  }
}

}  // namespace

void Catalogue::add(const std::string& path, const Filter& filter, const std::stop_token& stop) {
  Lister lister(*this, filter, stop);
  try {
    const bool is_remote = names_remote(path) && !is_here(path);
    is_remote ? list_remote(path, lister, stop) : list_here(part_of_manifest(path).value_or(path), lister, *this);
  } catch (const Error& error) {
    if (error.code() == Errc::stopped) throw;
    unreadable.push_back({without_keys(path), error.what()});
  }
}

}  // namespace reel::fleet

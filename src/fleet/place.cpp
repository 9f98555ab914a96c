// A part arrives in these steps, after any of which a kill leaves what the next attempt can go on from:
//
// 1. Its manifest is written under a hidden name that has the part's hash: the claim.
// 2. The folder is listed. Of two robots that share a recording, as clones of one disk do, at least one now sees the
//    other's claim, and stands back. rclone has no write that fails if the file exists.
// 3. The part is copied, and its hash there is compared. Only the holder of a claim may replace a copy.
// 4. The claim is renamed to the manifest.

#include "fleet/place.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "store/files/part_names.hpp"

namespace reel::fleet {
namespace {

constexpr std::string_view claim_extension = ".claim";

std::string claim_prefix(const Manifest& part) { return fmt::format(".{}-", part.facts.number); }

}  // namespace

std::string place_for(const Manifest& first, const std::string& id) {
  const std::string date = os::format_date(first.start_ts);
  return fmt::format("{}/{}/{}", store::plain_file_name(first.host.empty() ? "unknown" : first.host),
                     store::plain_file_name(date.substr(0, date.find(' '))), store::plain_file_name(id));
}

Place::Place(Remote& remote, std::string path) : remote_(remote), path_(std::move(path)) { list(); }

void Place::list() {
  files_ = remote_.list(path_).value_or(Listing());
  parts_.clear();
  for (const auto& [file, bytes] : files_) {
    const std::string part = part_of_manifest(file).value_or(file);
    if (store::has_part_name(part) && store::name_of_part(part)) parts_.emplace(store::number_in_name(part), part);
  }
}

/// All parts there share the name of the first that came, although the recording may have been renamed since.
std::string Place::file_of(const Manifest& part) const {
  if (const auto found = parts_.find(part.facts.number); found != parts_.end()) return found->second;
  const std::string stem = store::plain_file_name(std::filesystem::path(part.name).stem().native());
  return store::part_file(
      parts_.empty() ? stem + ".db" : store::name_of_part(parts_.begin()->second).value_or("").native(),
      part.facts.number);
}

bool Place::seems_to_have(std::uint64_t part, std::uint64_t bytes) const {
  const auto file = parts_.find(part);
  return file != parts_.end() && has(manifest_of(file->second)) && has(file->second) &&
         files_.at(file->second) == bytes;
}

Error Place::taken(const Parcel& parcel, const std::string& file) const {
  return {Errc::exists, fmt::format("{} is of other content than {}, and is left as it is: one of the two has changed, "
                                    "or two robots share a cloned recording; offload to another folder",
                                    remote_.name_of(path_of(file)), os::printable(parcel.file().native()))};
}

void Place::require_no_rival(const Parcel& parcel, const Manifest& manifest, const std::string& claim) {
  std::optional<std::string> rival;
  for (const auto& [file, bytes] : files_) {
    if (file.starts_with(claim_prefix(manifest)) && file.ends_with(claim_extension) && file != claim) rival = file;
  }
  if (const std::string file = manifest_of(file_of(manifest)); has(file)) {
    const bool is_ours =
        files_.at(file) <= manifest_bytes_max &&
        Manifest::parse(remote_.read(path_of(file)), remote_.name_of(path_of(file))).sha256 == manifest.sha256;
    rival = is_ours ? std::nullopt : std::optional(file);
  }
  if (!rival) return;
  if (has(claim)) remote_.remove(path_of(claim));
  throw taken(parcel, *rival);
}

bool Place::has_copy(const Parcel& parcel, const std::string& file) {
  return has(file) && files_.at(file) == parcel.manifest().bytes && remote_.md5(path_of(file)) == parcel.md5();
}

bool Place::receive(const Parcel& parcel, const Steps& steps) {
  Manifest manifest = parcel.manifest();
  manifest.file = file_of(manifest);
  const std::string claim =
      fmt::format("{}{}{}", claim_prefix(manifest), manifest.sha256.substr(0, 32), claim_extension);
  if (const auto copy = remote_.local(path_of(manifest.file)); copy && os::is_at(parcel.fd(), *copy)) {
    throw Error(Errc::exists, fmt::format("{} is its own copy; name another remote", os::printable(copy->native())));
  }
  require_no_rival(parcel, manifest, claim);
  const bool is_copied = has_copy(parcel, manifest.file);
  if (!is_copied && has(manifest.file) && !has(claim)) {
    throw Error(Errc::exists,
                fmt::format("the copy {} is damaged, or is another file than {}; if it is damaged, delete "
                            "it, and offload again",
                            name_of(manifest), os::printable(parcel.file().native())));
  }
  const bool was_there = is_copied && has(manifest_of(manifest.file));
  if (!was_there) {
    steps.check();
    remote_.put(manifest.json(), path_of(claim));
    list();
    require_no_rival(parcel, manifest, claim);
    if (!is_copied) send(parcel, manifest.file, claim, steps.send);
  }
  remote_.sync(path_of(manifest.file));
  if (has(claim)) publish(manifest, claim);
  remote_.sync(path_of(manifest_of(manifest.file)));
  if (!has(manifest_of(manifest.file)))
    throw RemoteError(
        Errc::system,
        fmt::format("{} has not kept a manifest; check the remote, and that no setting of rclone's holds files back",
                    remote_.name_of(path_)));
  return !was_there;
}

void Place::send(const Parcel& parcel, const std::string& file, const std::string& claim,
                 const Remote::Progress& progress) {
  const std::string first = remote_.renames() ? claim + ".part" : file;
  remote_.put(parcel.fd(), path_of(first), progress);
  if (remote_.md5(path_of(first)) != parcel.md5()) {
    remote_.remove(path_of(first));
    throw RemoteError(Errc::damaged, fmt::format("the copy of {} arrived damaged at {}; check the link and the remote",
                                                 os::printable(parcel.file().native()), remote_.name_of(path_)));
  }
  if (first != file) remote_.move(path_of(first), path_of(file));
  files_[file] = parcel.manifest().bytes;
  parts_[parcel.manifest().facts.number] = file;
}

void Place::publish(const Manifest& manifest, const std::string& claim) {
  const std::string file = manifest_of(manifest.file);
  remote_.sync(path_of(claim));
  try {
    has(file) ? remote_.remove(path_of(claim)) : remote_.move(path_of(claim), path_of(file));
  } catch (const RemoteError&) {
    list();
    if (!has(file)) throw;  // Or else the robot's key may only not delete, and the claim stays.
  }
  files_.erase(claim);
  const std::string text = remote_.read(path_of(file));
  if (Manifest::parse(text, remote_.name_of(path_of(file))).sha256 == manifest.sha256) files_[file] = text.size();
}

}  // namespace reel::fleet

#include "fleet/courier.hpp"

#include <tuple>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "fleet/stopping.hpp"
#include "os/error.hpp"
#include "os/file/text.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/first_part.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"

namespace reel::fleet {
namespace {

namespace fs = std::filesystem;

/// Nobody can add to its files, so they need no seal.
bool is_read_only(const fs::path& folder) { return ::access(folder.c_str(), W_OK) != 0 && errno == EROFS; }

bool is_copy(const fs::path& file) {
  const os::Fd fd = os::Fd::try_open(manifest_of(file), O_RDONLY | O_NONBLOCK);
  // The user may keep a file of their own under that name.
  return fd && os::read_text(fd.get(), 0, 100).find("reel_manifest") != std::string::npos;
}

}  // namespace

Courier::Courier(const OffloadOptions& options, Offloaded& result, Progress progress)
    : options_(options),
      result_(result),
      progress_(std::move(progress)),
      remote_(options.remote, options.stop, options.bytes_per_s) {}

os::LockFile Courier::wait_for_claim(const store::Receipts& receipts) const {
  heed(options_.stop);
  for (bool told = false;; rest_until(os::Clock::now() + os::tick, options_.stop)) {
    try {
      return store::claim_output(receipts.home());
    } catch (const Error& error) {
      if (error.code() != Errc::in_use) throw;
    }
    if (std::exchange(told, true)) continue;
    options_.log(LogLevel::info, fmt::format("waiting for another offload of {}",
                                             os::printable(receipts.home().parent_path().native())));
  }
}

Place& Courier::place_at(const std::string& path, bool fresh) {
  if (place_ && !fresh && path == place_path_) return *place_;
  place_.reset();
  place_path_ = path;
  return place_.emplace(remote_, path);
}

void Courier::deliver(const fs::path& file, const Manifest& about, const Manifest& first) {
  const store::Receipts receipts(file.parent_path());
  const os::LockFile claim = wait_for_claim(receipts);
  const std::string& id = about.facts.recording;
  const std::uint64_t number = about.facts.number;
  const bool keeps_receipt = !id.empty() && !is_read_only(file.parent_path());
  store::Receipt receipt = id.empty() ? store::Receipt() : receipts.read(id);
  store::PartNumbers& offloaded = receipt.offloaded[remote_.name()];
  if (!id.empty() && receipt.place.empty()) receipt.place = place_for(first, id);
  store::ConfirmedFiles confirmed = id.empty() ? store::ConfirmedFiles() : receipts.confirmed(id);
  had_link_ = false;
  if (offloaded.contains(number) && confirmed.has(file) && !options_.remove &&
      place_at(receipt.place, false).seems_to_have(number, about.bytes)) {
    ++result_.present;
    return;
  }
  // First, so that a dead link costs the robot no work.
  progress_("connecting for", 0, 0);
  std::ignore = place_at(id.empty() ? place_for(about, "") : receipt.place, true);
  had_link_ = true;

  if (keeps_receipt) {
    receipts.note_name(store::name_of_part(file).value_or(file), id);
    if (!receipt.sealed.contains(number)) {
      receipt.sealed.add(number, number);
      receipts.write(id, receipt);
    }
  }
  Parcel parcel(file, options_.stop);
  const Manifest& manifest = parcel.manifest();
  const std::string shown = os::printable(file.native());
  if (manifest.facts.recording != id || manifest.facts.number != number)
    throw Error(Errc::in_use, shown + " was replaced");
  const auto step = [this](std::string_view name) { return [this, name](double share) { progress_(name, share, 0); }; };
  if (parcel.recover(step("recovering"))) options_.log(LogLevel::info, "recovered " + shown);
  parcel.weigh(step("hashing"));

  Place& place = place_at(id.empty() ? place_for(manifest, manifest.facts.recording) : receipt.place, false);
  const auto note_confirmed = [&](bool is_confirmed) {
    // Only what was confirmed of this very file is withdrawn.
    if (!keeps_receipt || (is_confirmed ? confirmed.has(file) && offloaded.contains(number) : !confirmed.has(file)))
      return;
    is_confirmed ? offloaded.add(number, number) : offloaded.erase(number);
    // A first part may have been renamed meanwhile. Any other file of that name is not the one that was sent.
    const fs::path now = store::name_now(file);
    confirmed.set(now, is_confirmed && parcel.is_at(now));
    // In the order in which `--keep` never deletes a part that the receipt does not name.
    if (is_confirmed) receipts.write(id, receipt);
    receipts.write(id, confirmed);
    if (!is_confirmed) receipts.write(id, receipt);
  };
  const auto check = [&] {
    if (offloaded.contains(number)) note_confirmed(false);  // That copy has gone, so `--keep` must not count on it.
    parcel.check(step("checking"));
    progress_("sending", 0, 0);
  };
  const auto send = [&](std::uint64_t bytes) {
    progress_("sending", static_cast<double>(bytes) / static_cast<double>(manifest.bytes), bytes);
  };
  bool is_new = false;
  try {
    is_new = place.receive(parcel, {check, send});
  } catch (const Error& error) {
    if (error.code() == Errc::exists || error.code() == Errc::damaged) note_confirmed(false);
    throw;
  }
  note_confirmed(true);
  ++(is_new ? result_.copied : result_.present);
  if (is_new) {
    result_.bytes += manifest.bytes;
    options_.log(LogLevel::info, fmt::format("offloaded {} to {}", shown, place.name_of(manifest)));
  }
  if (options_.remove) remove(parcel, receipts);
}

void Courier::remove(const Parcel& parcel, const store::Receipts& receipts) {
  const std::string shown = os::printable(parcel.file().native());
  // The folder may be this very remote, mounted.
  if (is_copy(parcel.file())) {
    throw Error(Errc::exists,
                fmt::format("{} is itself an offloaded copy, so it is not deleted; move copies with rclone", shown));
  }
  parcel.remove(receipts);
  ++result_.deleted;
  options_.log(LogLevel::info, "deleted " + shown);
}

}  // namespace reel::fleet

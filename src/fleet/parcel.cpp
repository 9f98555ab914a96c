#include "fleet/parcel.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <md5.h>
#include <sha2.h>
#include <sys/stat.h>

#include "fleet/stopping.hpp"
#include "fleet/stub.hpp"
#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "record/recover.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/start_gate.hpp"
#include "store/read/verify.hpp"

namespace reel::fleet {
namespace {

namespace fs = std::filesystem;

Error taken_up(const fs::path& file) {
  return {Errc::in_use, fmt::format("{} is being written; offload it once it is closed", os::printable(file.native()))};
}

}  // namespace

Stamp Stamp::of(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return {};
  const auto is_there = [&](std::string_view suffix) { return sqlite::is_present(sqlite::sidecar(file, suffix)); };
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size),
          std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec,
          std::ranges::any_of(sqlite::sidecar_suffixes, is_there)};
}

Manifest look_at(const fs::path& file) {
  if (store::is_claimed(file)) throw taken_up(file);
  input::refuse_other_formats(file, "make a recording of it with `reel convert`, or copy it with rclone");
  const store::FileView view(file);
  if (view.is_live()) throw taken_up(file);
  // dimos claims nothing, so its crash cannot be told from its run.
  if (!view.has_ledger() && Stamp::of(file).has_sidecars) {
    throw Error(Errc::system, fmt::format("{} is open in dimos, or dimos crashed on it; once no program has it open, "
                                          "run `reel recover` on it",
                                          view.database().name()));
  }
  return Manifest::of(view, file);
}

Parcel::Parcel(fs::path file, std::stop_token stop) : file_(std::move(file)), stop_(std::move(stop)) {
  std::ignore = wait_for_gate();
  open();
}

os::LockFile Parcel::wait_for_gate() const {
  for (heed(stop_);; rest_until(os::Clock::now() + os::tick, stop_)) {
    if (os::LockFile gate = store::try_gate_as_offload(file_.parent_path())) return gate;
  }
}

void Parcel::open() {
  stamp_ = Stamp::of(file_);
  fd_ = os::Fd::open(file_, O_RDONLY | O_NONBLOCK);
  manifest_ = look_at(file_);
  has_id_ = !manifest_.facts.recording.empty();
  require_unchanged();
}

bool Parcel::is_at(const fs::path& path) const { return Stamp::of(path) == stamp_ && os::is_at(fd_.get(), path); }

void Parcel::require_unchanged() const {
  if (!is_at(file_)) throw taken_up(file_);
}

bool Parcel::recover(const Progress& progress) {
  if (!stamp_.has_sidecars && !record::needs_recovery(file_, manifest_.report)) return false;
  check(progress);  // Outside the gate, where it keeps no recorder waiting.
  const os::LockFile gate = wait_for_gate();
  require_unchanged();
  bool changed = false;
  try {
    changed = record::recover_verified(file_).changed;
  } catch (const Error& error) {
    throw Error(error.code() == Errc::in_use ? Errc::system : error.code(), error.what());
  }
  open();
  return changed;
}

void Parcel::weigh(const Progress& progress) {
  SHA2_CTX sha{};
  MD5_CTX md5{};
  SHA256Init(&sha);
  MD5Init(&md5);
  std::vector<std::uint8_t> block(os::mib);
  std::uint64_t done = 0;
  while (const std::size_t size = os::read_at(fd_.get(), std::as_writable_bytes(std::span(block)), done)) {
    SHA256Update(&sha, block.data(), size);
    MD5Update(&md5, block.data(), size);
    done += size;
    heed(stop_);
    progress(static_cast<double>(done) / static_cast<double>(std::max(stamp_.bytes, done)));
  }
  require_unchanged();
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  manifest_.sha256 = SHA256End(&sha, digits.data());
  md5_ = MD5End(&md5, digits.data());
  manifest_.bytes = done;
  if (has_id_) return;
  manifest_.facts.recording = manifest_.sha256.substr(0, 16);
  manifest_.facts.number = 1;
}

void Parcel::check(const Progress& progress) const {
  const store::FileView view(file_);
  const std::vector<std::string> problems = store::verify(view, [&](double share) {
                                              heed(stop_);
                                              progress(share);
                                            }).problems;
  require_unchanged();
  if (problems.empty()) return;
  throw Error(Errc::damaged, fmt::format("{} is damaged ({}); `reel verify` lists all the damage, and rclone can copy "
                                         "it as it is",
                                         view.database().name(), problems.front().substr(0, 200)));
}

void Parcel::remove(const store::Receipts& receipts) const {
  require_unchanged();
  if (has_id_) leave_stub(file_, receipts, manifest_.facts.recording, manifest_.facts.number);
  {
    const os::LockFile gate = wait_for_gate();
    const os::LockFile claim = store::claim_output(file_);
    require_unchanged();
    sqlite::remove_if_present(file_);  // It is quick, since our descriptor keeps the blocks.
  }
  store::sync_folder_of(file_);
}

}  // namespace reel::fleet

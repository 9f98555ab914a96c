#include "store/files/atomic_output.hpp"

#include <cstdio>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/overlap_check.hpp"

namespace reel::store {

namespace fs = std::filesystem;

AtomicOutput::AtomicOutput(const fs::path& output, std::span<const fs::path> inputs, bool overwrite)
    : output_(resolve(output)), draft_(temporary_name(output_)), overwrite_(overwrite) {
  require_apart(output_, inputs);
  prepare_output(output_);
  claim_ = claim_output(output_);
  // A WAL that has lost its database may be all that is left of a recording.
  if (!overwrite && (sqlite::is_present(output_) || sqlite::has_pending_sidecar(output_))) {
    throw Error(Errc::exists, fmt::format("{} exists; choose another output, or have it overwritten with --force",
                                          os::printable(output.native())));
  }
  remove_database(draft_);  // What a process that was killed has left.
}

AtomicOutput::~AtomicOutput() {
  std::error_code ignored;
  for (const char* suffix : {"", "-journal"}) fs::remove(sqlite::sidecar(draft_, suffix), ignored);
}

std::uint64_t AtomicOutput::publish() {
  const os::Fd file = os::Fd::open(draft_, O_RDONLY);
  if (::fsync(file.get()) != 0) throw os::system_error("cannot write " + os::printable(output_.native()));
  // In one step where that is safe, so that a failure keeps the old file. Its WAL must never meet the new one.
  if (overwrite_ && sqlite::has_pending_sidecar(output_)) remove_database(output_);
  remove_sidecars(output_);
  if (overwrite_) {
    if (std::rename(draft_.c_str(), output_.c_str()) != 0) {
      throw os::system_error("cannot create " + os::printable(output_.native()));
    }
    sync_renamed(output_);
  } else {
    rename_database(draft_, output_);
  }
  return os::file_size(file.get());
}

}  // namespace reel::store

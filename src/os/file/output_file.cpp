#include "os/file/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::os {
namespace {

constexpr std::size_t buffer_bytes = mib;

}  // namespace

OutputFile::OutputFile(const std::filesystem::path& path, const std::filesystem::path& shown_as)
    : name_(printable(shown_as.native())), fd_(Fd::try_open(path, O_WRONLY | O_CREAT | O_EXCL, 0666)) {
  if (!fd_) throw system_error("cannot create " + name_);
}

void OutputFile::write(ByteView bytes) {
  if (buffer_.size() + bytes.size() > buffer_bytes) flush();
  if (bytes.size() > buffer_bytes) return write_through(bytes);
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::write_through(ByteView bytes) {
  const std::uint64_t start = written_;
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd_.get(), bytes.data(), bytes.size()));
    if (count < 0) throw system_error("cannot write " + name_);
    bytes = bytes.subspan(count);
    written_ += count;
  }
  // Only a hint, for whole MiBs: a page that is being written back would hold up the next write to it.
  const auto from = static_cast<off_t>(start / mib * mib);
  const auto to = static_cast<off_t>(written_ / mib * mib);
  if (to > from) ::sync_file_range(fd_.get(), from, to - from, SYNC_FILE_RANGE_WRITE);
}

}  // namespace reel::os

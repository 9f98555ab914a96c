#include "bench/disk.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <random>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "bench/child.hpp"
#include "bench/workspace.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"

namespace reel::bench {

double raw_write_speed(const std::filesystem::path& folder, std::uint64_t bytes_max, os::Duration time_max) {
  struct alignas(64 * os::kib) Block {
    std::array<std::uint64_t, 8 * os::mib / sizeof(std::uint64_t)> words;
  };
  require_free_space(folder, bytes_max);
  const auto block = std::make_unique<Block>();
  std::ranges::generate(block->words, std::mt19937_64(1));
  // Without a name, so that not even a kill leaves it behind. FAT cannot do that.
  os::Fd file = os::Fd::try_open(folder, O_WRONLY | O_TMPFILE, 0600);
  std::optional<TemporaryFolder> temporary;
  if (!file) file = os::Fd::open(temporary.emplace(folder).path() / "raw", O_WRONLY | O_CREAT, 0600);
  ::fcntl(file.get(), F_SETFL, O_DIRECT);  // Where there is no direct I/O, the sync does all the work.

  const os::Time start = os::Clock::now();
  std::uint64_t written = 0;
  for (; written < bytes_max && (written == 0 || os::Clock::now() - start < time_max); written += sizeof(Block)) {
    throw_if_stopped();
    os::write_at(file.get(), std::as_bytes(std::span(block->words)), written);
  }
  if (::fsync(file.get()) != 0) throw os::system_error("cannot sync a file in " + folder.string());
  return static_cast<double>(written) / os::to_seconds(os::Clock::now() - start);
}

std::optional<std::uint64_t> DeviceMeter::written() const {
  const std::optional<std::uint64_t> now = total();
  return now && start_ ? std::optional(*now - *start_) : std::nullopt;
}

std::optional<std::uint64_t> DeviceMeter::total() const {
  const os::Fd folder = os::Fd::open(folder_, O_RDONLY | O_DIRECTORY);
  struct stat status{};
  if (::syncfs(folder.get()) != 0 || ::fstat(folder.get(), &status) != 0) return std::nullopt;
  // The seventh number counts sectors of 512 bytes, whatever the device's own are.
  std::ifstream counters(fmt::format("/sys/dev/block/{}:{}/stat", major(status.st_dev), minor(status.st_dev)));
  std::uint64_t sectors = 0;
  for (int field = 0; field < 7; ++field) counters >> sectors;
  return counters ? std::optional(sectors * 512) : std::nullopt;
}

}  // namespace reel::bench

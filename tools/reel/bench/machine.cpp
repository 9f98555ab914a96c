#include "bench/machine.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"
#include "os/wait/futex_watch.hpp"

namespace reel::bench {
namespace {

namespace fs = std::filesystem;

std::string trimmed(const std::string& text) {
  constexpr const char* space = " \t\n";
  const std::size_t first = text.find_first_not_of(space);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(space) + 1 - first);
}

/// Up to a NUL, with which the device tree ends its texts. Empty if it cannot be read.
std::string read_text(const fs::path& file) {
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  return trimmed(text);
}

/// The values of the lines "KEY : VALUE".
std::vector<std::string> values_of(std::string_view key, const std::string& text) {
  std::vector<std::string> values;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    if (colon != std::string::npos && trimmed(line.substr(0, colon)) == key)
      values.push_back(trimmed(line.substr(colon + 1)));
  }
  return values;
}

std::string arm_core(const std::string& implementer, const std::string& part) {
  // Those of the Jetsons, the Raspberry Pis and the Rockchip boards.
  constexpr std::array<std::array<std::string_view, 3>, 7> known{{{"0x41", "0xd03", "Cortex-A53"},
                                                                  {"0x41", "0xd05", "Cortex-A55"},
                                                                  {"0x41", "0xd07", "Cortex-A57"},
                                                                  {"0x41", "0xd08", "Cortex-A72"},
                                                                  {"0x41", "0xd0b", "Cortex-A76"},
                                                                  {"0x41", "0xd42", "Cortex-A78AE"},
                                                                  {"0x4e", "0x004", "Carmel"}}};
  for (const auto& [maker, number, name] : known) {
    if (maker == implementer && number == part) return std::string(name);
  }
  return fmt::format("ARM implementer {} part {}", implementer, part);
}

std::uint64_t usable_cores() {
  cpu_set_t cores{};
  return ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : ::sysconf(_SC_NPROCESSORS_ONLN);
}

struct Mount {
  std::string type;
  std::string source;
};

Mount mount_of(int fd) {
  const auto ids = values_of("mnt_id", read_text(fmt::format("/proc/self/fdinfo/{}", fd)));
  Mount mount;
  std::ifstream lines("/proc/self/mountinfo");
  for (std::string line; !ids.empty() && std::getline(lines, line);) {
    const std::size_t dash = line.find(" - ");
    if (line.starts_with(ids.front() + ' ') && dash != std::string::npos)
      std::istringstream(line.substr(dash + 3)) >> mount.type >> mount.source;
  }
  return mount;
}

/// `entry` is a block device in /sys.
std::string describe_disk(const fs::path& entry) {
  std::error_code error;
  fs::path disk = fs::canonical(entry, error);
  if (error) return "";
  if (fs::exists(disk / "partition", error)) disk = disk.parent_path();
  std::vector<std::string> below;
  for (fs::directory_iterator part(disk / "slaves", error), end; !error && part != end; part.increment(error))
    below.push_back(describe_disk(part->path()));
  const std::string name = disk.filename();
  if (!below.empty()) return fmt::format("{} on {}", name, fmt::join(below, " and "));
  std::string model = read_text(disk / "device/model");
  if (model.empty()) model = read_text(disk / "device/name");  // An SD card or eMMC.
  return model.empty() ? name : fmt::format("{} ({})", name, model);
}

/// Never the mount's source itself, which names the server of a share, and often the host in an LVM volume.
std::string device_of(int fd, const Mount& mount) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return "";
  dev_t device = status.st_dev;
  // Btrfs and FUSE give their files a device number that is no disk's.
  if (major(device) == 0 && mount.source.starts_with("/dev/") && ::stat(mount.source.c_str(), &status) == 0)
    device = status.st_rdev;
  return describe_disk(fmt::format("/sys/dev/block/{}:{}", major(device), minor(device)));
}

}  // namespace

std::string cpu_model(const std::string& cpuinfo) {
  // ARM's "model name", where there is one, says only "ARMv8 Processor".
  const auto implementers = values_of("CPU implementer", cpuinfo);
  const auto parts = values_of("CPU part", cpuinfo);
  const bool is_arm = !parts.empty() && parts.size() == implementers.size();
  const auto cores = is_arm ? parts : values_of("model name", cpuinfo);
  std::vector<std::string> kinds;
  for (std::size_t i = 0; i < cores.size(); ++i) {
    const std::string kind = is_arm ? arm_core(implementers[i], parts[i]) : cores[i];
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
  }
  return fmt::to_string(fmt::join(kinds, " and "));
}

Machine describe_machine(std::string_view reel_version, const fs::path& folder) {
  utsname system{};
  ::uname(&system);
  const os::Fd opened = os::Fd::open(folder, O_RDONLY | O_DIRECTORY);
  const Mount mount = mount_of(opened.get());
  const auto page_bytes = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return {.reel_version = std::string(reel_version),
          .architecture = system.machine,
          .board = read_text("/sys/firmware/devicetree/base/model"),
          .cpu = cpu_model(read_text("/proc/cpuinfo")),
          .cores = usable_cores(),
          .memory_bytes = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * page_bytes,
          .kernel = system.release,
          .page_bytes = page_bytes,
          .wait_path = std::string(to_string(os::wait_path())),
          .file_system = mount.type,
          .device = device_of(opened.get(), mount)};
}

cli::Json machine_json(const Machine& machine) {
  return cli::Json::object({{"reel_version", machine.reel_version},
                            {"architecture", machine.architecture},
                            {"board", machine.board},
                            {"cpu", machine.cpu},
                            {"cores", machine.cores},
                            {"memory_bytes", machine.memory_bytes},
                            {"kernel", machine.kernel},
                            {"page_bytes", machine.page_bytes},
                            {"wait_path", machine.wait_path},
                            {"file_system", machine.file_system},
                            {"device", machine.device}});
}

std::string machine_text(const Machine& machine) {
  const auto line = [](std::string_view label, const std::string& value) {
    return fmt::format("{:<14}{}\n", label, value.empty() ? "unknown" : os::printable(value));
  };
  return line("reel", machine.reel_version) + line("architecture", machine.architecture) +
         (machine.board.empty() ? "" : line("board", machine.board)) + line("CPU", machine.cpu) +
         line("cores", os::format_count(machine.cores)) + line("memory", os::format_size(machine.memory_bytes)) +
         line("kernel", machine.kernel) + line("page size", os::format_size(machine.page_bytes)) +
         line("wait path", machine.wait_path) + line("file system", machine.file_system) +
         line("device", machine.device);
}

}  // namespace reel::bench

#include "bench/machine.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <vector>

#include <boost/algorithm/string/trim.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench/child.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"
#include "os/wait/futex_watch.hpp"

namespace reel::bench {
namespace {

namespace fs = std::filesystem;

/// Up to a NUL, with which the device tree ends its texts. Empty if it cannot be read.
std::string read_text(const fs::path& file) { return boost::trim_copy(text_of(file)); }

/// The values of the lines "KEY : VALUE".
std::vector<std::string> values_of(std::string_view key, const std::string& text) {
  std::vector<std::string> values;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    if (colon != std::string::npos && boost::trim_copy(line.substr(0, colon)) == key)
      values.push_back(boost::trim_copy(line.substr(colon + 1)));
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
  Machine machine;
  const auto add = [&](const char* key, std::string_view label, const auto& value, const std::string& shown) {
    machine.json.emplace_back(key, value);
    if (shown.empty() && label == "board") return;  // Only ARM's have a name.
    machine.text += fmt::format("{:<14}{}\n", label, shown.empty() ? "unknown" : os::printable(shown));
  };
  const auto add_text = [&](const char* key, const char* label, const std::string& text) {
    add(key, label, text, text);
  };
  const std::uint64_t cores = usable_cores();
  const std::uint64_t memory_bytes = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * page_bytes;
  add_text("reel_version", "reel", std::string(reel_version));
  add_text("architecture", "architecture", system.machine);
  add_text("board", "board", read_text("/sys/firmware/devicetree/base/model"));
  add_text("cpu", "CPU", cpu_model(read_text("/proc/cpuinfo")));
  add("cores", "cores", cores, os::format_count(cores));
  add("memory_bytes", "memory", memory_bytes, os::format_size(memory_bytes));
  add_text("kernel", "kernel", system.release);
  add("page_bytes", "page size", page_bytes, os::format_size(page_bytes));
  add_text("wait_path", "wait path", std::string(to_string(os::wait_path())));
  add_text("file_system", "file system", mount.type);
  add_text("device", "device", device_of(opened.get(), mount));
  return machine;
}

}  // namespace reel::bench

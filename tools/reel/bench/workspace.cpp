#include "bench/workspace.hpp"

#include <cstdlib>

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/random.hpp"
#include "os/units.hpp"
#include "transport/lcm/network.hpp"
#include "transport/table.hpp"

namespace reel::bench {
namespace {

bool writable_disk(const char* folder) {
  struct statfs system{};
  return folder != nullptr && ::access(folder, W_OK | X_OK) == 0 && ::statfs(folder, &system) == 0 &&
         system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC;
}

/// Whoever names a folder for shared memory may do so because /dev/shm is too small.
const char* shared_memory_root() {
  const char* chosen = std::getenv("REEL_SHM_DIR");
  return chosen != nullptr && ::access(chosen, W_OK | X_OK) == 0 ? chosen : "/dev/shm";
}

/// A program that listens on a port for any address would hear our group too.
std::uint16_t unused_port() {
  const os::Fd probe(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(probe.get(), generic, size) != 0 || ::getsockname(probe.get(), generic, &size) != 0) {
    throw os::system_error("cannot find a free UDP port");
  }
  return ntohs(address.sin_port);
}

}  // namespace

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string name = parent / "reel-bench-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw os::system_error("cannot make a folder in " + parent.string());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

PrivateDomain::PrivateDomain() : folder_(shared_memory_root()) {}

void PrivateDomain::enter() const { ::setenv("REEL_SHM_DIR", folder_.path().c_str(), 1); }

PrivateBus isolate_lcm() {
  const bool own_network = transport::lcm::enter_private_network();
  const std::uint64_t random = os::random_id();
  // LCM's default group, and most that people choose, are in 239.255.0.0/16.
  return {fmt::format("udpm://239.193.{}.{}:{}?ttl=0", random >> 8U & 0xffU, random >> 16U & 0xffU, unused_port()),
          own_network};
}

Route isolate_dds() {
  if (const std::string_view absence = transport::dds_absence(); !absence.empty()) {
    throw Error(Errc::not_found, std::string(absence));
  }
  // Unlike LCM, DDS has no address that nobody could be using, and the profile has a /tf that would mislead a robot.
  if (!transport::lcm::enter_private_network()) {
    throw Error(Errc::system,
                "the profile goes over DDS only in a network namespace, where no robot hears it, and those are "
                "forbidden here; run this as root, or in a container that has CAP_SYS_ADMIN and CAP_NET_ADMIN");
  }
  // They speak of interfaces and peers that this network lacks.
  for (const char* name : {"CYCLONEDDS_URI", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_DISCOVERY_SERVER", "ROS_DOMAIN_ID",
                           "ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "RMW_IMPLEMENTATION"}) {
    ::unsetenv(name);
  }
  return {.transport = Transport::ros2, .medium = "DDS"};
}

std::filesystem::path folder_on_disk() {
  const char* const preferred = std::getenv("TMPDIR");
  for (const char* folder : {preferred, "/var/tmp", "/tmp", "."}) {
    if (writable_disk(folder)) return folder;
  }
  throw Error(Errc::not_found, "found no writable folder on a disk; name one in TMPDIR, or a file with -o");
}

void require_disk_space(const std::filesystem::path& file, double scale, os::Duration duration) {
  constexpr double growth_mib_s = 42;  // The encoded profile and SQLite's overhead.
  constexpr double wal_mib = 128;
  require_free_space(std::filesystem::absolute(file).parent_path(),
                     static_cast<std::uint64_t>(growth_mib_s * scale * os::to_seconds(duration) + wal_mib) * os::mib);
}

void require_free_space(const std::filesystem::path& folder, std::uint64_t needed) {
  const std::uint64_t available = os::free_space(os::Fd::open(folder, O_RDONLY | O_DIRECTORY).get());
  if (available < needed) {
    throw Error(Errc::no_space,
                fmt::format("the run needs {} in {}, which has {}; shorten --duration or use another disk",
                            os::format_size(needed), folder.string(), os::format_size(available)));
  }
}

}  // namespace reel::bench

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/timex.h>
#include <unistd.h>

#include "config/values.hpp"
#include "doctor/checks.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "os/wait/futex_watch.hpp"
#include "reel/recorder_options.hpp"
#include "shm/files/folder.hpp"
#include "transport/lcm/socket.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/table.hpp"

namespace reel::cli::doctor {
namespace {

namespace fs = std::filesystem;

/// As logind reads them: the first main file, and then the drop-ins of all four folders by their names.
std::vector<fs::path> logind_files() {
  std::vector<fs::path> files;
  std::map<std::string, fs::path> drop_ins;
  for (const char* folder : {"/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd"}) {
    const fs::path main = fs::path(folder) / "logind.conf";
    std::error_code error;
    if (files.empty() && fs::exists(main, error)) files.push_back(main);
    for (fs::directory_iterator entry(main.native() + ".d", error), end; !error && entry != end;
         entry.increment(error)) {
      if (entry->path().extension() == ".conf") drop_ins.try_emplace(entry->path().filename(), entry->path());
    }
  }
  for (const auto& [name, file] : drop_ins) files.push_back(file);
  return files;
}

bool logind_removes_ipc() {
  bool removes = true;
  for (const fs::path& file : logind_files()) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
      std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
      if (!line.starts_with("RemoveIPC=")) continue;
      const std::string value = os::lower_case(line.substr(line.find('=') + 1));
      removes = std::ranges::count(std::array{"no", "n", "false", "f", "off", "0"}, value) == 0;
    }
  }
  return removes;
}

std::string user_name() {
  if (const std::optional<config::User> user = config::find_user()) return user->name;
  const std::string_view login = os::environment("LOGNAME");
  return login.empty() ? std::to_string(::geteuid()) : std::string(login);  // loginctl also takes the number.
}

}  // namespace

Finding check_transports() {
  std::vector<std::string_view> present;
  std::vector<std::string_view> absent;
  std::set<std::string_view> remedies;
  for (const transport::Entry& entry : transport::table()) {
    const std::string_view absence = entry.absence != nullptr ? entry.absence() : "";
    (absence.empty() ? present : absent).push_back(entry.name);
    if (!absence.empty()) remedies.insert(absence);
  }
  const std::string text = fmt::format("this build has {}", fmt::join(present, ", "));
  if (absent.empty()) return {.text = text};
  return {Level::note, fmt::format("{}, but not {}", text, fmt::join(absent, " or ")),
          fmt::to_string(fmt::join(remedies, "; and "))};
}

Finding check_shared_memory() {
  // Four cameras' default queues, and as much again for the publishers and other subscribers.
  constexpr std::uint64_t wanted = 512 * os::mib;
  const fs::path domain = shm::Folder::from_environment().path();
  const fs::path folder = existing_folder(domain);
  const std::string name = os::printable(folder.native());
  struct statvfs memory{};
  if ((folder != domain && folder != domain.parent_path()) || ::statvfs(folder.c_str(), &memory) != 0) {
    return {Level::problem, fmt::format("{} does not exist", os::printable(domain.parent_path().native())),
            "mount a tmpfs there, or set REEL_SHM_DIR to a folder on one"};
  }
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    return {Level::problem, fmt::format("this user cannot write to {}", name),
            "choose another REEL_DOMAIN, or share this domain by setting REEL_SHM_MODE=660 for every program in it"};
  }
  const std::uint64_t free = std::uint64_t{memory.f_bavail} * memory.f_frsize;
  const std::string text = fmt::format("{} has {} free of {}", name, os::format_size(free),
                                       os::format_size(std::uint64_t{memory.f_blocks} * memory.f_frsize));
  if (free >= wanted) return {.text = text};
  return {free < os::mib ? Level::problem : Level::warning, text + ", so the queues of cameras will be short",
          name.starts_with("/dev/shm") ? "sudo mount -o remount,size=1G /dev/shm, or in Docker --shm-size=1g"
                                       : "enlarge that file system, or set REEL_SHM_DIR to a folder on a larger tmpfs"};
}

Finding check_remove_ipc() {
  constexpr uid_t system_uid_max = 999;
  std::error_code ignored;
  if (!fs::is_directory("/run/systemd/system", ignored)) return {.text = "systemd is not running here"};
  if (!logind_removes_ipc()) return {.text = "RemoveIPC is off"};
  if (::geteuid() <= system_uid_max) return {.text = "RemoveIPC spares this system user"};
  const std::string name = user_name();
  if (fs::exists("/var/lib/systemd/linger/" + name, ignored))
    return {.text = "this user lingers, so RemoveIPC never acts"};
  return {Level::warning, "systemd's RemoveIPC deletes this user's shared memory at the last logout, as when SSH drops",
          fmt::format("sudo loginctl enable-linger {}, or set RemoveIPC=no in /etc/systemd/logind.conf",
                      os::printable(name))};
}

Finding check_io_uring() {
  const bool in_use = os::wait_path() == os::WaitPath::uring;
  if (os::uring_obstacle().empty())
    return {.text =
                in_use ? "io_uring can wait on a futex" : "io_uring is available, but REEL_IO=threads turns it off"};
  return {Level::note,
          fmt::format("io_uring is unavailable, because {}; a thread does the waiting, which loses nothing",
                      os::uring_obstacle()),
          "for slightly less latency and CPU: Linux 6.7 or later, kernel.io_uring_disabled=0, and in Docker a seccomp "
          "profile that allows io_uring"};
}

Finding check_socket_buffer() {
  // What a socket of ours is granted, since the limit does not bind a privileged user.
  const std::size_t wanted = LcmOptions().receive_buffer_bytes;
  const std::size_t granted = transport::lcm::Socket(transport::lcm::Url()).grow_buffer(wanted);
  if (granted >= wanted) return {.text = fmt::format("LCM's socket gets its {}", os::format_size(wanted))};
  return {Level::warning,
          fmt::format("LCM's socket gets {} of the {} it asks for, so with --from lcm a short stall loses messages",
                      os::format_size(granted), os::format_size(wanted)),
          socket_buffer_fix()};
}

std::string socket_buffer_fix() {
  return fmt::format("sudo sysctl -w net.core.rmem_max={}, and put that setting into /etc/sysctl.d/",
                     std::max(LcmOptions().receive_buffer_bytes, transport::dds_receive_buffer_bytes));
}

Finding check_multicast_route(const std::string& lcm_url) {
  const auto url = transport::lcm::Url::parse(lcm_url);
  const transport::lcm::Socket socket(url);
  // For UDP this only looks the route up.
  if (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&socket.group()), sizeof socket.group()) == 0) {
    return {.text = fmt::format("there is a route to LCM's group {}", url.address())};
  }
  return {Level::warning, fmt::format("there is no route to LCM's group {}, so --from lcm cannot work", url.address()),
          "sudo ip link set lo up multicast on && sudo ip route add 224.0.0.0/4 dev lo"};
}

Finding check_clock() {
  constexpr std::time_t before_any_release = 1'767'225'600;  // The start of 2026.
  const std::time_t now = std::time(nullptr);
  const std::string date = os::format_date(static_cast<double>(now));
  if (now < before_any_release) {
    return {Level::warning,
            fmt::format("the clock reads {}, which is in the past, so it will jump during the run", date),
            "set the clock first: sudo timedatectl set-ntp true, or sudo date --set 'YYYY-MM-DD HH:MM:SS'"};
  }
  timex state{};  // No modes, so it only reads.
  const int result = ::adjtimex(&state);
  if (result >= 0 && result != TIME_ERROR) return {.text = fmt::format("{}, synchronised", date)};
  return {Level::note, fmt::format("the clock reads {}, and is not known to be synchronised", date),
          "if that time is wrong, set the clock before the run: sudo timedatectl set-ntp true"};
}

}  // namespace reel::cli::doctor

// `reel doctor` on hosts that are made to be as bad as real ones.

#include <cstring>
#include <fstream>
#include <map>

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "store/fixtures.hpp"
#include "support/netns.hpp"
#include "support/seccomp.hpp"
#include "tools/program.hpp"
#include "transport/lcm/socket.hpp"
#include "transport/ros2/entry.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

struct Examination {
  /// "level: text; fix".
  [[nodiscard]] std::string operator[](const std::string& name) const {
    for (int i = 0;; ++i) {
      const std::string check = field(json, fmt::format("checks[{}]", i));
      if (field(check, "name") != name) continue;
      EXPECT_EQ(field(check, "level") == "ok", field(check, "fix").empty());
      return fmt::format("{}: {}; {}", field(check, "level"), field(check, "text"), field(check, "fix"));
    }
  }

  int status = 0;
  std::string json;
};

Examination examine(const std::function<void()>& prepare, const fs::path& folder = scratch()) {
  Process doctor(reel_after(prepare, {"doctor", folder, "--json"}));
  const int status = doctor.wait();
  return {status, doctor.out()};
}

/// With no folder to measure, which saves the second that a disk takes.
Examination examine_with(const std::map<std::string, std::string>& variables) {
  return examine(
      [&] {
        for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
      },
      "/proc");
}

void require(bool success) {
  if (!success) throw os::system_error("cannot prepare the host");
}

void cover(const fs::path& folder, const char* options = "mode=755") {
  require(::unshare(CLONE_NEWNS) == 0 && ::mount("none", "/", "", MS_REC | MS_PRIVATE, nullptr) == 0 &&
          ::mount("none", folder.c_str(), "tmpfs", 0, options) == 0);
}

class Doctor : public testing::Test {
 protected:
  void SetUp() override {
    REEL_NEEDS_PRIVATE_NETWORK();
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) names.emplace_back(*entry, std::strcspn(*entry, "="));
    for (const std::string& name : names) {
      for (const char* prefix : {"ROS", "RMW_", "AMENT_", "CYCLONEDDS_", "FASTDDS_", "FASTRTPS_"}) {
        if (name.starts_with(prefix)) ::unsetenv(name.c_str());
      }
    }
  }
};

class DoctorAsRoot : public Doctor {
 protected:
  void SetUp() override {
    if (::geteuid() != 0 || Process([] { return cover("/dev/shm"), 0; }).wait() != 0)
      GTEST_SKIP() << "needs root, to mount";
    Doctor::SetUp();
  }
};

TEST_F(Doctor, MeasuresTheDiskAndChangesNothing) {
  const fs::path folder = scratch() / "data";
  fs::create_directory(folder);
  const auto changed = fs::last_write_time(folder);
  const Examination found = examine([] {}, folder / "new/run.db");
  EXPECT_EQ(found.status, 0) << found.json;
  EXPECT_THAT(found["disk_speed"], HasSubstr("iB/s"));
  EXPECT_THAT(found["free_space"], testing::AnyOf(HasSubstr("new does not exist; " + folder.string() + " has "),
                                                  StartsWith("warning: " + folder.string() + " has ")));
  EXPECT_THAT(found["sqlite"], HasSubstr(sqlite3_libversion()));
  EXPECT_THAT(found["multicast_route"], StartsWith("ok"));
  EXPECT_THAT(found["clock"], HasSubstr("UTC"));
  EXPECT_EQ(found["ros_variables"], "ok: domain 0, on the subnet; ");
  EXPECT_THAT(found["dds_server"], StartsWith("ok"));
  EXPECT_THAT(found["dds_buffer"], testing::AnyOf(StartsWith("ok"), StartsWith("note")));
  EXPECT_THAT(found["dds_multicast"], AllOf(StartsWith("note"), HasSubstr("only the nodes on this computer")));
  const std::string transports = found["transports"];
  for (const transport::Entry& entry : transport::table()) {
    const std::string absence(entry.absence != nullptr ? entry.absence() : "");
    EXPECT_THAT(transports, AllOf(HasSubstr(std::string(entry.name)), HasSubstr(absence)));
    EXPECT_TRUE(absence.empty() || transports.starts_with("note: this build has shm, lcm"));
  }
  EXPECT_EQ(fs::last_write_time(folder), changed);
  EXPECT_FALSE(fs::exists(shm_directory()));
  EXPECT_THAT(expect_success({"doctor", folder}), HasSubstr("disk_speed"));
}

TEST_F(Doctor, SaysWhyThereIsNoIoUringAndHowToRouteMulticast) {
  ASSERT_TRUE(test::enter_private_network(MulticastRoute::none));
  const Examination found = examine([] {
    ::unsetenv("REEL_IO");
    refuse_io_uring(EPERM);
  });
  EXPECT_THAT(found["io_uring"], AllOf(StartsWith("note"), HasSubstr("Operation not permitted"), HasSubstr("seccomp")));
  EXPECT_THAT(found["multicast_route"], AllOf(StartsWith("warning"), HasSubstr("ip route add")));
}

TEST_F(Doctor, NamesWhatHidesARos2Robot) {
  Examination found = examine_with({{"ROS_DOMAIN_ID", "7"},
                                    {"ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"},
                                    {"ROS_STATIC_PEERS", "arm;base"},
                                    {"ROS_DISCOVERY_SERVER", "127.0.0.1:11811"}});
  EXPECT_EQ(found["ros_variables"], "ok: domain 7, on this computer only, and the static peers arm, base; ");
  EXPECT_THAT(found["dds_multicast"], StartsWith("ok"));
  EXPECT_THAT(found["dds_server"], StartsWith("warning: ROS_DISCOVERY_SERVER is 127.0.0.1:11811"));
  std::size_t limit = 0;
  constexpr std::size_t wanted = transport::dds_receive_buffer_bytes;
  if (std::ifstream("/proc/sys/net/core/rmem_max") >> limit && limit < wanted) {
    EXPECT_THAT(found["dds_buffer"], AllOf(StartsWith("warning"), HasSubstr("sysctl -w net.core.rmem_max=67108864")));
  }

  const std::string profiles = scratch() / "profiles.xml";
  const std::string client = "<discoveryProtocol>\n SUPER_CLIENT</discoveryProtocol>";
  write_file(profiles, bytes("<dds>" + client));
  found = examine_with({{"ROS_DOMAIN_ID", "seven"}, {"FASTRTPS_DEFAULT_PROFILES_FILE", profiles}});
  EXPECT_THAT(found["ros_variables"], StartsWith("warning: ROS_DOMAIN_ID is 'seven'; set it"));
  EXPECT_THAT(found["dds_server"], StartsWith("warning: " + profiles));
  write_file(profiles, bytes("<!--" + client + "--><discoveryProtocol>SIMPLE</discoveryProtocol><!--"));
  found = examine_with({{"RMW_IMPLEMENTATION", "rmw_zenoh_cpp"}, {"FASTDDS_DEFAULT_PROFILES_FILE", profiles}});
  EXPECT_THAT(found["ros_variables"], AllOf(StartsWith("note"), HasSubstr("--from ros2-zenoh")));
  EXPECT_THAT(found["dds_server"], StartsWith("ok"));

  const transport::lcm::Socket server(transport::lcm::Url::parse("udpm://239.255.0.1:11811"));
  server.bind();
  found = examine_with({{"FASTDDS_BUILTIN_TRANSPORTS", "SHM"}});
  EXPECT_THAT(found["ros_variables"], StartsWith("warning: FASTDDS_BUILTIN_TRANSPORTS is SHM"));
  EXPECT_THAT(found["dds_server"], StartsWith("warning: a program listens on UDP port 11811"));
  EXPECT_THAT(examine_with({{"ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF"}})["ros_variables"], HasSubstr("hears no node"));
  found = examine_with({{"ROS_AUTOMATIC_DISCOVERY_RANGE", "NEAR"}});
  EXPECT_THAT(found["ros_variables"], StartsWith("warning: ROS_AUTOMATIC_DISCOVERY_RANGE is 'NEAR'"));
  EXPECT_THAT(found["dds_multicast"], StartsWith("note: not checked"));
  EXPECT_THAT(examine_with({{"ROS_DOMAIN_ID", "233"}})["ros_variables"], HasSubstr("domains up to 232"));
  EXPECT_THAT(examine_with({{"FASTDDS_BUILTIN_TRANSPORTS", "UDPv6?non_blocking=true"}})["ros_variables"],
              StartsWith("warning"));
  EXPECT_THAT(examine_with({{"ROS_SECURITY_ENABLE", "true"}})["ros_variables"], HasSubstr("DDS security"));
}

TEST_F(DoctorAsRoot, LooksForMulticastOnTheInterfaces) {
  const auto ip = [](const std::string& words) { return Process(Arguments{"sh", "-c", "ip " + words}).wait() == 0; };
  if (!ip("link add one type veth peer name two")) GTEST_SKIP() << "needs iproute2 and veth";
  ASSERT_TRUE(ip("address add 192.0.2.1/24 dev one") && ip("link set one up multicast off") && ip("link set two up"));
  // The kernel reports a carrier a moment later.
  const auto comes_to_say = [](const std::string& part) {
    return eventually([&] { return examine_with({})["dds_multicast"].find(part) != std::string::npos; });
  };
  ASSERT_TRUE(comes_to_say("DDS uses one"));
  EXPECT_THAT(examine_with({})["dds_multicast"], AllOf(StartsWith("note"), HasSubstr("ip link set one multicast on")));
  EXPECT_THAT(examine_with({{"ROS_DOMAIN_ID", "1"}})["dds_multicast"], StartsWith("warning"));
  EXPECT_THAT(examine_with({{"ROS_STATIC_PEERS", "arm"}})["dds_multicast"], StartsWith("ok"));
  ASSERT_TRUE(ip("link set one multicast on"));
  EXPECT_THAT(examine_with({})["dds_multicast"], StartsWith("ok: DDS uses one, which has multicast"));
  ASSERT_TRUE(ip("address add 198.51.100.1/24 dev two"));
  EXPECT_TRUE(comes_to_say("export CYCLONEDDS_URI="));
}

TEST_F(DoctorAsRoot, FindsTooLittleMemoryAndSpace) {
  const fs::path disk = scratch() / "disk";
  fs::create_directory(disk);
  const Examination found = examine([&] { cover("/dev/shm", "size=64m"), cover(disk, "size=512k"); }, disk);
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found["shared_memory"], AllOf(StartsWith("warning"), HasSubstr("64.0 MiB"), HasSubstr("--shm-size")));
  EXPECT_THAT(found["free_space"], AllOf(StartsWith("problem"), HasSubstr("too little")));
  EXPECT_THAT(examine([&] { cover(disk, "size=100m"); }, disk)["free_space"], HasSubstr("power cut takes all"));
}

TEST_F(DoctorAsRoot, ReadsLogindsSettingsForAnOrdinaryUser) {
  const auto with = [](const std::string& drop_in) {
    Process doctor([&] {
      cover("/run");
      if (fs::exists("/etc/systemd")) cover("/etc/systemd");
      fs::create_directories("/run/systemd/system");
      fs::create_directories("/run/systemd/logind.conf.d");
      write_file("/run/systemd/logind.conf", bytes("[Login]\n#RemoveIPC=no\n"));
      write_file("/run/systemd/logind.conf.d/zz.conf", bytes(drop_in));
      // In a user namespace it is an ordinary user to itself, and can still read our files.
      require(::unshare(CLONE_NEWUSER) == 0 && transport::lcm::detail::write_text("/proc/self/uid_map", "54321 0 1"));
      return reel_after([] {}, {"doctor", scratch(), "--json"})();
    });
    const int status = doctor.wait();
    EXPECT_NE(doctor.out(), "") << doctor.err();
    return Examination{status, doctor.out()};
  };
  const Examination usual = with("");
  EXPECT_THAT(usual["remove_ipc"], AllOf(StartsWith("warning"), HasSubstr("enable-linger")));
  EXPECT_THAT(with("[Login]\nRemoveIPC = no\n")["remove_ipc"], StartsWith("ok"));
  // Nor may it exceed the host's limit on socket buffers.
  long limit = 0;
  std::ifstream("/proc/sys/net/core/rmem_max") >> limit;
  const bool is_large = limit >= 64L << 20;
  EXPECT_THAT(usual["socket_buffer"], HasSubstr(is_large ? "ok: " : "sysctl -w net.core.rmem_max=67108864"));
}

}  // namespace
}  // namespace reel::test

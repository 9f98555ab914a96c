// `reel doctor` on hosts that are made to be as bad as real ones.

#include <fstream>

#include <sched.h>
#include <sys/mount.h>

#include "store/fixtures.hpp"
#include "support/netns.hpp"
#include "support/seccomp.hpp"
#include "tools/program.hpp"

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

void require(bool success) {
  if (!success) throw os::system_error("cannot prepare the host");
}

void cover(const fs::path& folder, const char* options = "mode=755") {
  require(::unshare(CLONE_NEWNS) == 0 && ::mount("none", "/", "", MS_REC | MS_PRIVATE, nullptr) == 0 &&
          ::mount("none", folder.c_str(), "tmpfs", 0, options) == 0);
}

class Doctor : public testing::Test {
 protected:
  void SetUp() override { REEL_NEEDS_PRIVATE_NETWORK(); }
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

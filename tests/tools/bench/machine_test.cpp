// The machine in the report of `reel bench --capacity`.

#include "bench/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::HasSubstr;

TEST(Machine, NamesEachKindOfCoreOnce) {
  EXPECT_EQ(bench::cpu_model("model\t: 85\nmodel name\t: Xeon @ 2GHz\n\nmodel name\t: Xeon @ 2GHz\n"), "Xeon @ 2GHz");
  std::string arm;
  for (const std::string part : {"0xd05", "0xd05", "0xd0b", "0xfff"})
    arm += "model name\t: ARMv8 Processor rev 1 (v8l)\nCPU implementer\t: 0x41\nCPU part\t: " + part + "\n\n";
  EXPECT_EQ(bench::cpu_model(arm + "Serial\t: 1234\n"),
            "Cortex-A55 and Cortex-A76 and ARM implementer 0x41 part 0xfff");
  EXPECT_EQ(bench::cpu_model(""), "");
}

TEST(Machine, IsInTheCapacityReportWhichNamesNoFolder) {
  const std::filesystem::path folder = scratch() / "home-of-alice";
  std::filesystem::create_directory(folder);
  utsname system{};
  ::uname(&system);

  const std::string json = run_reel({"bench", "--capacity", "--duration", "20ms", "-o", folder, "--json"}).out;
  EXPECT_EQ("reel " + field(json, "machine.reel_version") + '\n', expect_success({"--version"}));
  EXPECT_EQ(field(json, "machine.architecture"), system.machine);
  EXPECT_EQ(field(json, "machine.kernel"), system.release);
  EXPECT_EQ(number(json, "machine.page_bytes"), ::getpagesize());
  EXPECT_GE(number(json, "machine.cores"), 1);
  EXPECT_GT(number(json, "machine.memory_bytes"), 0);
  EXPECT_NE(field(json, "machine.file_system"), "");

  const std::string text = run_reel({"bench", "--capacity", "--duration", "20ms", "-o", folder}).out;
  for (const std::string key : {"architecture", "cpu", "kernel", "wait_path", "file_system", "device"})
    EXPECT_THAT(text, HasSubstr(field(json, "machine." + key)));
  EXPECT_THAT(text, HasSubstr("from shm, with shared storage"));
  EXPECT_THAT(json + text, testing::Not(HasSubstr("alice")));
}

}  // namespace
}  // namespace reel::test

#include "msg/schema/type_files.hpp"

#include <sys/stat.h>

#include "msg/samples.hpp"

namespace reel::test {
namespace {

void write_type(const std::string& file, std::string_view content) {
  std::filesystem::create_directories((scratch() / file).parent_path());
  write_file(scratch() / file, bytes(content));
}

msg::Schemas load() { return msg::find_type_files({&scratch(), 1}).lcm; }

TEST(TypeFiles, AreFoundBelowTheFolderAmongOtherThings) {
  write_type("a.lcm", "package my; struct Outer { Inner inner; std_msgs.Header header; }");
  write_type("deep/er/b.lcm", "package my; struct Inner { double x; }");
  write_type("notes.txt", "no type");
  write_type("._a.lcm", "no type");
  log_file(lcm_log({{"/a", Bytes(2 * msg::type_file_bytes_max)}}));
  ASSERT_EQ(::mkfifo((scratch() / "pipe.lcm").c_str(), 0600), 0);
  std::filesystem::create_directory_symlink(scratch(), scratch() / "deep/loop");
  const msg::Schemas schemas = load();
  EXPECT_NE(schemas.find("my.Outer"), nullptr);
  EXPECT_NE(schemas.find("sensor_msgs.Imu"), nullptr);
}

TEST(TypeFiles, ErrorsHaveTheirFileAndLine) {
  EXPECT_THAT(load, FailsWith(Errc::not_found, "no .lcm file"));
  const std::filesystem::path absent = scratch() / "absent";
  EXPECT_THAT([&] { std::ignore = msg::find_type_files({&absent, 1}); }, FailsWith(Errc::not_found, "absent"));
  write_type("a.lcm", "struct A {\n  double x\n}");
  EXPECT_THAT(load, FailsWith(Errc::invalid_argument, "a.lcm:3: expected `;`"));
  write_type("a.lcm", "// A Lost y.\nstruct A {\n  double x;\n  Lost y;\n}");
  EXPECT_THAT(load, FailsWith(Errc::invalid_argument, "a.lcm:4: field `y` of A has the unknown type Lost"));
}

TEST(TypeFiles, SizesAndNestingAreLimited) {
  const auto nested = [](std::size_t depth) {
    std::string text = "struct T1 { double x; }";
    for (std::size_t i = 2; i <= depth; ++i) {
      text += "struct T" + std::to_string(i) + " { T" + std::to_string(i - 1) + " x; }";
    }
    return text;
  };
  write_type("a.lcm", nested(msg::nesting_max));
  EXPECT_NE(load().find("T32"), nullptr);
  write_type("a.lcm", nested(msg::nesting_max + 1));
  EXPECT_THAT(load, FailsWith(Errc::limit_exceeded, "32 deep"));

  std::filesystem::resize_file(scratch() / "a.lcm", msg::type_file_bytes_max + 1);
  EXPECT_THAT(load, FailsWith(Errc::limit_exceeded, "a.lcm is larger"));
  std::filesystem::resize_file(scratch() / "a.lcm", msg::type_file_bytes_max);
  for (std::size_t i = 0; i < msg::type_files_bytes_max / msg::type_file_bytes_max; ++i) {
    std::filesystem::create_hard_link(scratch() / "a.lcm", scratch() / (std::to_string(i) + ".lcm"));
  }
  EXPECT_THAT(load, FailsWith(Errc::limit_exceeded, "8.0 MiB"));
}

}  // namespace
}  // namespace reel::test

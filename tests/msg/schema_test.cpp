#include <fmt/format.h>

#include "msg/samples.hpp"

namespace reel::test {
namespace {

using msg::Schemas;

Schemas parsed(std::string_view text, Schemas base = {}) {
  base.add({.origin = "my.lcm", .text = text});
  return base;
}

auto parsing(std::string text) {
  return [text = std::move(text)] { return parsed(text); };
}

/// `pattern` for each number below `count`, which is its argument 0. Argument 1 is the next number.
std::string repeated(std::string_view pattern, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

constexpr std::string_view recursive_types = R"(
  package a.b;
  struct node_t {
    const double E = -1.5e-3, F = 2;
    int16_t n; int64_t m; float grid[0x3][n], x; string names[m]; byte o[010];
    node_t children[n]; c.peer_t peers[m];
  }
  package c;
  struct peer_t { int8_t k; a.b.node_t back[k]; boolean ok; })";

TEST(Schemas, FingerprintsAreThoseOfLcmGen) {
  EXPECT_EQ(builtin("sensor_msgs.Image").fingerprint, 0x535cface1f4f5717);
  const Schemas schemas = parsed(recursive_types);
  EXPECT_EQ(schemas.find("a.b.node_t")->fingerprint, 0xbc086567ba3d7428);
  EXPECT_EQ(schemas.find("c.peer_t")->fingerprint, 0x604d80bef55c9906);
}

TEST(Schemas, AConstantSizeStandsForItsValue) {
  const Schemas schemas = parsed("struct A { const int32_t N = 3; double v[N]; } struct B { double v[3]; }");
  EXPECT_EQ(schemas.find("A")->fingerprint, schemas.find("B")->fingerprint);
  EXPECT_EQ(schemas.find("A")->fixed_size, 24);
}

TEST(Schemas, ReadsFilesAsEditorsSaveThem) {
  const Schemas schemas = parsed("\xef\xbb\xbf// é\r\npackage p;\r\n/* a\r\n*/struct A {\r\n\tbyte b; // c\r\n};//");
  EXPECT_EQ(schemas.find("p.A")->fixed_size, 1);
}

TEST(Schemas, UserTypesExtendACopyOfTheBuiltInOnes) {
  Schemas schemas = Schemas::builtin();
  const std::vector<msg::SchemaText> files{{"a.lcm", "package my; struct A { std_msgs.Header header; B b; }"},
                                           {"b.lcm", "package my; struct B { geometry_msgs.Pose pose; }"}};
  schemas.add(files);
  EXPECT_EQ(schemas.find("my.A")->fields[1].type->fixed_size, 56);
  EXPECT_EQ(Schemas::builtin().find("my.A"), nullptr);
}

TEST(Schemas, AReplacedTypeChangesThoseThatContainIt) {
  const Schemas schemas = parsed("package geometry_msgs; struct Point { float x, y, z; }", Schemas::builtin());
  EXPECT_EQ(schemas.find("geometry_msgs.Pose")->fixed_size, 44);
  EXPECT_NE(schemas.find("geometry_msgs.Pose")->fingerprint, builtin("geometry_msgs.Pose").fingerprint);
  EXPECT_EQ(builtin("geometry_msgs.Pose").fixed_size, 56);
}

TEST(Schemas, AFailedAdditionChangesNothing) {
  Schemas schemas = parsed("struct A { byte b; }");
  EXPECT_THROW(schemas.add({"my.lcm", "struct A { double d; } struct B { Missing m; }"}), Error);
  EXPECT_EQ(schemas.find("A")->fixed_size, 1);
  EXPECT_EQ(schemas.find("B"), nullptr);
}

TEST(Schemas, TextRebuildsATypeWithoutTheOriginalFiles) {
  const Schemas schemas = parsed(
      std::string("struct Bare { std_msgs.Time t; Too too; } struct Too { byte b; }") + std::string(recursive_types),
      Schemas::builtin());
  for (const char* name : {"Bare", "a.b.node_t", "nav_msgs.Odometry", "visualization_msgs.MarkerArray"}) {
    const Schemas rebuilt = parsed(msg::to_text(*schemas.find(name)));
    EXPECT_EQ(rebuilt.find(name)->fingerprint, schemas.find(name)->fingerprint) << name;
    EXPECT_EQ(rebuilt.find("sensor_msgs.Imu"), nullptr);
  }
}

TEST(Schemas, MistakesAreNamed) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"struct A {\n  double x\n}", "my.lcm:3: expected `;`, found `}`"},
      {"struct A { double x;", "found the end of the file"},
      {"enum A {}", "expected `package` or `struct`"},
      {"\n/* open", "my.lcm:2: this comment never ends"},
      {"struct A { byte x, x; }", "already has a member `x`"},
      {"struct A { byte x[n]; int32_t n; }", "an earlier field, found `n`"},
      {"struct A { byte x[0]; }", "a positive size"},
      {"struct A { byte x[]; }", "a positive size"},
      {"struct A { byte x[99999999999]; }", "a positive size"},
      {"struct A { double n; byte x[n]; }", "an integer field"},
      {"struct A { int8_t n[2]; byte x[n]; }", "an integer field"},
      {"struct A { byte 9x; }", "expected a name"},
      {"struct a.A {}", "without dots"},
      {"struct A { \x1b x; }", "found `\\x1b`"},
      {"package p; struct A { int x; }", "field `x` of p.A has the unknown type p.int"},
      {"struct A { byte x; } struct A { byte y; }", "declared twice"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT(parsing(text), FailsWith(Errc::invalid_argument, message)) << text;
  }
}

TEST(Schemas, NestingIsLimited) {
  const auto chain = [](std::size_t depth) {
    // Two fields a level: without sharing of results, this would take 2^depth steps.
    return repeated("struct T{0} {{ T{1} a, b; }}", depth - 1) + fmt::format("struct T{} {{}}", depth - 1);
  };
  EXPECT_EQ(parsed(chain(msg::nesting_max)).find("T0")->fixed_size, 0);
  EXPECT_THAT(parsing(chain(msg::nesting_max + 1)), FailsWith(Errc::limit_exceeded, "32 deep"));
}

TEST(Schemas, OtherLimitsRefuse) {
  const std::string all_contain_all = "struct T{0} {{ int8_t n;" + repeated(" T{0} t{0}[n];", 20) + "}}";
  const std::vector<std::pair<std::string, std::string>> excesses{
      {repeated(all_contain_all, 20), "contain each other"},
      {"struct A {" + repeated("byte f{0};", msg::fields_max + 1) + "}", "1024 fields"},
      {"struct A {" + repeated("int8_t n{0}; byte f{0}[n{0}];", msg::lengths_max + 1) + "}", "64 length fields"},
      {"struct A { byte f" + repeated("[{1}]", msg::dimensions_max + 1) + ";}", "8 dimensions"},
      {"struct " + std::string(256, 'a') + " {}", "255 characters"},
  };
  for (const auto& [text, message] : excesses) EXPECT_THAT(parsing(text), FailsWith(Errc::limit_exceeded, message));
}

}  // namespace
}  // namespace reel::test

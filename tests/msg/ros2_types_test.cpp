// ROS 2's definitions: their languages, their hashes, and which one a stream is read with.

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "msg/cdr/definitions.hpp"
#include "msg/cdr/types/msg_parser.hpp"
#include "msg/cdr/types/type_source.hpp"
#include "msg/samples.hpp"
#include "msg/schema/type_book.hpp"
#include "msg/schema/type_files.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

using msg::MessageType;
using msg::Schemas;
using testing::AllOf;
using testing::HasSubstr;

const std::string rule = std::string(80, '=') + "\n";

Schemas parsed(std::string_view text, std::string_view name = "p/msg/T") {
  return {msg::ros2_types(), {.origin = "T.msg", .text = text, .ros2_type = name}};
}

std::string hash_of(std::string_view text) { return parsed(text).find("p/T")->hash; }

std::string fields_of(const msg::Type* type) {
  if (type == nullptr) return "unknown";
  std::string text;
  for (const msg::Field& field : type->fields) text += fmt::format("{} {};", msg::ros2_spelling(field), field.name);
  return text;
}

void save(const std::string& file, std::string_view content) {
  std::filesystem::create_directories((scratch() / file).parent_path());
  write_file(scratch() / file, bytes(content));
}

msg::TypeBook book_of(const std::string& folder = "types") {
  const std::filesystem::path path = scratch() / folder;
  return msg::TypeBook({&path, 1});
}

class Ros2Book : public testing::Test {
  void SetUp() override {
    ::setenv("AMENT_PREFIX_PATH", fmt::format("{0}/absent::{0}/overlay:{0}/base", scratch().native()).c_str(), 1);
  }
  void TearDown() override { ::unsetenv("AMENT_PREFIX_PATH"); }
};

TEST(Ros2Types, HashesAreThoseOfRos) {
  EXPECT_EQ(msg::ros2_types().find("std_msgs/String")->hash,
            "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18");
  EXPECT_EQ(msg::ros2_types().find("sensor_msgs/msg/Imu")->hash,
            "RIHS01_7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b");
  EXPECT_EQ(hash_of("char a"), hash_of("uint8 A=1\nuint8 a 7 # seven"));
  EXPECT_NE(hash_of("byte a"), hash_of("uint8 a"));
  EXPECT_EQ(hash_of("# none"), hash_of("uint8 structure_needs_at_least_one_member"));
}

TEST(Ros2Types, ADefinitionRebuildsItsTypeAlone) {
  for (const msg::Type* type : msg::ros2_types().all()) {
    const Schemas rebuilt({}, {.text = msg::ros2_definition(*type), .ros2_type = type->name});
    EXPECT_EQ(rebuilt.find(type->name)->hash, type->hash) << type->name;
  }
  EXPECT_EQ(msg::ros2_definition(*parsed("int8 A = -1 # one\ntime at\nstring s 'a # b' # c").find("p/T")),
            "int8 A=-1\nbuiltin_interfaces/Time at\nstring s 'a # b'\n" + rule +
                "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n");
}

TEST(Ros2Types, FilesReadAsPeopleSaveThem) {
  const std::string lines[] = {"# Größe's",
                               "Header header",
                               "\tuint8\tON = 1\t# a=b",
                               "string GREETING=it's #1",
                               "  string<=8[<=2] names [\"a=b\", 'c']  ",
                               "float64[3] at [0, -1.5, 2]#m",
                               "",
                               "bool on True",
                               "geometry_msgs/msg/Point[] path",
                               "wstring<=4 K"};
  for (const char* start : {"", "\xef\xbb\xbf"}) {
    for (const char* end : {"\n", "\r\n", "\r"}) {
      EXPECT_EQ(fields_of(parsed(fmt::format("{}{}", start, fmt::join(lines, end))).find("p/T")),
                "std_msgs/Header header;string<=8[<=2] names;float64[3] at;bool on;geometry_msgs/Point[] path;"
                "wstring<=4 K;");
    }
  }
}

TEST(Ros2Types, BagsConcatenateMessagesServicesAndActions) {
  const Schemas message = parsed("Header h\nq/A a\n" + rule + "MSG: p/Header\nint8 n\n" + rule + "MSG: q/msg/A\nB b\n" +
                                 rule + "MSG: q/B\n" + rule + "MSG: q/B\n" + std::string(1, '\0'));
  EXPECT_EQ(fields_of(message.find("p/T")), "p/Header h;q/A a;");
  EXPECT_EQ(fields_of(message.find("q/A")), "q/B b;");
  for (const std::string& heading : {std::string(), rule + "SRV: p/srv/Add\n"}) {
    const Schemas service = parsed(heading + "int64 a\n---\nint64 sum", "p/srv/Add_Event");
    EXPECT_EQ(fields_of(service.find("p/srv/Add_Event")),
              "service_msgs/ServiceEventInfo info;p/srv/Add_Request[<=1] request;p/srv/Add_Response[<=1] response;");
    EXPECT_EQ(fields_of(service.find("p/srv/Add_Response")), "int64 sum;");
  }
  const Schemas action = parsed(rule + "ACTION: p/action/Go\nint8 a\n---\n---\nint8 c", "p/action/Go_SendGoal_Event");
  EXPECT_EQ(fields_of(action.find("p/action/Go_FeedbackMessage")),
            "unique_identifier_msgs/UUID goal_id;p/action/Go_Feedback feedback;");
  EXPECT_EQ(fields_of(action.find("p/action/Go_GetResult_Response")), "int8 status;p/action/Go_Result result;");
  EXPECT_NE(action.find("p/action/Go_SendGoal_Event"), nullptr);
}

TEST(Ros2Types, IdlGivesWhatItsMsgFileWould) {
  const std::string idl = rule + R"(IDL: p/msg/T
#include "std_msgs/msg/Header.idl"
module p { module msg {
  typedef double double__9[9];
  module T_Constants { const uint8 MOST = 4; const string SIGN = "a;\"}"; };
  @verbatim (language="comment", text="(a" "b") /* c */
  struct T {
    @key std_msgs::msg::Header header;  // d
    double__9 k;
    @default (value=(1)) unsigned long long a, b[2];
    sequence<string<8>, MOST> names;
    sequence<octet> data;
  };
}; };)";
  EXPECT_EQ(hash_of(idl),
            hash_of("Header header\nfloat64[9] k\nuint64 a\nuint64[2] b\nstring<=8[<=4] names\nbyte[] data"));
}

TEST(Ros2Types, MistakesAreNamedWithTheirLine) {
  const std::string idl = rule + "IDL: p/msg/T\nmodule p { module msg { struct T {\n";
  const std::pair<std::string, const char*> mistakes[] = {
      {"int8 a\r\nfloat64 x y", "T.msg:2: expected a value for `x`"},
      {"float64 x, y", "T.msg:1: expected a type and one name"},
      {"float64 x[3]", "as in `float64[3] position`"},
      {"float64", "a type and one name"},
      {"\ndouble x", "T.msg:2: field `x` of p/msg/T has the unknown type p/msg/double; add the .msg file"},
      {"int8[0] a", "a size from 1"},
      {"int8[99999999999] a", "a size from 1"},
      {"int8[2][2] a", "expected a type such as"},
      {"int8<=2 a", "expected a type such as"},
      {"../../x/Y a", "the name of a type"},
      {"int8 a\nint8 a", "T.msg:2: there is a field `a` already"},
      {"int8 a\n---", "T.msg:2: one `---` too many"},
      {"T[] children", "contains itself"},
      {"\xff\xfei", "save it as UTF-8"},
      {"int8 \x1b", "\\x1b"},
      {rule + "int8 a", "T.msg:2: expected `MSG: package/Type`"},
      {"A a\n" + rule + "MSG: p/A\nint8 a\n" + rule + "MSG: p/A\nint8 b", "declared twice"},
      {idl + "wchar c;", "T.msg:4: reel does not read this `wchar`"},
      {idl + "long a; };", "found the end"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { parsed(mistake.first); }, FailsWith(Errc::invalid_argument, mistake.second)) << mistake.first;
  }
}

TEST(Ros2Types, SizesAreLimited) {
  const auto repeated = [](std::size_t count, const auto& line) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += line(i);
    return text;
  };
  const auto nested = [&](std::size_t depth) {
    return repeated(depth - 1, [](auto i) { return fmt::format("T{0} a\nT{0} b\n{1}MSG: p/T{0}\n", i, rule); });
  };
  EXPECT_NE(parsed(nested(msg::nesting_max)).find("p/T"), nullptr);
  EXPECT_THAT([&] { parsed(nested(msg::nesting_max + 1)); }, FailsWith(Errc::limit_exceeded, "32 deep"));
  const auto field = [](auto i) { return fmt::format("int8 {:a>200}\n", i); };
  EXPECT_THAT([&] { parsed(repeated(msg::fields_max + 1, field)); }, FailsWith(Errc::limit_exceeded, "1024 fields"));
  const auto action = [](auto i) { return fmt::format("{}ACTION: p/action/A{}\n---\n---\n", rule, i); };
  EXPECT_THAT([&] { parsed(repeated(2000, action)); }, FailsWith(Errc::limit_exceeded, "32768 types and fields"));
  const auto holder = [](auto i) { return fmt::format("{}MSG: p/T{}\nT t\n", rule, i); };
  EXPECT_THAT([&] { parsed(repeated(1000, field) + repeated(200, holder)); },
              FailsWith(Errc::limit_exceeded, "to hash"));
}

TEST_F(Ros2Book, LooksInOrderAndAHashDecides) {
  const auto version = [](const char* field) { return fmt::format("int8 {}", field); };
  save("base/share/p/msg/T.msg", version("base"));
  save("overlay/share/p/msg/T.msg", version("overlay"));
  save("base/share/p/srv/S.srv", "T t\n---");
  save("types/p/msg/T.msg", version("given"));
  msg::TypeBook book = book_of();
  EXPECT_EQ(fields_of(book.type("p/msg/T", {.schema = version("own")}).schema()), "int8 own;");
  EXPECT_EQ(fields_of(book.type("p/T").schema()), "int8 given;");
  EXPECT_EQ(fields_of(book.type("p/srv/S_Request").schema()), "p/T t;");
  EXPECT_EQ(fields_of(msg::TypeBook().type("p/msg/T").schema()), "int8 overlay;");
  for (const char* field : {"own", "given", "overlay"}) {
    const MessageType type = book.type("p/msg/T", {.schema = version("own"), .type_hash = hash_of(version(field))});
    EXPECT_EQ(fields_of(type.schema()), version(field) + ";");
    EXPECT_EQ(type.notice(), "");
  }
  const msg::Description other{.schema = version("own"), .type_hash = hash_of(version("other"))};
  const MessageType refused = book.type("p/msg/T", other);
  EXPECT_EQ(refused.schema(), nullptr);
  EXPECT_THAT(refused.notice(),
              AllOf(HasSubstr(other.type_hash), HasSubstr(hash_of(other.schema)), HasSubstr("--types")));
  EXPECT_EQ(refused.describe(other).schema, other.schema);
  EXPECT_EQ(fields_of(book.type("p/T", {.type_hash = "TypeHashNotSupported"}).schema()), "int8 given;");
  EXPECT_EQ(fields_of(book.type("p/T", {.type_hash = hash_of("")}).schema()), "");
}

TEST_F(Ros2Book, ATypeThatCannotBeReadHasANoticeAndNoRoleButCommand) {
  msg::TypeBook book;
  EXPECT_THAT(book.type("p/msg/Lost").notice(), HasSubstr("no definition of the type was found"));
  EXPECT_THAT(book.type("std_msgs/msg/Bool", {.schema = "bool"}).notice(), HasSubstr("definition:1: expected"));
  EXPECT_THAT(book.type("p/T", {.schema = "x", .schema_language = "omgidl"}).notice(), HasSubstr("in omgidl"));
  EXPECT_THAT(book.type("p/T", {.schema = std::string(msg::type_file_bytes_max + 1, '#')}).notice(),
              HasSubstr("1.0 MiB"));
  const msg::Description empty{.encoding = "cdr", .schema_language = "ros2msg"};
  const MessageType fieldless = book.type("p/T", empty, CdrWriter().u8(0).take());
  EXPECT_EQ(fields_of(fieldless.schema()), "");
  EXPECT_EQ(fieldless.describe(empty), empty);
  EXPECT_THAT(book.type("p/T", empty, CdrWriter().f64(1).take()).notice(), HasSubstr("no definition"));
  EXPECT_EQ(book.type("my.Lost").notice(), "");

  const msg::Description other{.type_hash = hash_of("")};
  EXPECT_TRUE(book.type("sensor_msgs/Image").is_image());
  EXPECT_FALSE(book.type("sensor_msgs/msg/Image", other).is_image());
  EXPECT_FALSE(book.type("sensor_msgs/msg/Image", {.schema = "uint8[] data"}).is_image());
  EXPECT_TRUE(book.type("sensor_msgs/msg/CompressedImage", {.schema = "Header header\nstring<=9 format\nbyte[] data"})
                  .has_picture());
  EXPECT_TRUE(book.type("geometry_msgs/msg/Twist", other).is_command());
  const MessageType foreign = book.type("geometry_msgs/Twist", {.encoding = "ros1", .schema = "float64 x"});
  EXPECT_TRUE(foreign.is_foreign() && foreign.is_command() && foreign.schema() == nullptr);
  EXPECT_EQ(foreign.encoding(), "ros1");
  EXPECT_FALSE(MessageType("tf2_msgs/TFMessage", "ros1").is_tf());
}

TEST_F(Ros2Book, AMessageOrAHashTellsTheReleasesOfABuiltInType) {
  const auto range = [](int numbers) {
    CdrWriter out;
    out.header(1, "sonar").u8(0);
    for (int i = 0; i < numbers; ++i) out.number(static_cast<float>(i));
    return out.take();
  };
  const std::string name = "sensor_msgs/msg/Range";
  msg::TypeBook book;
  EXPECT_EQ(book.type(name).fields(range(5))["variance"].real(), 4);
  EXPECT_TRUE(book.type(name).fields(range(4)).bytes());
  const msg::Description humble = book.type(name, {}, range(4)).describe();
  EXPECT_THAT(humble.schema, AllOf(HasSubstr("float32 range\n"), testing::Not(HasSubstr("variance"))));
  EXPECT_EQ(book.type(name, {.type_hash = humble.type_hash}).describe(), humble);
  EXPECT_THAT(book.type(name, {}, range(5)).describe().schema, HasSubstr("variance"));
  const MessageType doubted = book.type(name, {}, range(7));
  EXPECT_THAT(doubted.notice(), HasSubstr("bytes after its last field"));
  EXPECT_EQ(doubted.describe(), msg::Description{.encoding = "cdr"});
}

TEST_F(Ros2Book, FindsThePackagesOfAWorkspace) {
  save("types/src/my-repo/package.xml", "<package>\n  <name> rover </name>\n</package>");
  save("types/src/my-repo/msg/arm/Joint.msg", "Header header\nother/Part part");
  save("types/src/my-repo/msg/Header.msg", "int8 n");
  save("types/install/share/rover/msg/Header.msg", "int8 n # The same.\n");
  save("types/install/share/rover/msg/Header.idl", "unread");
  save("types/install/share/rover/srv/Go_Request.msg", "unread");
  save("base/share/other/msg/Part.idl", "module other { module msg { struct Part { float x; }; }; };");
  msg::TypeBook book = book_of();
  EXPECT_EQ(fields_of(book.type("rover/msg/Joint").schema()), "rover/Header header;other/Part part;");
  EXPECT_EQ(book_of("types/src/my-repo/msg/Header.msg").type("rover/Header").notice(), "");

  save("types/install/share/rover/msg/Header.msg", "int16 n");
  EXPECT_THAT([] { book_of(); }, FailsWith(Errc::invalid_argument, "rover/msg/Header has other fields in"));
  save("bad/p/msg/A.msg", "\nLost x");
  EXPECT_THAT([] { book_of("bad"); }, FailsWith(Errc::invalid_argument, "A.msg:2: field `x` of p/msg/A"));
  save("bad/my-types/B.msg", "int8 b");
  EXPECT_THAT([] { book_of("bad"); }, FailsWith(Errc::invalid_argument, "PACKAGE/msg/Type.msg"));
  // Beside LCM's types, such files are a mistake only for the stream that needs one.
  save("bad/a.lcm", "struct A { byte b; }");
  EXPECT_THAT(book_of("bad").type("p/A").notice(), HasSubstr("A.msg:2"));
  save("bad/p/package.xml", std::string(msg::type_file_bytes_max + 1, ' '));
  EXPECT_NE(book_of("bad").type("A").schema(), nullptr);
}

TEST_F(Ros2Book, AMissingPackageConcernsOnlyTheStreamsThatNeedIt) {
  save("types/p/msg/Fix.msg", "geographic_msgs/GeoPoint at");
  save("types/p/msg/T.msg", "int8 a");
  msg::TypeBook book = book_of();
  EXPECT_EQ(fields_of(book.type("p/T").schema()), "int8 a;");
  EXPECT_THAT(book.type("p/Fix").notice(), AllOf(HasSubstr("Fix.msg:1"), HasSubstr("geographic_msgs/msg/GeoPoint")));
}

TEST_F(Ros2Book, Ros1FilesBesideLcmTypesDoNotPassForRos2s) {
  save("types/a.lcm", "struct A { byte b; }");
  save("types/std_msgs/msg/Header.msg", "uint32 seq\ntime stamp\nstring frame_id");
  save("types/sensor_msgs/msg/Temperature.msg", "Header header\nfloat64 temperature\nfloat64 variance");
  const std::string name = "sensor_msgs/msg/Temperature";
  const Bytes message = CdrWriter().header(1, "probe").f64(21).f64(0).take();
  EXPECT_EQ(book_of().type(name, {}, message).describe(), MessageType(name).describe());
}

TEST_F(Ros2Book, TakesTheNewestInstallationAndNoneOfRos1) {
  for (const std::string release : {"humble", "jazzy", "noetic"}) {
    save("opt/" + release + "/share/p/msg/T.msg", "");
    if (release != "noetic") save("opt/" + release + "/share/ament_index/any", "");
  }
  std::vector<std::filesystem::path> files;
  for (const auto& locate : msg::installations(scratch() / "opt")) {
    for (const std::filesystem::path& file : locate({"p", "msg", "T"})) files.push_back(file);
  }
  EXPECT_THAT(files, testing::ElementsAre(scratch() / "opt/jazzy/share/p/msg/T.msg",
                                          scratch() / "opt/humble/share/p/msg/T.msg"));
}

TEST(LcmBook, AFingerprintPicksTheVersionAndTheOneGivenType) {
  const std::string old_text = "struct A { double v; }";
  const std::string new_text = "struct A { double v; byte n; }";
  msg::TypeBook plain;
  const MessageType type = plain.type("A", {.schema = new_text, .earlier_schemas = {"broken", old_text}});
  ASSERT_EQ(type.versions().size(), 2);
  const Bytes old_message = start(*type.versions()[1]).f64(1).take();
  const Bytes new_message = start(*type.schema()).f64(2).u8(3).take();
  EXPECT_EQ(type.fields(old_message)["v"].real(), 1);
  EXPECT_EQ(type.fields(new_message)["n"].integer(), 3);
  EXPECT_FALSE(plain.can_recognise());

  save("types/a.lcm", new_text + "struct B { double v; } struct C { double v; }");
  const msg::TypeBook book = book_of();
  EXPECT_EQ(book.recognise(new_message), "A");
  EXPECT_EQ(book.recognise(old_message), "");
  EXPECT_THAT(book.ambiguity(old_message), HasSubstr("(B, C)"));
  EXPECT_EQ(book.recognise(start(builtin("sensor_msgs.Imu")).take()), "");
  EXPECT_EQ(book.recognise(bytes("short")) + book.ambiguity(new_message), "");
}

}  // namespace
}  // namespace reel::test

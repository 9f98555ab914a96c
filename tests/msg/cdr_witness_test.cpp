// Other people's encoders write seeded values of random and of built-in ROS 2 types, and reel must read them back.
//
// A script in witnesses/ takes a line `{type, definition, values}` for each type, and without a definition uses that
// of a ROS release. It answers `{hash, encoded}`, with each value in several forms of CDR, or `null` if it lacks the
// type.

#include <array>
#include <cmath>
#include <random>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "msg/cdr/definitions.hpp"
#include "msg/schema/value.hpp"
#include "os/text.hpp"
#include "support/process.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using msg::Kind;
using Json = nlohmann::json;

class Dice {
 public:
  /// The concatenated definition of `p0/msg/T0`, in which each type may use the later ones.
  std::string definition() {
    const std::size_t types = 1 + below(5);
    std::string text;
    for (std::size_t type = 0; type < types; ++type) {
      if (type > 0) text += fmt::format("{}\nMSG: p{}/T{}\n", std::string(80, '='), type % 2, type);
      text += below(3) == 0 ? "# A comment, with = and [].\n\nint32 LIMIT=-7 # Another.\n" : "";
      const std::size_t fields = type > 0 && below(6) == 0 ? 0 : 1 + below(8);
      for (std::size_t field = 0; field < fields; ++field) text += field_line(type, types, field);
    }
    return text;
  }

  /// 64-bit integers are text, since JavaScript would round them.
  Json value_of(const msg::Type& type) {
    Json value = Json::object();
    for (const msg::Field& field : type.fields) {
      if (field.dimensions.empty()) {
        value[field.name] = element_of(field);
        continue;
      }
      const auto size = static_cast<std::size_t>(field.dimensions[0].size);
      const std::size_t count = field.dimensions[0].is_fixed() ? size : below(up_to(size, 2) + 1);
      value[field.name] = Json::array();
      for (std::size_t i = 0; i < count; ++i) value[field.name].push_back(element_of(field));
    }
    return value;
  }

 private:
  static std::size_t up_to(std::size_t bound, std::size_t most) { return bound != 0 ? std::min(bound, most) : most; }
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string field_line(std::size_t type, std::size_t types, std::size_t field) {
    constexpr std::array kinds{"bool",   "byte",  "char",   "int8",    "uint8",   "int16",  "uint16",   "int32",
                               "uint32", "int64", "uint64", "float32", "float64", "string", "string<=5"};
    constexpr std::array shapes{"", "", "", "[]", "[1]", "[3]", "[<=2]"};
    std::string kind = kinds.at(below(kinds.size()));
    if (type + 1 < types && below(3) == 0) {
      const std::size_t held = type + 1 + below(types - type - 1);
      kind = fmt::format("p{}/T{}", held % 2, held);
    }
    const std::string shape = shapes.at(below(shapes.size()));
    const bool has_default = shape.empty() && kind.find("int") != std::string::npos && below(3) == 0;
    return fmt::format("{}{} field_{}{}\n", kind, shape, field, has_default ? " 42" : "");
  }

  Json element_of(const msg::Field& field) {
    constexpr std::array<std::uint64_t, 4> edges{0, UINT64_MAX, INT64_MAX, std::uint64_t{1} << 63U};
    const std::uint64_t bits = below(4) == 0 ? edges.at(below(edges.size())) : random_();
    const auto exponent = static_cast<int>(below(120)) - 80;
    switch (field.kind) {
      case Kind::boolean:
        return bits % 2 == 1;
      case Kind::byte:
        return static_cast<std::uint8_t>(bits);
      case Kind::int8:
        return static_cast<std::int8_t>(bits >> 56U);
      case Kind::int16:
        return static_cast<std::int16_t>(bits >> 48U);
      case Kind::uint16:
        return static_cast<std::uint16_t>(bits);
      case Kind::int32:
        return static_cast<std::int32_t>(bits >> 32U);
      case Kind::uint32:
        return static_cast<std::uint32_t>(bits);
      case Kind::int64:
        return std::to_string(static_cast<std::int64_t>(bits));
      case Kind::uint64:
        return std::to_string(bits);
      case Kind::float32:
        return std::ldexp(static_cast<float>(static_cast<std::int32_t>(bits)), exponent);
      case Kind::float64:
        return std::ldexp(static_cast<double>(static_cast<std::int64_t>(bits)), exponent);
      case Kind::structure:
        return value_of(*field.type);
      default:
        return std::to_string(bits).substr(0, below(up_to(field.string_bound, 9) + 1));
    }
  }

  std::mt19937_64 random_{16};
};

Json read_struct(const msg::Type& type, const msg::Value& value);

Json read_element(const msg::Field& field, const msg::Value& value) {
  if (field.kind == Kind::structure) return read_struct(*field.type, value);
  if (field.kind == Kind::string) return value.string().value();
  if (field.kind == Kind::uint64) return std::to_string(value.uint64().value());
  if (field.kind == Kind::int64) return std::to_string(value.integer().value());
  if (field.kind == Kind::boolean) return value.integer().value() != 0;
  return value.real() ? Json(*value.real()) : Json(value.integer().value());
}

Json read_struct(const msg::Type& type, const msg::Value& value) {
  Json read = Json::object();
  value.each_field([&](const msg::Field& field, msg::Value member) {
    EXPECT_EQ(value[field.name].bytes().value().data(), member.bytes().value().data()) << field.name;
    read[field.name] = field.dimensions.empty() ? read_element(field, member) : Json::array();
    while (member.size() > 0) read[field.name].push_back(read_element(field, member.pop_front()));
  });
  EXPECT_EQ(read.size(), type.fields.size());
  return read;
}

Bytes from_hex(std::string_view hex) {
  Bytes raw;
  for (; !hex.empty(); hex.remove_prefix(2))
    raw.push_back(std::byte{os::parse_integer<std::uint8_t>(hex.substr(0, 2), 16).value()});
  return raw;
}

class CdrWitness : public testing::Test {
 protected:
  /// An empty `definition` asks for the witness's own.
  void ask(const msg::Type& type, const std::string& definition, int values) {
    Json question{{"type", type.name}};
    if (!definition.empty()) question["definition"] = definition;
    for (int i = 0; i < values; ++i) question["values"].push_back(dice_.value_of(type));
    asked_.emplace_back(&type, std::move(question));
  }

  void ask_random_types() {
    for (int i = 0; i < 20 + sampled(100); ++i) {
      const std::string text = dice_.definition();
      schemas_.emplace_back().add({.origin = "random", .text = text, .ros2_type = "p0/msg/T0"});
      ask(*schemas_.back().find("p0/msg/T0"), text, 3);
    }
  }

  /// Returns how many of the types the witness had.
  std::size_t compare(std::string_view program, const char* script, const char* release = "jazzy") {
    std::string lines;
    for (const auto& [type, question] : asked_) lines += question.dump() + '\n';
    const std::string file = scratch() / "cases.jsonl";
    write_file(file, bytes(lines));
    Process witness({std::string(program), fmt::format("{}/{}", REEL_WITNESSES, script), file, release});
    EXPECT_EQ(witness.wait(), 0) << witness.err();
    std::istringstream answers(witness.out());
    std::size_t known = 0;
    std::string line;
    for (auto next = asked_.begin(); next != asked_.end() && std::getline(answers, line); ++next) {
      if (line == "null") continue;
      check(*next->first, next->second, Json::parse(line));
      ++known;
    }
    return known;
  }

  std::vector<std::pair<const msg::Type*, Json>> asked_;

 private:
  static void check(const msg::Type& type, const Json& question, const Json& answer) {
    SCOPED_TRACE(type.name + '\n' + question.value("definition", ""));
    EXPECT_EQ(type.hash, answer.value("hash", type.hash));
    for (std::size_t i = 0; i < question["values"].size(); ++i) {
      for (const Json& hex : answer.at("encoded").at(i)) {
        const Bytes message = from_hex(hex.get<std::string>());
        const msg::Value value = msg::Value::of(type, message);
        ASSERT_TRUE(value.bytes()) << hex << ": " << msg::Value::misfit(type, message);
        EXPECT_EQ(value.bytes()->size() + 4, message.size());
        ASSERT_EQ(read_struct(type, value), question["values"][i]) << hex;
        EXPECT_FALSE(msg::Value::of(type, ByteView(message).first(message.size() - 1)).bytes());
      }
    }
  }

  Dice dice_;
  std::vector<msg::Schemas> schemas_;
};

class Rosbags : public CdrWitness {
 protected:
  void SetUp() override {
    if (python_.empty()) GTEST_SKIP() << "needs a Python with rosbags, in $REEL_ROSBAGS_PYTHON";
  }
  std::size_t compare(const char* release = "jazzy") {
    return CdrWitness::compare(python_, "encode_with_rosbags.py", release);
  }

 private:
  std::string_view python_ = os::environment("REEL_ROSBAGS_PYTHON");
};

TEST_F(Rosbags, AgreesOnTheHashesAndValuesOfRandomTypes) {
  ask_random_types();
  EXPECT_EQ(compare(), asked_.size());
}

TEST_F(Rosbags, HasTheSameStandardTypes) {
  const std::span<const msg::Schemas> earlier = msg::earlier_ros2_types();
  for (const auto& [release, types] :
       {std::pair("jazzy", msg::ros2_types()), {"humble", earlier[0]}, {"foxy", earlier[1]}}) {
    SCOPED_TRACE(release);
    asked_.clear();
    for (const msg::Type* type : types.all()) ask(*type, "", 1);
    EXPECT_GT(compare(release), 130);
  }
}

TEST_F(Rosbags, ReadsTheDefinitionsOfTheStandardTypes) {
  const std::vector<const msg::Type*> types = msg::ros2_types().all();
  for (std::size_t i = 0; i < types.size(); i += static_cast<std::size_t>(sweep_stride())) {
    // rosbags knows no services.
    if (types[i]->name.find("/msg/") != std::string::npos) ask(*types[i], msg::ros2_definition(*types[i]), 1);
  }
  EXPECT_EQ(compare(), asked_.size());
}

using Foxglove = CdrWitness;

TEST_F(Foxglove, AgreesOnTheValuesOfRandomAndStandardTypesInEveryForm) {
  if (Process({"sh", "-c", R"(node -e 'require.resolve("@foxglove/cdr")')"}).wait() != 0) {
    GTEST_SKIP() << "needs Node.js, and Foxglove's readers in NODE_PATH, as .ci/run installs them";
  }
  ask_random_types();
  for (const msg::Type* type : msg::ros2_types().all()) ask(*type, msg::ros2_definition(*type), 1);
  EXPECT_EQ(compare("node", "encode_with_foxglove.cjs"), asked_.size());
}

}  // namespace
}  // namespace reel::test

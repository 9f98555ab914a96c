// A `.msg` file or a bag's concatenated definitions up to the first NUL, and after it a CDR message of their types.

#include <algorithm>
#include <string>

#include "msg/cdr/definitions.hpp"
#include "msg/cdr/types/msg_parser.hpp"
#include "reel/error.hpp"
#include "walk.hpp"

namespace reel::fuzz {
namespace {

/// A `.msg` file has no spelling for it.
bool has_idl_char(const msg::Type* type) {
  return std::ranges::any_of(type->fields, [](const msg::Field& field) { return field.type_name == msg::idl_char; });
}

void check_text(const msg::Type& type) {
  const std::string stored = msg::ros2_definition(type);
  msg::Schemas again;
  again.add({.origin = "stored", .text = stored, .ros2_type = type.name});
  const msg::Type* same = again.find(type.name);
  require(same != nullptr && msg::ros2_definition(*same) == stored, "a stored definition prints as itself");
  require(same->hash == type.hash || std::ranges::any_of(msg::closure_of(type), has_idl_char),
          "a stored definition has the same hash");
}

}  // namespace

std::vector<Bytes> seeds() {
  using namespace std::string_literals;
  const std::string rule = std::string(80, '=') + '\n';
  return {bytes("# c\r\nint8 K=-1 # d\r\nstring S=a#b\nuint8 a 7\nstring<=3[<=2] b [\"x\", 'y']\nfloat64[1] c\n"
                "\0\0\1\0\0\7...\1\0\0\0\2\0\0\0x\0..12345678"s),
          bytes("E[] e\nq/U u\n" + rule + "MSG: p/E\n" + rule + "MSG: q/msg/U\nwstring<=2 w\nuint64 n\n" +
                "\0\0\0\0\0\0\0\0\2ee..\0\0\0\1\0\0\0w12345678"s),
          bytes(rule + "SRV: p/srv/S\nint8 a\n---\nbool b\n" + rule + "MSG: service_msgs/ServiceEventInfo\nuint8 e\n"),
          bytes(rule + "IDL: p/msg/T\n#include \"x.idl\"\nmodule p { module msg { typedef double double__2[2];\n" +
                "module T_Constants { const long K = 1; }; /* c */ @verbatim (text=\"t\") struct T { double__2 d;\n" +
                "@default (value=1) unsigned short u; sequence<string<3>, 2> s; char c; }; }; };\n"),
          bytes("string[2] s\nwstring w\n\0\0\7\0\0\16\0\0\0\2\0\0\0a\0..\2\0\0\0b\0..\2\0\0\0w\0"s)};
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  const ByteView input = fuzz::view(data, size);
  const std::string_view text = fuzz::text(input).substr(0, fuzz::text(input).find('\0'));
  msg::Schemas schemas;
  try {
    schemas.add({.origin = "input", .text = text, .ros2_type = "p/msg/T"});
  } catch (const Error& error) {
    fuzz::require(error.code() == Errc::invalid_argument || error.code() == Errc::limit_exceeded, "a refusal says why");
    return 0;
  }
  for (const msg::Type* type : schemas.all()) {
    fuzz::check_text(*type);
    fuzz::read_cdr_message(*type, input.subspan(std::min(size, text.size() + 1)));
  }
  return 0;
}

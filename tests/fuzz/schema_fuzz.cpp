// A `.lcm` file up to the first NUL, and after it the fields of a message of the types that it declares.

#include "msg/lcm/encoding.hpp"
#include "msg/lcm/wire.hpp"
#include "reel/error.hpp"
#include "walk.hpp"

namespace reel::fuzz {
namespace {

void check_text(const msg::Type& type) {
  const std::string stored = msg::to_text(type);
  msg::Schemas again;
  again.add({"stored", stored});
  const msg::Type* same = again.find(type.name);
  require(same != nullptr && same->fingerprint == type.fingerprint && same->fixed_size == type.fixed_size,
          "a stored schema gives the type back");
  require(msg::to_text(*same) == stored, "a stored schema prints as itself");
}

}  // namespace

std::vector<Bytes> seeds() {
  using namespace std::string_view_literals;
  return {
      bytes("package p; /* c */ struct A { const int8_t K = 1, L = 0x2; int8_t n; B b[n][2]; string s; } // d\n"
            "struct B { float x, y; boolean f; }\0\1aaaabbbb\1ccccdddd\0\0\0\0\2s\0"sv),
      bytes("struct Tree { int16_t n; Tree children[n]; byte tag[3]; }\0\0\1\0\0abcdef"sv),
      bytes("package a; struct M { b.H header; b.E none[4]; } package b; struct E {} struct T { int32_t sec, nsec; }"
            "struct H { T stamp; string frame_id; }\0\0\0\0\1\0\0\0\2\0\0\0\2f\0"sv)};
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  const ByteView input = fuzz::view(data, size);
  const msg::SchemaText file{"input", fuzz::text(input).substr(0, fuzz::text(input).find('\0'))};
  const ByteView fields = input.subspan(std::min(size, file.text.size() + 1));
  msg::Schemas schemas;
  try {
    schemas.add(file);
  } catch (const Error& error) {
    fuzz::require(error.code() == Errc::invalid_argument || error.code() == Errc::limit_exceeded, "a refusal says why");
    return 0;
  }
  for (const msg::Type& declared : msg::parse_structs(file)) {
    const msg::Type* type = schemas.find(declared.name);
    fuzz::require(type != nullptr, "a declared type is found");
    fuzz::check_text(*type);
    fuzz::read_message(*type, msg::WireWriter().u64(type->fingerprint).raw(fields).take());
  }
  return 0;
}

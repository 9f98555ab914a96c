// UTF-16 in a file that a person wrote.

#include "config/text_file.hpp"

#include "support/support.hpp"

namespace reel::test {
namespace {

std::string read_wide(std::u16string_view units, bool big_endian, std::string_view tail = "") {
  std::string content;
  for (const char16_t unit : units) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit);
    content += {big_endian ? high : low, big_endian ? low : high};
  }
  write_file(scratch() / "wide", bytes(content.append(tail)));
  return config::read_text_file(scratch() / "wide", 1024);
}

TEST(TextFile, DecodesUtf16OfEveryLength) {
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(read_wide(u"\uFEFFa\u007F\u0080\u07FF\u0800\uFFFD\U00010000\U0010FFFF", big_endian),
              "a\u007F\u0080\u07FF\u0800\uFFFD\U00010000\U0010FFFF");
  }
}

TEST(TextFile, RefusesHalfAPairAndHalfAUnit) {
  const auto refused = FailsWith(Errc::invalid_argument, "is not text");
  for (const std::u16string& units : {std::u16string{u'a', 0xD800}, {u'a', 0xD800, u'b'}, {u'a', 0xDC00, 0xDC00}})
    EXPECT_THAT([&] { read_wide(units, false); }, refused);
  EXPECT_THAT([] { read_wide(u"a", false, "b"); }, refused);
}

}  // namespace
}  // namespace reel::test

#include "config/text_file.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"

namespace reel::config {
namespace {

[[noreturn]] void reject(const std::filesystem::path& file, std::string_view problem) {
  throw Error(Errc::invalid_argument, fmt::format("{} {}", os::printable(file.string()), problem));
}

std::string read_all(const std::filesystem::path& file, std::size_t bytes_max) {
  const os::Fd fd = os::Fd::open(file, O_RDONLY);
  std::string content(bytes_max + 1, '\0');
  for (std::size_t size = 0; size <= bytes_max;) {
    const ssize_t got = ::read(fd.get(), content.data() + size, content.size() - size);
    if (got == 0) return content.substr(0, size);
    if (got < 0 && errno != EINTR) throw os::system_error("cannot read " + os::printable(file.string()));
    if (got > 0) size += got;
  }
  reject(file, fmt::format("is larger than {}; check that it is the file you meant", os::format_size(bytes_max)));
}

/// Of UTF-16; nothing for UTF-8. Without a byte-order mark, the zero half of a first ASCII character gives UTF-16 away.
std::optional<std::endian> wide_byte_order(std::string_view content) {
  if (content.size() < 2) return std::nullopt;
  if (content.starts_with("\xFF\xFE") || content[1] == '\0') return std::endian::little;
  if (content.starts_with("\xFE\xFF") || content[0] == '\0') return std::endian::big;
  return std::nullopt;
}

void append_utf8(std::string& text, std::uint32_t code) {
  constexpr std::array<std::uint32_t, 4> first_bits{0x00, 0xC0, 0xE0, 0xF0};
  int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(first_bits[following] | (code >> (6 * following)));
  while (following-- > 0) text += static_cast<char>(0x80 | ((code >> (6 * following)) & 0x3F));
}

/// False if `content` is not UTF-16. Not by iconv(), which loads a module that a static program may not find.
bool convert_to_utf8(std::string& content, std::endian order) {
  if (content.size() % 2 != 0) return false;
  const std::size_t high = order == std::endian::little ? 1 : 0;
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    return (static_cast<unsigned char>(content[at + high]) << 8) | static_cast<unsigned char>(content[at + 1 - high]);
  };
  const auto begins_pair = [](std::uint32_t code) { return (code & 0xFC00) == 0xD800; };
  const auto ends_pair = [](std::uint32_t code) { return (code & 0xFC00) == 0xDC00; };
  std::string result;
  for (std::size_t at = 0; at < content.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (ends_pair(code)) return false;
    if (begins_pair(code)) {
      at += 2;
      if (at == content.size() || !ends_pair(unit(at))) return false;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_utf8(result, code);
  }
  content = std::move(result);
  return true;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& file, std::size_t bytes_max) {
  std::string content = read_all(file, bytes_max);
  const std::optional<std::endian> order = wide_byte_order(content);
  if ((order && !convert_to_utf8(content, *order)) || content.find('\0') != std::string::npos) {
    reject(file, "is not text in UTF-8 or UTF-16; check that it is the file you meant, and save it as UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text;
  for (std::size_t i = content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < content.size(); ++i) {
    if (content[i] != '\r') {
      text += content[i];
    } else if (content[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

}  // namespace reel::config

#include "config/text_file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include <boost/algorithm/string/replace.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "config/values.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"

namespace reel::config {
namespace {

/// Of UTF-16; nothing for UTF-8. Without a byte-order mark, the zero half of a first ASCII character gives UTF-16 away.
std::optional<std::endian> wide_byte_order(std::string_view content) {
  if (content.size() < 2) return std::nullopt;
  if (content.starts_with("\xFF\xFE") || content[1] == '\0') return std::endian::little;
  if (content.starts_with("\xFE\xFF") || content[0] == '\0') return std::endian::big;
  return std::nullopt;
}

/// False if `content` is not UTF-16. Not by iconv(), which loads a module that a static program may not find.
bool convert_to_utf8(std::string& content, std::endian order) {
  if (content.size() % 2 != 0) return false;
  std::u16string units(content.size() / 2, u'\0');
  if (order == std::endian::native) {
    std::memcpy(units.data(), content.data(), content.size());
  } else {
    ::swab(content.data(), units.data(), std::ssize(content));
  }
  try {
    content = std::filesystem::path(units).string();
  } catch (const std::filesystem::filesystem_error&) {
    return false;
  }
  return true;
}

}  // namespace

std::string read_file(const std::filesystem::path& file, std::size_t bytes_max) {
  const os::Fd fd = os::Fd::open(file, O_RDONLY);
  std::string content;
  for (std::string chunk(64 * os::kib, '\0'); content.size() <= bytes_max;) {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(fd.get(), chunk.data(), chunk.size()));
    if (size < 0) throw os::system_error("cannot read " + os::printable(file.string()));
    if (size == 0) return content;
    content.append(chunk, 0, static_cast<std::size_t>(size));
  }
  reject(fmt::format("{} is larger than {}; check that it is the file you meant", file.string(),
                     os::format_size(bytes_max)));
}

std::string read_text_file(const std::filesystem::path& file, std::size_t bytes_max) {
  std::string content = read_file(file, bytes_max);
  const std::optional<std::endian> order = wide_byte_order(content);
  if ((order && !convert_to_utf8(content, *order)) || content.find('\0') != std::string::npos) {
    reject(file.string() +
           " is not text in UTF-8 or UTF-16; check that it is the file you meant, and save it as UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (content.starts_with(byte_order_mark)) content.erase(0, byte_order_mark.size());
  boost::replace_all(content, "\r\n", "\n");
  std::ranges::replace(content, '\r', '\n');
  return content;
}

}  // namespace reel::config

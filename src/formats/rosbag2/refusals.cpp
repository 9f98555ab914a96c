// Bags that reel does not read, and the commands that convert them.

#include <algorithm>
#include <array>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>

#include "formats/rosbag2/bag.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/text.hpp"

namespace reel::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ros1_magic = "#ROSBAG V";
constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";

bool starts_with(const fs::path& path, std::string_view magic) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::array<std::byte, 16> start{};
  const os::Fd file = os::Fd::try_open(path, O_RDONLY);
  return file && os::text_of(ByteView(start).first(os::read_at(file.get(), start, 0))).starts_with(magic);
}

/// As one word for a shell.
std::string word(const fs::path& path) {
  std::string text = os::printable(path.native());
  constexpr std::string_view plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./+-";
  if (text.find_first_not_of(plain) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

fs::path folder_of(const fs::path& bag) {
  if (std::error_code ignored; fs::is_directory(bag, ignored)) return bag;
  return bag.has_parent_path() ? bag.parent_path() : ".";
}

std::string rosbags_convert(const fs::path& bag) {
  return fmt::format("`rosbags-convert --src {} --dst NEW_FOLDER` (from `pip install rosbags`)", word(bag));
}

}  // namespace

bool is_unreadable_bag(const fs::path& path) { return starts_with(path, ros1_magic) || starts_with(path, zstd_magic); }

std::unique_ptr<Log> refuse_bag(const fs::path& path, const std::stop_token& /*stop*/) {
  const std::string name = os::printable(path.native());
  if (starts_with(path, ros1_magic)) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} is a ROS 1 bag; make a ROS 2 bag of it with {}", name, rosbags_convert(path)));
  }
  // The output is named, since zstd derives it only from suffixes that it knows.
  const fs::path plain = path.has_extension() ? fs::path(path).replace_extension() : fs::path(path) += ".plain";
  if (plain.extension() != ".db3" && plain.extension() != ".mcap") {
    throw Error(Errc::invalid_argument, fmt::format("{} is compressed with zstd; unpack it with `zstd -d {} -o {}`",
                                                    name, word(path), word(plain)));
  }
  throw Error(Errc::invalid_argument,
              fmt::format("{} is a file of a compressed ROS 2 bag; unpack each such file, as with `zstd -d {} -o {}`, "
                          "or the whole bag with {}",
                          name, word(path), word(plain), rosbags_convert(folder_of(path))));
}

// By a payload, since the metadata can be stale or absent. CDR starts with a zero byte.
void refuse_compressed_messages(Log& log, const fs::path& path, const std::stop_token& stop) {
  const auto is_cdr = [](const Channel& channel) { return channel.description.encoding == "cdr"; };
  if (std::ranges::none_of(log.contents().channels, is_cdr)) return;
  const std::unique_ptr<Walk> walk = log.walk(stop);
  const LogMessage* first = walk->next();
  if (first == nullptr || !is_cdr(log.contents().channels[first->channel])) return;
  if (!os::text_of(walk->load(zstd_magic.size())).starts_with(zstd_magic)) return;
  throw Error(Errc::invalid_argument,
              fmt::format("{} is from a compressed ROS 2 bag, with each message in zstd; unpack the bag with {}, or "
                          "with `ros2 bag convert`",
                          os::printable(path.native()), rosbags_convert(folder_of(path))));
}

}  // namespace reel::formats

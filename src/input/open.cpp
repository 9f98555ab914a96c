// Which format a path has.

#include <algorithm>
#include <array>
#include <string_view>
#include <system_error>
#include <tuple>

#include <fmt/format.h>

#include "formats/lcm_log/lcm_log.hpp"
#include "formats/mcap/reader.hpp"
#include "formats/rosbag2/bag.hpp"
#include "input/log_input.hpp"
#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "sqlite/database.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/part_names.hpp"

namespace reel::input {
namespace {

namespace fs = std::filesystem;

struct Format {
  bool (*recognises)(const fs::path&);
  /// Null for a recording.
  std::unique_ptr<formats::Log> (*open)(const fs::path&, const std::stop_token&) = nullptr;
  std::string_view name;  ///< Empty where only the file's name speaks for it.
  bool is_ros = false;
  /// Null for a recording, and for a folder, whose files each have a format.
  std::unique_ptr<formats::Picker> (*pick)(const fs::path&) = nullptr;
};

/// Whether a recorder may be about to write its first bytes, as into what `mktemp` leaves.
bool is_unwritten(const fs::path& path) {
  const fs::path extension = path.extension();
  return extension != ".mcap" && extension != ".db3" && extension != ".lcm" && sqlite::size_of(path) == 0;
}

bool may_be_recording(const fs::path& path) {
  if (std::error_code ignored; fs::is_other(path, ignored)) return false;  // A pipe has no path to resolve.
  // In this order, so that a first write between the two questions cannot make both answers no.
  return is_unwritten(path) || sqlite::is_database(path) || store::stands_for_parts(path);
}

/// The first that recognises a path opens it. Only SQLite may look into what could be a recording, since closing any
/// other descriptor of it drops this process's locks: a format that reads first bytes itself comes after that line.
constexpr std::array table{
    Format{formats::is_bag_folder, formats::open_bag_folder, "a ROS 2 bag", true},
    Format{formats::is_db3, formats::open_db3, "a ROS 2 bag", true, formats::pick_from_db3},
    Format{may_be_recording},
    Format{formats::is_mcap, formats::open_mcap, "an MCAP file", true, formats::pick_from_mcap},
    Format{formats::is_lcm_log, formats::open_lcm_log, "an LCM log", false, formats::pick_from_mcap},
    Format{formats::is_unreadable_bag, formats::refuse_bag, "a ROS 1 bag or a compressed one"},
    // The first bytes are of no format. The reader that the name suggests says what is wrong with them.
    Format{store::has_part_name},
    Format{[](const fs::path& path) { return path.extension() == ".mcap"; }, formats::open_mcap, "", true,
           formats::pick_from_mcap},
    Format{[](const fs::path& path) { return path.extension() == ".db3"; }, formats::open_db3, "", true,
           formats::pick_from_db3},
    Format{[](const fs::path& /*path*/) { return true; }, formats::open_lcm_log, "", false, formats::pick_from_mcap},
};

const Format& format_of(const fs::path& path) {
  return *std::ranges::find_if(table, [&](const Format& format) { return format.recognises(path); });
}

}  // namespace

std::unique_ptr<Input> open(const fs::path& path, const OpenOptions& options) {
  const Format& format = format_of(path);
  if (format.open == nullptr) return std::make_unique<RecordingInput>(path, options);
  return std::make_unique<LogInput>(path, options, format.open(path, options.stop), format.is_ros);
}

std::unique_ptr<formats::Picker> open_log_picker(const fs::path& file) {
  const auto pick = format_of(file).pick;
  return pick != nullptr ? pick(file) : nullptr;
}

bool is_recording(const fs::path& path) { return format_of(path).open == nullptr; }

void require_known_format(const fs::path& path) {
  const Format& format = format_of(path);
  if (format.open != nullptr && (format.name.empty() || format.open == formats::refuse_bag)) {
    std::ignore = format.open(path, {});
  }
}

void refuse_other_formats(const fs::path& path, std::string_view advice) {
  std::string_view name;
  try {
    name = format_of(path).name;
  } catch (const Error&) {
    return;  // The caller may not need to read it, and says better what is wrong if it does.
  }
  if (name.empty()) return;
  throw Error(Errc::invalid_argument, fmt::format("{} is {}, not a recording, so it is left as it is; {}",
                                                  os::printable(path.native()), name, advice));
}

}  // namespace reel::input

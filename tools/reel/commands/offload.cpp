#include "fleet/offload.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "fleet/remote.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

struct OffloadFlags {
  fleet::OffloadOptions options;
  bool json = false;
};

/// For this thread, and the programs that it starts. It needs no right.
void give_way() {
  constexpr int of_thread = 1;
  constexpr int idle_class = 3 << 13;  // linux/ioprio.h is missing before Linux 5.15.
  ::syscall(SYS_ioprio_set, of_thread, 0, idle_class);
}

void show(const fleet::OffloadProgress& progress) {
  constexpr std::uint64_t width = 20;
  if (progress.step.empty()) return show_status("waiting for a file to close");
  const std::uint64_t filled = progress.bytes > 0 ? width * progress.bytes_done / progress.bytes : 0;
  show_status(fmt::format("[{:<{}}] {} of {}, {} {} {:.0f}%", std::string(filled, '#'), width,
                          os::format_size(progress.bytes_done), os::format_size(progress.bytes), progress.step,
                          os::printable(progress.file.filename().native()), std::min(progress.share, 1.0) * 100));
}

std::string as_text(const fleet::Offloaded& result) {
  std::string text = fmt::format("Offloaded {} ({}) to {}", os::format_count(result.copied, "file"),
                                 os::format_size(result.bytes), result.remote);
  if (result.present > 0) text += fmt::format(", which had {} already", os::format_count(result.present));
  if (result.deleted > 0) text += fmt::format(", and deleted {} here", os::format_count(result.deleted));
  text += ".\n";
  if (result.left.empty()) return text;
  return text + fmt::format("{} left; run it again once the cause is gone, and see --json for each one's.\n",
                            os::format_count(result.left.size(), "file"));
}

std::string as_json(const fleet::Offloaded& result) {
  const auto left_json = [](const fleet::Offloaded::Left& left) {
    return Json::object({{"file", left.file.string()}, {"reason", left.reason}});
  };
  return Json::line_of({{"remote", result.remote},
                        {"copied", result.copied},
                        {"bytes", result.bytes},
                        {"present", result.present},
                        {"deleted", result.deleted},
                        {"left", Json::array(result.left, left_json)}});
}

Exit offload(OffloadFlags flags) {
  give_way();
  const StopRelay relay;
  fleet::OffloadOptions& options = flags.options;
  if (!fleet::names_remote(options.remote)) options.remote = config::expand_home(options.remote);
  options.log = log;
  options.progress = show;
  options.stop = relay.token();
  const fleet::Offloaded result = fleet::offload(options);
  print_result(flags.json ? as_json(result) : as_text(result));
  // A signal is the only end that --follow has.
  return result.left.empty() || options.follow ? Exit::complete : Exit::failed;
}

std::uint64_t parse_rate(std::string_view text) {
  if (text.ends_with("/s")) text.remove_suffix(2);
  return parse_positive_size(text);
}

}  // namespace

Command offload_command() {
  const auto flags = std::make_shared<OffloadFlags>();
  fleet::OffloadOptions& options = flags->options;
  return {
      .name = "offload",
      .summary = "Copy closed recordings to a bucket or a folder, through rclone",
      .examples =
          "  reel offload run.db /mnt/usb\n"
          "  reel offload /var/lib/reel s3:fleet --delete --follow --bwlimit 2MiB\n\n"
          "Each recording goes to REMOTE/HOST/DATE/ID, where nothing is overwritten. Marked parts go first.\n"
          "You can safely kill and repeat it, also beside a recorder.\n"
          "Exit status: 0 every closed file is there, 1 some are left.",
      .options =
          {{"PATH", "", "A recording, or a folder with all the recordings under it", store(options.path), Occurs::once},
           {"REMOTE", "", "An rclone remote, such as s3:bucket, or a folder", store(options.remote), Occurs::once},
           {"--delete", "", "Delete each file here once its copy is confirmed", enable(options.remove)},
           {"--follow", "", "Go on as files close, and through outages, until Ctrl-C", enable(options.follow)},
           {"--bwlimit", "SIZE", "Send at most this many bytes in a second", store(options.bytes_per_s, parse_rate)},
           json_option(flags->json)},
      .run = [flags] { return offload(*flags); },
  };
}

}  // namespace reel::cli

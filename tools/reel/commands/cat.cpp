#include "cat/printer.hpp"

namespace reel::cli {

Command cat_command() {
  const auto arguments = std::make_shared<CatFlags>();
  CatFlags& a = *arguments;
  return {
      .name = "cat",
      .summary = "Print a file's messages as JSON lines or CSV, or write its images, video or clouds as files",
      .examples =
          "  reel cat run.db imu --count 3\n"
          "  reel cat run.db odom --csv > odom.csv\n"
          "  reel cat run.db 'camera*' --images frames --start 1min --duration 2s\n"
          "  reel cat run.db camera --video fall.mp4 --around 'fell over'\n"
          "  reel cat run.db lidar --clouds scans\n"
          "  reel cat run.db battery --follow | jq .message.voltage",
      .options = join(
          {{recording_option(a.file),
            {"STREAM", "", "The streams to print, by name, topic or glob (default: all)",
             add_to(a.selection.given.streams), Occurs::any_number},
            {"--exclude", "STREAM", "Leave this stream out; repeatable", add_to(a.selection.given.exclude),
             Occurs::any_number}},
           a.selection.window_options(),
           {{"-n,--count", "N", "Stop after N rows", store(a.count, parse_positive_count)},
            {"--order", "ORDER", "Sort by arrival (default), or by time, which is each message's stamp",
             store(a.order, one_of<Order>({{"arrival", Order::arrival}, {"time", Order::time}}))},
            {"-f,--follow", "", "Keep printing new messages until the recorder stops", enable(a.follow)},
            {"--full", "", "Do not shorten long arrays and payloads", enable(a.full)},
            {"--json", "", "Print JSON lines (the default)", enable(a.json)},
            {"--csv", "",
             "Print one CSV table, with tf's transforms and joints by name, but no other long or variable arrays",
             enable(a.csv)},
            {"--images", "DIR", "Write each image to a file in DIR, and print only the images' rows", store(a.images)},
            {"--clouds", "DIR", "Write each point cloud to a PCD file in DIR, and print only the clouds' rows",
             store(a.clouds)},
            {"--video", "FILE", "Make an MP4 file of one camera, through the program ffmpeg", store(a.video)},
            {"--force", "", "Overwrite files that exist", enable(a.force)},
            types_option(a.types)}}),
      .run =
          [arguments] {
            if (arguments->csv && arguments->json) reject("give --json or --csv, not both");
            return print_messages(*arguments);
          },
  };
}

}  // namespace reel::cli

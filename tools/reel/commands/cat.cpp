#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cat/csv.hpp"
#include "cat/image_file.hpp"
#include "cat/json_line.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "codec/decoder.hpp"
#include "export/checks.hpp"
#include "files/file_work.hpp"
#include "files/summary.hpp"
#include "msg/schema/type_book.hpp"
#include "os/file/output_file.hpp"
#include "os/units.hpp"
#include "reel/error.hpp"
#include "store/files/atomic_output.hpp"
#include "store/format/stream_names.hpp"
#include "store/read/joined_report.hpp"
#include "store/read/part_set.hpp"

namespace reel::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_bytes = 64 * os::kib;

struct Arguments {
  fs::path file;
  SelectionFlags selection;
  Order order = Order::arrival;
  std::optional<std::uint64_t> count;
  bool follow = false;
  bool full = false;
  bool csv = false;
  fs::path images;
  bool force = false;
  std::vector<fs::path> types;
  bool json = false;
};

class Cat {
 public:
  explicit Cat(const Arguments& arguments)
      : arguments_(arguments), recording_(arguments.file), part_set_(arguments.file), types_(arguments.types) {}

  Exit run() {
    Selection selection = arguments_.selection.get();
    if (!arguments_.images.empty()) narrow_to_pictures(selection);
    if (arguments_.csv && !arguments_.follow) start_table(part_set_);
    // Without files to finish, a signal may end it at once, also while a pager takes nothing.
    std::optional<StopRelay> relay;
    if (!arguments_.images.empty()) relay.emplace();
    // Before the rows, since a run that closes meanwhile has more of them. A follower knows only afterwards.
    if (!arguments_.follow) tell_of_input(part_set_);
    bool wants_more = true;
    const auto visit = [&](const Row& row) { return wants_more = show(row); };
    try {
      recording_.read(visit, {.select = selection,
                              .order = arguments_.order,
                              .set_aside = true,
                              .follow = arguments_.follow,
                              .progress = ::isatty(STDOUT_FILENO) != 0 || arguments_.follow ? nullptr : show_progress,
                              .stop = relay ? relay->token() : std::stop_token()});
    } catch (const Error&) {
      flush();
      throw;
    }
    flush();
    if (stop_requested() && !arguments_.follow) throw Error(Errc::cancelled, "stopped before the last image");
    if (shown_ == 0) log(LogLevel::warning, "the selection holds no message; `reel info` lists the streams");
    if (arguments_.follow) {
      const Exit ending = tell_of_input(store::PartSet(arguments_.file));
      // How a run ended is no fault of a follower that left before that.
      const bool saw_end = wants_more && !selection.duration && !stop_requested();
      if (saw_end && ending != Exit::complete) return ending;
    }
    return troubled_.empty() ? Exit::complete : Exit::lossy;
  }

 private:
  /// Says what the recording lacks, and which exclusions have no effect. Gives the status for a missing end or a hole.
  /// Counted losses are only a warning, as they are without --follow.
  Exit tell_of_input(const store::PartSet& part_set) const {
    for (const std::string& notice :
         store::SelectionFilter(arguments_.selection.get()).idle_excludes(part_set.labels())) {
      log(LogLevel::warning, notice);
    }
    const Report report = store::ledger_of(arguments_.file);
    if (const auto notice = replay::shortfall_notice(arguments_.file, report)) log(LogLevel::warning, *notice);
    const Exit status = exit_status(report);
    const bool has_hole = std::ranges::any_of(report.causes, [](const auto& cause) { return cause.second == 0; });
    return status == Exit::lossy && !has_hole ? Exit::complete : status;
  }

  static void show_progress(double done) { show_status(fmt::format("reading {:.0f}%", done * 100)); }

  void narrow_to_pictures(Selection& selection) const {
    const store::SelectionFilter filter(selection);
    part_set_.require_matches(filter);
    bool any = arguments_.follow;
    for (const store::PartSetStream& stream : part_set_.streams()) {
      const bool has_pictures = msg::is_picture_type(stream.about.type);
      any = any || (has_pictures && filter.takes(stream.label()));
      if (!has_pictures)
        selection.exclude.push_back(fmt::format(
            "{}#{}", stream.about.topic.empty() ? stream.about.name : stream.about.topic, stream.about.type));
    }
    if (!any) throw Error(Errc::not_found, "no selected stream holds images; `reel info` lists the streams' types");
  }

  void start_table(const store::PartSet& part_set) {
    const store::SelectionFilter filter(arguments_.selection.get());
    if (!arguments_.follow) part_set.require_matches(filter);
    for (const store::PartSetStream& stream : part_set.streams()) {
      if (!filter.takes(stream.label())) continue;
      tabled_.insert(stream.about.type);
      std::vector<std::string> left_out = table_.add_type(types_.find(stream.about.type, stream.schema));
      if (left_out.empty()) continue;
      left_out.resize(std::min<std::size_t>(left_out.size(), 12));
      log(LogLevel::warning, fmt::format("{}: CSV has no columns for {}; JSON shows arrays of any length",
                                         stream.about.name, fmt::join(left_out, ", ")));
    }
    out_ = table_.header();
  }

  const msg::Type* type_of(const Row& row) {
    const auto [entry, is_new] = stream_types_.try_emplace({std::string(row.stream), std::string(row.type)});
    if (!is_new) return entry->second;
    const auto& streams = part_set_.streams();
    const auto known = std::ranges::find_if(
        streams, [&](const auto& one) { return one.about.name == row.stream && one.about.type == row.type; });
    return entry->second =
               types_.find(row.type, known != streams.end() ? known->schema : recording_.schema(row.stream));
  }

  bool show(const Row& row) {
    if (!arguments_.images.empty() && !msg::is_picture_type(row.type)) return true;
    // A table's columns cannot grow, so a follower waits with them until there is a row.
    if (arguments_.csv && tabled_.empty()) start_table(store::PartSet(arguments_.file));
    CatEntry entry{.row = row, .message = row.payload};
    try {
      entry.message = decoder_.decode(row.stream, row.codec, row.payload);
    } catch (const Error& error) {
      entry.problem = error.what();
    }
    if (const msg::Type* type = entry.problem.empty() ? type_of(row) : nullptr) {
      // Some of dimos's classes have an encoding of their own under a standard name, so this is no failure.
      if (const msg::Value value = msg::Value::of(*type, entry.message); value.bytes()) entry.value = value;
      if (!entry.value && unfit_.emplace(row.stream).second) {
        log(LogLevel::warning,
            fmt::format("{}: a message does not fit the type {}, so only JSON can show it, as bytes; "
                        "if the type is your own, name its folder with --types",
                        row.stream, row.type));
      }
    }
    if (row.damaged) {
      entry.problem =
          fmt::format("{}: a row does not match its checksum; `reel verify` lists all the damage", row.stream);
    } else if (arguments_.csv && !tabled_.contains(row.type)) {
      entry.problem = fmt::format("{}: it began after the table, which has no columns for it; start again", row.stream);
    }
    if (!arguments_.images.empty() && entry.problem.empty()) write_picture(entry);
    if (!entry.problem.empty() && troubled_.emplace(row.stream).second) log(LogLevel::error, entry.problem);
    arguments_.csv ? table_.append_row(entry, arguments_.full, out_) : append_json_line(entry, arguments_.full, out_);
    const bool is_due = out_.size() >= buffer_bytes || arguments_.follow;
    return ++shown_ != arguments_.count && (!is_due || flush());
  }

  void write_picture(CatEntry& entry) {
    const Row& row = entry.row;
    const std::string stream = store::plain_stream_name(row.stream);  // A file's own word could be a path.
    const std::uint64_t index = pictures_[stream]++;
    const std::optional<msg::Image> image = msg::read_picture(row.type, entry.message);
    const std::optional<ImageFile> file = image ? to_image_file(*image) : std::nullopt;
    if (!file) {
      entry.problem = fmt::format(
          "{}: an image is not written, because its encoding is unknown or its data too short; "
          "--full shows its bytes",
          row.stream);
      return;
    }
    const fs::path path = arguments_.images / fmt::format("{}_{:06}{}", stream, index, file->extension);
    store::AtomicOutput draft(path, {}, arguments_.force);
    os::OutputFile output(draft.path(), draft.output());
    output.write(file->content);
    output.flush();
    draft.publish();
    entry.file = path.string();
  }

  /// False once nobody reads. The images are then still wanted.
  bool flush() { return print_result(std::exchange(out_, {})) || !arguments_.images.empty(); }

  const Arguments& arguments_;
  Recording recording_;
  store::PartSet part_set_;
  msg::TypeBook types_;
  codec::Decoder decoder_{{}, codec::Decoder::Jpeg::keep};
  std::map<std::pair<std::string, std::string>, const msg::Type*> stream_types_;
  std::map<std::string, std::uint64_t> pictures_;
  std::set<std::string> unfit_;
  std::set<std::string> troubled_;
  CsvTable table_;
  std::set<std::string, std::less<>> tabled_;  ///< The types that it has columns for.
  std::string out_;
  std::uint64_t shown_ = 0;
};

}  // namespace

Command cat_command() {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& a = *arguments;
  return {
      .name = "cat",
      .summary = "Print a recording's messages as JSON lines or CSV, or write its images as files",
      .examples =
          "  reel cat run.db imu --count 3\n"
          "  reel cat run.db odom --csv > odom.csv\n"
          "  reel cat run.db 'camera*' --images frames --start 1min --duration 2s\n"
          "  reel cat run.db battery --follow | jq .message.voltage",
      .options = join(
          {{{"FILE", "", "A recording, or a folder of its parts", store(a.file, parse_text), Occurs::once},
            {"STREAM", "", "Names, topics or globs (default all)", add_to(a.selection.given.streams),
             Occurs::any_number},
            {"--exclude", "STREAM", "Not this one; repeatable", add_to(a.selection.given.exclude), Occurs::any_number}},
           a.selection.window_options(),
           {{"-n,--count", "N", "Stop after so many rows", store(a.count, parse_positive_count)},
            {"--order", "ORDER", "arrival (default), or time: by the messages' stamps",
             store(a.order, one_of<Order>({{"arrival", Order::arrival}, {"time", Order::time}}))},
            {"-f,--follow", "", "Go on with what is still being recorded, until the run ends", enable(a.follow)},
            {"--full", "", "Do not shorten long arrays and payloads", enable(a.full)},
            {"--json", "", "JSON lines (the default)", enable(a.json)},
            {"--csv", "", "One table of the flat fields", enable(a.csv)},
            {"--images", "DIR", "Write each image as a file there, and print only those rows",
             store(a.images, parse_text)},
            {"--force", "", "Overwrite images that exist", enable(a.force)},
            types_option(a.types)}}),
      .run =
          [arguments] {
            if (arguments->csv && arguments->json)
              throw Error(Errc::invalid_argument, "give --json or --csv, not both");
            return Cat(*arguments).run();
          },
  };
}

}  // namespace reel::cli

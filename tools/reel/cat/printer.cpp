#include "cat/printer.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cat/csv.hpp"
#include "cat/image_file.hpp"
#include "cat/json_line.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "files/summary.hpp"
#include "input/input.hpp"
#include "msg/sensors/unread_pictures.hpp"
#include "os/file/output_file.hpp"
#include "os/units.hpp"
#include "store/files/atomic_output.hpp"
#include "store/format/stream_names.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t buffer_bytes = 64 * os::kib;

class Printer {
 public:
  explicit Printer(const CatFlags& flags)
      : flags_(flags),
        filter_(flags.selection.get()),
        opened_(input::open(flags.file, {.types = flags.types})),
        input_(*opened_) {}

  Exit run() {
    Selection selection = flags_.selection.get();
    if (!flags_.images.empty()) narrow_to_pictures(selection);
    if (flags_.csv && !flags_.follow) start_table();
    // Without files to finish, a signal may end it at once, also while a pager takes nothing.
    std::optional<StopRelay> relay;
    if (!flags_.images.empty()) relay.emplace();
    // Before the rows, since a run that closes meanwhile has more of them. A follower knows only afterwards.
    if (!flags_.follow) tell_of_input();
    bool wants_more = true;
    const auto visit = [&](Row& row, std::size_t place) { return wants_more = show(row, place); };
    try {
      input_.visit_rows(visit, {.select = selection,
                                .order = flags_.order,
                                .set_aside = true,
                                .follow = flags_.follow,
                                .progress = ::isatty(STDOUT_FILENO) != 0 || flags_.follow ? nullptr : show_progress,
                                .stop = relay ? relay->token() : std::stop_token()});
    } catch (const Error&) {
      flush();
      throw;
    }
    flush();
    for (const std::string& notice : input_.notices()) log(LogLevel::warning, notice);
    if (stop_requested() && !flags_.follow) throw Error(Errc::cancelled, "stopped before the last image");
    if (shown_ == 0) log(LogLevel::warning, "the selection holds no message; `reel info` lists the streams");
    if (flags_.follow) {
      const Exit ending = tell_of_input();
      // How a run ended is no fault of a follower that left before that.
      const bool saw_end = wants_more && !selection.duration && !stop_requested();
      if (saw_end && ending != Exit::complete) return ending;
    }
    return troubled_.empty() && !input_.is_damaged() ? Exit::complete : Exit::lossy;
  }

 private:
  /// Says what the recording lacks, and which exclusions have no effect. Gives the status for a missing end or a hole.
  /// Counted losses are only a warning, as they are without --follow.
  Exit tell_of_input() {
    for (const std::string& notice : filter_.idle_excludes(input_.labels())) log(LogLevel::warning, notice);
    const Report report = input_.ledger();
    if (const auto notice = input_.shortfall_notice(report)) log(LogLevel::warning, *notice);
    const Exit status = exit_status(report);
    const bool has_hole = std::ranges::any_of(report.causes, [](const auto& cause) { return cause.second == 0; });
    return status == Exit::lossy && !has_hole ? Exit::complete : status;
  }

  static void show_progress(double done) { show_status(fmt::format("reading {:.0f}%", done * 100)); }

  /// Names a stream whose pictures cannot be read.
  bool takes_pictures_of(std::string_view stream, const msg::MessageType& type) {
    if (type.has_picture()) return true;
    if (const std::string why = msg::why_pictures_are_unread(type); !why.empty() && troubled_.emplace(stream).second) {
      log(LogLevel::error, fmt::format("{}: its images are not written, because {}", stream, why));
    }
    return false;
  }

  void narrow_to_pictures(Selection& selection) {
    input_.require_matches(filter_);
    std::vector<store::StreamLabel> cameras;
    std::set<std::string> others;
    for (std::size_t place = 0; place < input_.streams().size(); ++place) {
      const input::Stream& stream = input_.streams()[place];
      if (!filter_.takes(stream.label())) continue;
      const msg::MessageType& type = input_.type_of(place);
      if (stream.rows > 0 ? takes_pictures_of(stream.about.name, type) : type.has_picture()) {
        cameras.push_back(stream.label());
      } else {
        const std::string& topic = stream.about.topic.empty() ? stream.about.name : stream.about.topic;
        others.insert(fmt::format("{}#{}", topic, stream.about.type));
      }
    }
    for (const std::string& pattern : others) {
      // It may fit a camera too, as when the streams of two definitions share a topic.
      const store::SelectionFilter fits({.streams = {pattern}});
      const auto is_hit = [&](const store::StreamLabel& camera) { return fits.takes(camera); };
      if (std::ranges::none_of(cameras, is_hit)) selection.exclude.push_back(pattern);
    }
    const bool any = flags_.follow || !cameras.empty();
    if (!any && !troubled_.empty()) throw Error(Errc::not_found, "no selected stream holds images that reel can write");
    if (!any) throw Error(Errc::not_found, "no selected stream holds images; `reel info` lists the streams' types");
  }

  void start_table() {
    if (!flags_.follow) input_.require_matches(filter_);
    for (std::size_t place = 0; place < input_.streams().size(); ++place) {
      const input::Stream& stream = input_.streams()[place];
      if (!filter_.takes(stream.label())) continue;
      const msg::MessageType& type = input_.type_of(place);
      tabled_.insert(type.name());
      std::vector<std::string> left_out = table_.add_type(type.schema());
      for (const msg::Type* version : type.versions()) {
        if (version == type.schema()) continue;
        for (std::string& field : table_.add_type(version)) {
          if (std::ranges::count(left_out, field) == 0) left_out.push_back(std::move(field));
        }
      }
      if (left_out.empty()) continue;
      left_out.resize(std::min<std::size_t>(left_out.size(), 12));
      log(LogLevel::warning, fmt::format("{}: CSV has no columns for {}; JSON shows arrays of any length",
                                         stream.about.name, fmt::join(left_out, ", ")));
    }
    out_ = table_.header();
  }

  void tell_of_misfit(std::size_t place, const CatEntry& entry) {
    const msg::MessageType& type = input_.type_of(place);
    // A type with both a schema and a notice has said so of its first message.
    if (!type.notice().empty() || !unfit_.emplace(entry.row.stream).second) return;
    // A bag's own definition goes before those of --types.
    const bool is_settled = type.is_ros() && !input_.streams()[place].description.schema.empty();
    const char* advice = is_settled ? "" : "; if its publisher had another version of the type, give that with --types";
    const std::string why = msg::Value::misfit(*type.schema(), entry.message);
    log(LogLevel::warning, fmt::format("{}: a message does not fit the type {}{}, so only JSON can show it, as bytes{}",
                                       entry.row.stream, entry.row.type, why.empty() ? why : " (" + why + ')', advice));
  }

  bool show(Row& row, std::size_t place) {
    const msg::MessageType& type = input_.type_of(place);
    if (!type.notice().empty() && undecoded_.insert(place).second) {
      log(LogLevel::warning, fmt::format("{}: {}", row.stream, type.notice()));
    }
    row.type = type.name();  // A fingerprint may have told it.
    if (!flags_.images.empty() && !takes_pictures_of(row.stream, type)) return true;
    // A table's columns cannot grow, so a follower waits with them until there is a row.
    if (flags_.csv && tabled_.empty()) start_table();
    CatEntry entry{.row = row, .message = row.payload};
    try {
      entry.message = decoder_.decode(row.stream, row.codec, row.payload);
    } catch (const Error& error) {
      entry.problem = error.what();
    }
    if (entry.problem.empty() && type.schema() != nullptr) {
      // Some of dimos's classes have an encoding of their own under a standard name, so this is no failure.
      if (const msg::Value value = type.fields(entry.message); value.bytes()) entry.value = value;
      if (!entry.value) tell_of_misfit(place, entry);
    }
    if (row.damaged) {
      entry.problem =
          fmt::format("{}: a row does not match its checksum; `reel verify` lists all the damage", row.stream);
    } else if (flags_.csv && !tabled_.contains(row.type)) {
      entry.problem = fmt::format(
          "{}: this stream began after the CSV header was printed, so it has no columns; start again", row.stream);
    }
    if (!flags_.images.empty() && entry.problem.empty()) write_picture(type, entry);
    if (!entry.problem.empty() && troubled_.emplace(row.stream).second) log(LogLevel::error, entry.problem);
    flags_.csv ? table_.append_row(entry, flags_.full, out_) : append_json_line(entry, flags_.full, out_);
    const bool is_due = out_.size() >= buffer_bytes || flags_.follow;
    return ++shown_ != flags_.count && (!is_due || flush());
  }

  void write_picture(const msg::MessageType& type, CatEntry& entry) {
    const Row& row = entry.row;
    const std::string stream = store::plain_stream_name(row.stream);  // A file's own word could be a path.
    const std::uint64_t index = pictures_[stream]++;
    ImageFile file;
    try {
      const std::optional<msg::Image> image = type.picture(entry.message);
      if (!image) throw Error(Errc::invalid_argument, "its message is not a whole image");
      file = to_image_file(*image);
    } catch (const Error& error) {
      entry.problem =
          fmt::format("{}: an image is not written, because {}; --full shows its bytes", row.stream, error.what());
      return;
    }
    const std::filesystem::path path = flags_.images / fmt::format("{}_{:06}{}", stream, index, file.extension);
    store::AtomicOutput draft(path, {}, flags_.force);
    os::OutputFile output(draft.path(), draft.output());
    output.write(file.content);
    output.flush();
    draft.publish();
    entry.file = path.string();
  }

  /// False once nobody reads. The images are then still wanted.
  bool flush() { return print_result(std::exchange(out_, {})) || !flags_.images.empty(); }

  const CatFlags& flags_;
  store::SelectionFilter filter_;
  std::unique_ptr<input::Input> opened_;
  input::Input& input_;
  codec::Decoder decoder_{{}, codec::Decoder::Jpeg::keep};
  std::set<std::size_t> undecoded_;
  std::map<std::string, std::uint64_t> pictures_;
  std::set<std::string> unfit_;
  std::set<std::string> troubled_;
  CsvTable table_;
  std::set<std::string, std::less<>> tabled_;  ///< The types that it has columns for.
  std::string out_;
  std::uint64_t shown_ = 0;
};

}  // namespace

Exit print_messages(const CatFlags& flags) { return Printer(flags).run(); }

}  // namespace reel::cli

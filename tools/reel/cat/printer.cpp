#include "cat/printer.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cat/csv.hpp"
#include "cat/extractor.hpp"
#include "cat/json_line.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "files/summary.hpp"
#include "input/input.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t buffer_bytes = 64 * os::kib;

class Printer {
 public:
  explicit Printer(const CatFlags& flags)
      : flags_(flags),
        selection_(flags.selection.get(flags.file)),
        filter_(selection_),
        opened_(input::open(flags.file, {.types = flags.types})),
        input_(*opened_) {}

  Exit run() {
    Selection selection = selection_;
    // Without files to finish, a signal may end it at once, also while a pager takes nothing.
    std::optional<StopRelay> relay;
    if (flags_.writes_files()) {
      relay.emplace();
      extractor_.narrow(selection);
    }
    if (flags_.csv && !flags_.follow) start_table();
    // Before the rows, since a run that closes meanwhile has more of them. A follower knows only afterwards.
    if (!flags_.follow) tell_of_input();
    bool wants_more = true;
    const auto visit = [&](Row& row, std::size_t place) { return wants_more = show(row, place); };
    try {
      input_.visit_rows(
          visit,
          {.select = selection,
           .order = flags_.order,
           .set_aside = true,
           .follow = flags_.follow,
           .progress = (prints_rows() && ::isatty(STDOUT_FILENO) != 0) || flags_.follow ? nullptr : show_progress,
           .stop = relay ? relay->token() : std::stop_token()});
    } catch (const Error&) {
      flush();
      throw;
    }
    flush();
    for (const std::string& notice : input_.notices()) log(LogLevel::warning, notice);
    if (stop_requested() && !flags_.follow) throw Error(Errc::cancelled, "stopped before the last file");
    if (const std::string summary = extractor_.finish(); !prints_rows()) print_result(summary);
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

  /// A video alone makes no file for a row to name.
  [[nodiscard]] bool prints_rows() const {
    return flags_.video.empty() || flags_.json || flags_.csv || !flags_.images.empty() || !flags_.clouds.empty();
  }

  void start_table() {
    if (!flags_.follow) input_.require_matches(filter_);
    std::vector<std::size_t> by_name;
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
      if (type.is_tf() || type.is_joint_state()) by_name.push_back(place);
      if (left_out.empty() || type.is_tf() || type.is_joint_state()) continue;
      left_out.resize(std::min<std::size_t>(left_out.size(), 12));
      log(LogLevel::warning, fmt::format("{}: CSV has no columns for {}; JSON shows arrays of any length",
                                         stream.about.name, fmt::join(left_out, ", ")));
    }
    // After all others, which so keep their places.
    add_named_columns(by_name);
    out_ = table_.header();
  }

  /// Only the messages tell which joints there are, so this reads them beforehand.
  void add_named_columns(const std::vector<std::size_t>& places) {
    Selection joints{.start = selection_.start, .duration = selection_.duration};
    for (const std::size_t place : places) {
      const msg::MessageType& type = input_.type_of(place);
      type.is_tf() ? table_.add_transforms(type) : joints.streams.push_back(input_.streams()[place].about.name);
    }
    if (joints.streams.empty()) return;
    std::uint64_t seen = 0;
    const auto add = [&](const Row& row, std::size_t place) {
      try {
        table_.add_joints(input_.type_of(place), decoder_.decode(row.stream, row.codec, row.payload));
      } catch (const Error&) {
        return true;  // It is told when the row's turn comes.
      }
      return ++seen != flags_.count;
    };
    try {
      input_.visit_rows(add, {.select = joints, .order = flags_.order, .set_aside = true});
    } catch (const Error&) {
      return;  // Likewise, after the rows before it.
    }
  }

  void append_to_table(const msg::MessageType& type, const CatEntry& entry) {
    if (table_.append_row(type, entry, flags_.full, out_) || !without_joints_.emplace(entry.row.stream).second) return;
    log(LogLevel::warning, fmt::format("{}: CSV has no columns for joints that share a name, came after its header or "
                                       "exceed its limit; JSON shows them all",
                                       entry.row.stream));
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
    if (flags_.writes_files() && !extractor_.takes(row.stream, type)) return true;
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
    if (flags_.writes_files() && entry.problem.empty()) extractor_.write(type, entry);
    if (!entry.problem.empty() && troubled_.emplace(row.stream).second) log(LogLevel::error, entry.problem);
    if (prints_rows()) flags_.csv ? append_to_table(type, entry) : append_json_line(entry, flags_.full, out_);
    const bool is_due = out_.size() >= buffer_bytes || flags_.follow;
    return ++shown_ != flags_.count && (!is_due || flush());
  }

  /// False once nobody reads. The files are then still wanted.
  bool flush() { return print_result(std::exchange(out_, {})) || flags_.writes_files(); }

  const CatFlags& flags_;
  Selection selection_;
  store::SelectionFilter filter_;
  std::unique_ptr<input::Input> opened_;
  input::Input& input_;
  codec::Decoder decoder_{{}, codec::Decoder::Jpeg::keep};
  std::set<std::size_t> undecoded_;
  std::set<std::string> without_joints_;
  std::set<std::string> unfit_;
  std::set<std::string> troubled_;
  Extractor extractor_{flags_, input_, troubled_};
  CsvTable table_;
  std::set<std::string, std::less<>> tabled_;  ///< The types that it has columns for.
  std::string out_;
  std::uint64_t shown_ = 0;
};

}  // namespace

Exit print_messages(const CatFlags& flags) { return Printer(flags).run(); }

}  // namespace reel::cli

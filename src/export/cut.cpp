// Cutting and merging are one thing: the selected rows of any number of recordings, in one new one. A bag or a
// log is imported instead.

#include <algorithm>
#include <iterator>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "export/checks.hpp"
#include "export/import.hpp"
#include "export/poses/repose.hpp"
#include "export/recoder.hpp"
#include "export/settings.hpp"
#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/export.hpp"
#include "store/edit/ledger_copy.hpp"
#include "store/format/world_frame.hpp"

namespace reel {
namespace {

namespace fs = std::filesystem;

void append(std::vector<std::string>& notices, std::vector<std::string> more) {
  std::ranges::move(more, std::back_inserter(notices));
}

struct Source {
  Source(const fs::path& path, const input::Input& given, const store::Assembler& assembler,
         const ExportOptions& options)
      : origin(given),
        recording(path, {options.types}),
        ledger(recording.part_set(), assembler),
        recoder(recording, options) {}

  /// A repeat keeps the time of its original, but belongs to the start of its recording.
  [[nodiscard]] double time() const { return item->repeat ? std::max(item->time, start_time) : item->time; }

  const input::Input& origin;
  input::RecordingInput recording;
  store::LedgerCopy ledger;
  exports::Recoder recoder;
  std::unique_ptr<input::Reader> reader;
  const store::Item* item = nullptr;
  double start_time = 0;
  std::size_t streams_added = 0;
  bool has_poses = false;
  double done = 0;
};

class Splicer {
 public:
  /// `paths` are recordings. Each is what the input at its place in `inputs` is, or was made from.
  Splicer(std::span<const fs::path> paths, std::span<const std::unique_ptr<input::Input>> inputs,
          const store::AtomicOutput& draft, const ExportOptions& options)
      : options_(options), filter_(options.select), assembler_(draft) {
    for (std::size_t i = 0; i < paths.size(); ++i) sources_.emplace_back(paths[i], *inputs[i], assembler_, options);
    for (Source& source : sources_) start(source);
  }

  ExportReport run(const fs::path& output) {
    bool any = false;
    std::uint64_t damaged = 0;
    for (Source* source = earliest(); source != nullptr;
         source = source->item && !source->item->starts_message ? source : earliest()) {
      add_streams(*source);
      any = any || !source->item->repeat;
      source->ledger.note(*source->item);
      const Row row = source->reader->load();
      damaged += row.damaged ? 1 : 0;
      source->has_poses = source->has_poses || row.pose;
      assembler_.add(source->recording.part_set(), *source->item, row, source->recoder.recode(*source->item, row));
      advance(*source);
    }
    exports::require_unstopped(options_, output);
    const Source& first = sources_.front();
    if (!any) throw first.origin.nothing_selected(options_.select, *first.reader);
    if (damaged > 0) {
      notices_.push_back(fmt::format("{} did not match the checksum, and went in unchanged; `reel verify` says which",
                                     os::format_count(damaged, "row")));
    }
    first.recoder.finish(notices_);  // A merge changes no stream.
    std::vector<store::LedgerCopy*> ledgers;
    for (Source& source : sources_) ledgers.push_back(&source.ledger);
    store::LedgerCopy::write(ledgers, filter_.has_window());
    if (sources_.size() > 1) compare_world_frames();
    assembler_.finish();
    return {.messages = assembler_.messages(), .notices = std::move(notices_)};
  }

 private:
  void start(Source& source) {
    add_streams(source);
    if (sources_.size() > 1) source.start_time = source.recording.start_time({}, options_.stop).value_or(0);
    const auto progress = [this, &source](double done) {
      source.done = done;
      double sum = 0;
      for (const Source& one : sources_) sum += one.done;
      if (options_.progress) options_.progress(sum / static_cast<double>(sources_.size()));
    };
    source.reader = source.recording.read(
        options_.select, source.recording.with_context(options_.select, {.stop = options_.stop, .progress = progress}));
    advance(source);
  }

  void add_streams(Source& source) {
    if (std::exchange(source.streams_added, source.recording.streams().size()) == source.recording.streams().size())
      return;
    const auto& recodings = source.recoder.plan(notices_);
    append(notices_, assembler_.add_streams(source.recording.part_set(), source.origin.name(), filter_, recodings));
  }

  /// An event names the frame of all the poses after it, which none can if the inputs disagree.
  void compare_world_frames() {
    std::map<std::string, std::string> inputs;  // The first, by its frame.
    for (Source& source : sources_) {
      const auto frame = store::world_frame_of(source.recording.ledger().events);
      if (frame || source.has_poses) inputs.try_emplace(frame.value_or(TfOptions().world_frame), source.origin.name());
    }
    if (inputs.size() < 2) return;
    std::vector<std::string> frames;
    frames.reserve(inputs.size());
    for (const auto& [frame, name] : inputs) frames.push_back(fmt::format("{} in {}", os::printable(frame), name));
    notices_.push_back(fmt::format(
        "the inputs' poses are in different frames ({}), and stay so; if tf links those, `reel convert --repose` "
        "puts them into one",
        fmt::join(frames, ", ")));
    assembler_.drop_events(event_kind::world_frame);
  }

  static void advance(Source& source) {
    source.item = source.reader->next();
    if (source.item != nullptr) return;
    source.ledger.note_end(source.reader->extent());
    source.done = 1;
  }

  Source* earliest() {
    Source* found = nullptr;
    const auto order = [](const Source& source) { return std::pair(source.time(), source.item->repeat); };
    for (Source& source : sources_) {
      if (source.item != nullptr && (found == nullptr || order(source) < order(*found))) found = &source;
    }
    return found;
  }

  const ExportOptions& options_;
  store::SelectionFilter filter_;
  store::Assembler assembler_;
  std::list<Source> sources_;
  std::vector<std::string> notices_;
};

void require_recording_name(const fs::path& output) {
  if (exports::extension_of(output).value_or(exports::Extension::recording) == exports::Extension::recording) return;
  throw Error(Errc::invalid_argument,
              fmt::format("{} would be a recording under another format's name; end it in .db, or use `reel convert`",
                          os::printable(output.native())));
}

bool is_recording(const input::Input& input) { return dynamic_cast<const input::RecordingInput*>(&input) != nullptr; }

/// Throws Error if a pattern selects none of `labels`, and else says which exclude none.
std::vector<std::string> check_patterns(const Selection& selection, std::span<const store::StreamLabel> labels,
                                        const std::string& subject) {
  const store::SelectionFilter filter(selection);
  filter.require_matches(labels, subject);
  return filter.idle_excludes(labels);
}

/// A stretch of the work's progress.
std::function<void(double)> share_of(const ExportOptions& options, double from, double share) {
  if (!options.progress) return {};
  return [&options, from, share](double done) { options.progress(from + done * share); };
}

/// `notices` come first.
ExportReport publish(store::AtomicOutput& draft, const fs::path& output, std::vector<std::string> notices,
                     ExportReport report) {
  append(notices, std::move(report.notices));
  if (const auto shortfall = input::describe_shortfall(input::RecordingInput(draft.path()).ledger())) {
    notices.push_back(fmt::format("{} {}; its ledger says so", os::printable(output.native()), *shortfall));
  }
  if (output.extension() == ".db3") {
    notices.push_back(fmt::format("{} is a recording, which ROS 2 cannot read; for that, use `reel convert` and .mcap",
                                  os::printable(output.native())));
  }
  report.notices = std::move(notices);
  report.bytes = draft.publish();
  return report;
}

}  // namespace

ExportReport cut(const fs::path& input, const fs::path& output, const ExportOptions& options) {
  require_recording_name(output);
  store::AtomicOutput draft(output, {&input, 1}, options.force);
  const auto source = input::open(input, {options.types, options.stop});
  exports::require_unstopped(options, output);
  std::vector<store::StreamLabel> labels = source->labels();
  std::vector<std::string> notices = check_patterns(options.select, labels, source->name_with_damage());
  const bool copies = is_recording(*source);
  const store::SelectionFilter filter(options.select);
  std::erase_if(labels, [&](const store::StreamLabel& label) { return !filter.takes(label); });
  append(notices, exports::idle_settings(options, copies ? exports::Work::copy : exports::Work::import, labels));
  ExportOptions step = options;
  if (options.repose) step.progress = share_of(options, 0, 0.4);
  ExportReport report = copies ? Splicer({&input, 1}, {&source, 1}, draft, step).run(output)
                               : exports::import_log(*source, draft.path(), step, exports::IfEmpty::fail);
  exports::require_unstopped(options, output);
  if (options.repose) {
    step.progress = share_of(options, 0.4, 0.6);
    append(report.notices, exports::repose(draft, *source, step));
    // It has also read what lies outside the window, and damage there may have cost it transforms.
    for (std::string& notice : source->notices()) {
      if (std::ranges::count(report.notices, notice) == 0) report.notices.push_back(std::move(notice));
    }
    report.input_damaged = source->is_damaged();
  }
  return publish(draft, output, std::move(notices), std::move(report));
}

ExportReport merge(const std::vector<fs::path>& inputs, const fs::path& output, const ExportOptions& options) {
  if (inputs.empty()) throw Error(Errc::invalid_argument, "there is nothing to merge; name the recordings");
  exports::require_no_window(options, "a merge");
  require_recording_name(output);
  store::AtomicOutput draft(output, inputs, options.force);
  std::vector<std::unique_ptr<input::Input>> sources;
  std::vector<store::StreamLabel> labels;
  for (const fs::path& path : inputs) {
    std::ranges::copy(sources.emplace_back(input::open(path, {options.types, options.stop}))->labels(),
                      std::back_inserter(labels));
  }
  exports::require_unstopped(options, output);
  std::vector<std::string> notices = check_patterns(
      options.select, labels, inputs.size() == 1 ? sources.front()->name_with_damage() : "the whole of the inputs");
  append(notices, exports::idle_settings(options, exports::Work::merge));

  // Each bag gets its poses from its own tf, in a recording beside the output that is never published.
  std::list<store::AtomicOutput> imports;
  std::vector<fs::path> recordings = inputs;
  ExportOptions step{.select = options.select, .types = options.types, .stop = options.stop};
  const double share = 0.5 / static_cast<double>(inputs.size());
  double done = 0;
  bool damaged = false;
  std::uint64_t left_out = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_recording(*sources[i])) continue;
    const fs::path name = fmt::format("{}.{}", draft.path().native(), i);
    recordings[i] = imports.emplace_back(name, std::span<const fs::path>(), true).path();
    step.progress = share_of(options, std::exchange(done, done + share), share);
    const ExportReport imported = exports::import_log(*sources[i], recordings[i], step, exports::IfEmpty::write);
    exports::require_unstopped(options, output);
    for (const std::string& notice : imported.notices) {
      const std::string subject = sources[i]->name();
      notices.push_back(notice.find(subject) == std::string::npos ? fmt::format("{}: {}", subject, notice) : notice);
    }
    damaged = damaged || imported.input_damaged;
    left_out += imported.left_out;
  }
  step.progress = share_of(options, done, 1 - done);
  ExportReport report = Splicer(recordings, sources, draft, step).run(output);
  report.input_damaged = damaged;
  report.left_out = left_out;
  return publish(draft, output, std::move(notices), std::move(report));
}

}  // namespace reel

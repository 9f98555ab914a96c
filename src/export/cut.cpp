// Cutting and merging are one thing: the selected rows of any number of recordings, in one new one.

#include <algorithm>
#include <iterator>
#include <list>
#include <utility>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/export.hpp"
#include "store/edit/ledger_copy.hpp"

namespace reel {
namespace {

namespace fs = std::filesystem;

struct Source {
  Source(const fs::path& path, const store::Assembler& assembler)
      : recording(path), ledger(recording.part_set(), assembler) {}

  /// A repeat keeps the time of its original, but belongs to the start of its recording.
  [[nodiscard]] double time() const { return item->repeat ? std::max(item->time, start_time) : item->time; }

  input::RecordingInput recording;
  store::LedgerCopy ledger;
  std::unique_ptr<input::Reader> reader;
  const store::Item* item = nullptr;
  double start_time = 0;
  std::size_t streams_added = 0;
  double done = 0;
};

class Splicer {
 public:
  Splicer(std::span<const fs::path> paths, const store::AtomicOutput& draft, const ExportOptions& options)
      : options_(options), filter_(options.select), assembler_(draft) {
    std::vector<store::StreamLabel> labels;
    for (const fs::path& path : paths) {
      input::require_recording(path);
      std::ranges::copy(sources_.emplace_back(path, assembler_).recording.labels(), std::back_inserter(labels));
    }
    filter_.require_matches(labels, paths.size() == 1 ? sources_.front().recording.name() : "the whole of the inputs");
    notices_ = filter_.idle_excludes(labels);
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
      assembler_.add(source->recording.part_set(), *source->item, row);
      advance(*source);
    }
    exports::require_unstopped(options_, output);
    const Source& first = sources_.front();
    if (!any) throw first.recording.nothing_selected(options_.select, *first.reader);
    if (damaged > 0) {
      notices_.push_back(fmt::format("{} did not match the checksum, and went in unchanged; `reel verify` says which",
                                     os::format_count(damaged, "row")));
    }
    std::vector<store::LedgerCopy*> ledgers;
    for (Source& source : sources_) ledgers.push_back(&source.ledger);
    store::LedgerCopy::write(ledgers, filter_.has_window());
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
    for (std::string& notice : assembler_.add_streams(source.recording.part_set(), filter_))
      notices_.push_back(std::move(notice));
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

ExportReport splice(std::span<const fs::path> inputs, const fs::path& output, const ExportOptions& options) {
  if (exports::extension_of(output).value_or(exports::Extension::recording) != exports::Extension::recording) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} would be a recording under another format's name; end it in .db, "
                            "or use `reel convert`",
                            os::printable(output.native())));
  }
  store::AtomicOutput draft(output, inputs, options.force);
  ExportReport report = Splicer(inputs, draft, options).run(output);
  if (const auto shortfall = input::describe_shortfall(*input::RecordingInput(draft.path()).ledger())) {
    report.notices.push_back(fmt::format("{} {}; its ledger says so", os::printable(output.native()), *shortfall));
  }
  report.bytes = draft.publish();
  return report;
}

}  // namespace

ExportReport cut(const fs::path& input, const fs::path& output, const ExportOptions& options) {
  return splice({&input, 1}, output, options);
}

ExportReport merge(const std::vector<fs::path>& inputs, const fs::path& output, const ExportOptions& options) {
  if (inputs.empty()) throw Error(Errc::invalid_argument, "there is nothing to merge; name the recordings");
  exports::require_no_window(options, "a merge");
  return splice(inputs, output, options);
}

}  // namespace reel

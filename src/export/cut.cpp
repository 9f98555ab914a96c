// Cutting and merging are one thing: the selected rows of any number of recordings, in one new one.

#include <algorithm>
#include <list>
#include <utility>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "input/context.hpp"
#include "input/playlist.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/export.hpp"
#include "store/edit/ledger_copy.hpp"
#include "store/read/joined_report.hpp"

namespace reel {
namespace {

namespace fs = std::filesystem;

struct Input {
  Input(const fs::path& path, const store::Assembler& assembler) : part_set(path), ledger(part_set, assembler) {}

  /// A repeat keeps the time of its original, but belongs to the start of its recording.
  [[nodiscard]] double time() const { return item->repeat ? std::max(item->time, start_time) : item->time; }

  store::PartSet part_set;
  store::LedgerCopy ledger;
  std::optional<store::Reader> reader;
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
      replay::require_recording(path);
      for (const auto& stream : inputs_.emplace_back(path, assembler_).part_set.streams())
        labels.push_back(stream.label());
    }
    filter_.require_matches(labels, paths.size() == 1 ? inputs_.front().part_set.name() : "the whole of the inputs");
    notices_ = filter_.idle_excludes(labels);
    for (Input& input : inputs_) start(input);
  }

  ExportReport run(const fs::path& output) {
    bool any = false;
    std::uint64_t damaged = 0;
    for (Input* input = earliest(); input != nullptr;
         input = input->item && !input->item->starts_message ? input : earliest()) {
      add_streams(*input);
      any = any || !input->item->repeat;
      input->ledger.note(*input->item);
      const Row row = input->reader->load();
      damaged += row.damaged ? 1 : 0;
      assembler_.add(input->part_set, *input->item, row);
      advance(*input);
    }
    replay::require_unstopped(options_, output);
    const Input& first = inputs_.front();
    if (!any) throw replay::nothing_selected(first.part_set.path(), options_.select, first.reader->extent().reached);
    if (damaged > 0) {
      notices_.push_back(fmt::format("{} did not match the checksum, and went in unchanged; `reel verify` says which",
                                     os::format_count(damaged, "row")));
    }
    std::vector<store::LedgerCopy*> ledgers;
    for (Input& input : inputs_) ledgers.push_back(&input.ledger);
    store::LedgerCopy::write(ledgers, filter_.has_window());
    assembler_.finish();
    return {.messages = assembler_.messages(), .notices = std::move(notices_)};
  }

 private:
  void start(Input& input) {
    add_streams(input);
    if (inputs_.size() > 1) input.start_time = replay::find_start(input.part_set, {}, options_.stop).value_or(0);
    const auto progress = [this, &input](double done) {
      input.done = done;
      double sum = 0;
      for (const Input& one : inputs_) sum += one.done;
      if (options_.progress) options_.progress(sum / static_cast<double>(inputs_.size()));
    };
    input.reader.emplace(
        input.part_set, options_.select,
        store::ReaderOptions{.set_aside = true,
                             .all_must_match = false,
                             .only_copies = true,
                             .context = replay::find_context(input.part_set, options_.select, options_.stop),
                             .stop = options_.stop,
                             .progress = progress});
    advance(input);
  }

  void add_streams(Input& input) {
    if (std::exchange(input.streams_added, input.part_set.streams().size()) == input.part_set.streams().size()) return;
    for (std::string& notice : assembler_.add_streams(input.part_set, filter_)) notices_.push_back(std::move(notice));
  }

  static void advance(Input& input) {
    input.item = input.reader->next();
    if (input.item != nullptr) return;
    input.ledger.note_end(input.reader->extent());
    input.done = 1;
  }

  Input* earliest() {
    Input* found = nullptr;
    const auto order = [](const Input& input) { return std::pair(input.time(), input.item->repeat); };
    for (Input& input : inputs_) {
      if (input.item != nullptr && (found == nullptr || order(input) < order(*found))) found = &input;
    }
    return found;
  }

  const ExportOptions& options_;
  store::SelectionFilter filter_;
  store::Assembler assembler_;
  std::list<Input> inputs_;
  std::vector<std::string> notices_;
};

ExportReport splice(std::span<const fs::path> inputs, const fs::path& output, const ExportOptions& options) {
  if (replay::extension_of(output).value_or(replay::Extension::recording) != replay::Extension::recording) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} would be a recording under another format's name; end it in .db, "
                            "or use `reel convert`",
                            os::printable(output.native())));
  }
  store::AtomicOutput draft(output, inputs, options.force);
  ExportReport report = Splicer(inputs, draft, options).run(output);
  if (const auto shortfall = replay::describe_shortfall(store::ledger_of(draft.path()))) {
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
  replay::require_no_window(options, "a merge");
  return splice(inputs, output, options);
}

}  // namespace reel

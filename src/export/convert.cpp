#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "export/message_writer.hpp"
#include "formats/lcm_log/lcm_log.hpp"
#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "os/file/output_file.hpp"
#include "record/write/importer.hpp"
#include "transport/sink.hpp"

namespace reel {
namespace {

namespace fs = std::filesystem;
using exports::Extension;
using input::Cue;
using input::Track;

class LcmLogWriter final : public exports::MessageWriter {
 public:
  explicit LcmLogWriter(const store::AtomicOutput& draft) : file_(draft.path(), draft.output()) {}

  void add(const Track& track, const Cue& cue, ByteView message, ExportReport& report) override {
    if (!track.unknown_codec.empty()) {
      ++report.left_out;
      if (!told_.insert(cue.track).second) return;
      return report.notices.push_back(fmt::format("{} is left out, because reel lacks its codec, {}",
                                                  os::printable(track.name), os::printable(track.unknown_codec)));
    }
    const std::string channel = transport::channel_of({track.topic, track.type.name()});
    file_.write(formats::lcm_event_head(report.messages++, cue.time.count(), channel, message.size()));
    file_.write(message);
  }

  void finish(const std::optional<Report>& /*source*/, ExportReport& /*report*/) override { file_.flush(); }

 private:
  os::OutputFile file_;
  std::set<std::size_t> told_;
};

class RecordingWriter final : public exports::MessageWriter {
 public:
  RecordingWriter(const store::AtomicOutput& draft, const ExportOptions& options)
      : importer_(
            {.output = draft.path(), .types = options.types, .on_log = [this](LogLevel level, std::string_view text) {
               if (level != LogLevel::info) warnings_.emplace_back(text);
             }}) {}

  void add(const Track& track, const Cue& cue, ByteView message, ExportReport& report) override {
    if (!start_) start_ = cue.elapsed;
    const double reception_ts = std::chrono::duration<double>(cue.time).count();
    importer_.add({track.topic, track.type.name()}, message, reception_ts, cue.elapsed - *start_);
    ++report.messages;
  }

  void finish(const std::optional<Report>& /*source*/, ExportReport& report) override {
    const Report made = importer_.close();
    report.notices = std::move(warnings_);
    if (made.set_aside == 0) return;
    report.notices.push_back(
        fmt::format("{} messages are set aside, because their stream's codec rejects them; "
                    "`reel info` says which",
                    made.set_aside));
  }

 private:
  std::vector<std::string> warnings_;
  record::Importer importer_;
  std::optional<os::Duration> start_;
};

std::unique_ptr<exports::MessageWriter> make_writer(Extension extension, const store::AtomicOutput& draft,
                                                    const ExportOptions& options) {
  if (extension == Extension::mcap) return exports::make_mcap_writer(draft, options);
  if (extension == Extension::lcm) return std::make_unique<LcmLogWriter>(draft);
  return std::make_unique<RecordingWriter>(draft, options);
}

}  // namespace

ExportReport convert(const fs::path& input, const fs::path& output, const ExportOptions& options) {
  const std::optional<Extension> extension = exports::extension_of(output);
  if (!extension) {
    throw Error(Errc::invalid_argument,
                fmt::format("the name {} does not say which format to write; end it in .db, .lcm "
                            "or .mcap",
                            os::printable(output.native())));
  }
  if (extension == Extension::recording && input::is_recording(input)) return cut(input, output, options);

  store::AtomicOutput draft(output, {&input, 1}, options.force);
  const auto source = input::open(input, {options.types, options.stop});
  // Before the rows, since a run that closes meanwhile has more of them than the output.
  const std::optional<Report> ledger = source->report();
  input::Playlist playlist(
      *source,
      {.select = options.select, .codecs = options.codecs, .stop = options.stop, .progress = options.progress});
  ExportReport report;
  {
    const auto writer = make_writer(*extension, draft, options);
    bool any = false;
    for (; const std::optional<Cue> cue = playlist.next(); any = true) {
      writer->add(playlist.tracks()[cue->track], *cue, playlist.read(), report);
    }
    exports::require_unstopped(options, output);
    if (!any) throw playlist.nothing_selected();
    writer->finish(ledger, report);
  }
  std::ranges::move(store::SelectionFilter(options.select).idle_excludes(source->labels()),
                    std::back_inserter(report.notices));
  if (const auto notice = source->shortfall_notice(ledger)) {
    report.notices.push_back(fmt::format("{}, which {} does not show", *notice, os::printable(output.native())));
  }
  report.bytes = draft.publish();
  return report;
}

}  // namespace reel

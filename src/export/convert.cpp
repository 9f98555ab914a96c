#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "export/message_writer.hpp"
#include "export/settings.hpp"
#include "formats/lcm_log/lcm_log.hpp"
#include "os/error.hpp"
#include "os/file/output_file.hpp"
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
    const std::string channel = transport::channel_of(track.channel());
    if (track.type.is_foreign() && told_.insert(cue.track).second) {
      report.notices.push_back(fmt::format(
          "{}: an LCM log does not say that its messages are {}, nor keep their schema; an .mcap or .db file does",
          os::printable(track.name), os::printable(track.type.encoding())));
    }
    file_.write(formats::lcm_event_head(report.messages++, cue.time.count(), channel, message.size()));
    file_.write(message);
  }

  void finish(ExportReport& /*report*/) override { file_.flush(); }

 private:
  os::OutputFile file_;
  std::set<std::size_t> told_;
};

}  // namespace

ExportReport convert(const fs::path& input, const fs::path& output, const ExportOptions& options) {
  const std::optional<Extension> extension = exports::extension_of(output);
  if (output.extension() == ".db3") {
    throw Error(Errc::invalid_argument, "reel writes no .db3 file; end the output's name in .mcap, which ROS 2 reads");
  }
  if (!extension) {
    throw Error(Errc::invalid_argument,
                fmt::format("the name {} does not say which format to write; end it in .db, .lcm "
                            "or .mcap",
                            os::printable(output.native())));
  }
  if (extension == Extension::recording) return cut(input, output, options);

  store::AtomicOutput draft(output, {&input, 1}, options.force);
  const auto source = input::open(input, {options.types, options.stop});
  // Before the rows, since a run that closes meanwhile has more of them than the output.
  const Report ledger = source->report();
  input::Playlist playlist(
      *source,
      {.select = options.select, .codecs = options.codecs, .stop = options.stop, .progress = options.progress});
  ExportReport report;
  {
    const auto writer = extension == Extension::mcap
                            ? exports::make_mcap_writer(draft, *source, playlist, ledger, options)
                            : std::make_unique<LcmLogWriter>(draft);
    bool any = false;
    for (; const std::optional<Cue> cue = playlist.next(); any = true) {
      writer->add(playlist.tracks()[cue->track], *cue, playlist.read(), report);
    }
    exports::require_unstopped(options, output);
    if (!any) throw playlist.nothing_selected();
    writer->finish(report);
    exports::require_unstopped(options, output);
  }
  std::ranges::move(store::SelectionFilter(options.select).idle_excludes(source->labels()),
                    std::back_inserter(report.notices));
  std::ranges::move(exports::idle_settings(options, exports::Work::translation), std::back_inserter(report.notices));
  std::ranges::move(source->notices(), std::back_inserter(report.notices));
  report.input_damaged = source->is_damaged();
  if (const auto notice = source->shortfall_notice(ledger)) {
    report.notices.push_back(extension == Extension::mcap
                                 ? *notice
                                 : fmt::format("{}, which {} does not show", *notice, os::printable(output.native())));
  }
  report.bytes = draft.publish();
  return report;
}

}  // namespace reel

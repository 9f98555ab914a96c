#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "export/message_writer.hpp"
#include "formats/lcm_log/lcm_log.hpp"
#include "os/error.hpp"
#include "os/file/output_file.hpp"
#include "record/write/importer.hpp"
#include "store/read/joined_report.hpp"
#include "transport/sink.hpp"

namespace reel {
namespace {

namespace fs = std::filesystem;
using replay::Cue;
using replay::Extension;
using replay::Track;

class LcmFormat final : public replay::Format {
 public:
  explicit LcmFormat(const store::AtomicOutput& draft) : file_(draft.path(), draft.output()) {}

  void add(const Track& track, const Cue& cue, ByteView message, ExportReport& report) override {
    if (!track.unknown_codec.empty()) {
      ++report.left_out;
      if (!told_.insert(cue.track).second) return;
      return report.notices.push_back(fmt::format("{} is left out, because reel lacks its codec, {}",
                                                  os::printable(track.name), os::printable(track.unknown_codec)));
    }
    const std::string channel = transport::channel_of({track.topic, track.type});
    file_.write(formats::lcm_event_head(report.messages++, cue.time.count(), channel, message.size()));
    file_.write(message);
  }

  void finish(const std::optional<Report>& /*source*/, ExportReport& /*report*/) override { file_.flush(); }

 private:
  os::OutputFile file_;
  std::set<std::size_t> told_;
};

class RecordingFormat final : public replay::Format {
 public:
  RecordingFormat(const store::AtomicOutput& draft, const ExportOptions& options)
      : importer_(
            {.output = draft.path(), .types = options.types, .on_log = [this](LogLevel level, std::string_view text) {
               if (level != LogLevel::info) warnings_.emplace_back(text);
             }}) {}

  void add(const Track& track, const Cue& cue, ByteView message, ExportReport& report) override {
    if (!start_) start_ = cue.elapsed;
    const double reception_ts = std::chrono::duration<double>(cue.time).count();
    importer_.add({track.topic, track.type}, message, reception_ts, cue.elapsed - *start_);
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

Extension format_of(const fs::path& output) {
  if (const std::optional<Extension> extension = replay::extension_of(output)) return *extension;
  throw Error(Errc::invalid_argument, fmt::format("the name {} does not say which format to write; end it in .db, .lcm "
                                                  "or .mcap",
                                                  os::printable(output.native())));
}

std::unique_ptr<replay::Format> make_format(Extension extension, const store::AtomicOutput& draft,
                                            const ExportOptions& options) {
  if (extension == Extension::mcap) return replay::make_mcap_format(draft, options);
  if (extension == Extension::lcm) return std::make_unique<LcmFormat>(draft);
  return std::make_unique<RecordingFormat>(draft, options);
}

}  // namespace

ExportReport convert(const fs::path& input, const fs::path& output, const ExportOptions& options) {
  const Extension extension = format_of(output);
  const bool from_log = replay::is_lcm_log(input);
  if (!from_log && extension == Extension::recording) return cut(input, output, options);

  store::AtomicOutput draft(output, {&input, 1}, options.force);
  // Before the rows, since a run that closes meanwhile has more of them than the output.
  const std::optional<Report> source = from_log ? std::nullopt : std::optional(store::report_of(input));
  const auto playlist = replay::open_playlist(
      input, {.select = options.select, .codecs = options.codecs, .stop = options.stop, .progress = options.progress});
  ExportReport report;
  {
    const std::unique_ptr<replay::Format> format = make_format(extension, draft, options);
    bool any = false;
    for (; const std::optional<Cue> cue = playlist->next(); any = true) {
      format->add(playlist->tracks()[cue->track], *cue, playlist->read(), report);
    }
    replay::require_unstopped(options, output);
    if (!any) throw replay::nothing_selected(input, options.select, playlist->reached());
    format->finish(source, report);
    std::ranges::move(store::SelectionFilter(options.select).idle_excludes(playlist->labels()),
                      std::back_inserter(report.notices));
    if (const auto notice = source ? replay::shortfall_notice(input, *source) : std::nullopt) {
      report.notices.push_back(fmt::format("{}, which {} does not show", *notice, os::printable(output.native())));
    }
  }
  report.bytes = draft.publish();
  return report;
}

}  // namespace reel

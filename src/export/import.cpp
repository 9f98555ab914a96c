#include "export/import.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "export/poses/world_frame.hpp"
#include "export/settings.hpp"
#include "export/window_ledger.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "record/write/importer.hpp"
#include "store/format/notes.hpp"
#include "store/format/world_frame.hpp"

namespace reel::exports {
namespace {

class Import {
 public:
  Import(input::Input& input, const std::filesystem::path& file, const ExportOptions& options)
      : input_(input), options_(options), filter_(options.select), settings_(recorder_options(options, input, file)) {
    settings_.on_log = [this](LogLevel level, std::string_view text) {
      if (level != LogLevel::info) report_.notices.emplace_back(text);
    };
    follows_any_ = std::ranges::any_of(
        options.streams, [](const auto& entry) { return std::holds_alternative<pose::Latest>(entry.second.pose); });
  }

  ExportReport run(IfEmpty if_empty) {
    const Report ledger = input_.ledger();
    settings_.meta = ledger.meta;
    settings_.meta.erase(store::recording_note);  // The import is no part of that recording.
    settings_.meta.erase(store::part_note);
    EventPlacer events(ledger.events);
    plan_poses();

    const Selection wanted = with_pose_sources();
    const auto reader =
        input_.read(wanted, input_.with_context(wanted, {.stop = options_.stop, .progress = options_.progress}));
    bool any = false;
    while (const store::Item* item = reader->next()) {
      if (!importer_) start(*item, wanted);
      if (!item->repeat) events.pass(item->time, importer_->arrivals());
      any = (add(*item, *reader) && !item->repeat) || any;
    }
    if (options_.stop.stop_requested()) return {};
    if (!any && if_empty == IfEmpty::fail) throw input_.nothing_selected(options_.select, *reader);
    if (!importer_) importer_.emplace(settings_, 0, posing_);
    for (std::size_t place = 0; place < input_.streams().size(); ++place) {
      if (is_selected(place)) std::ignore = stream_at(place, std::nullopt);
    }
    const std::vector<KeptLoss> losses = losses_within(input_, filter_, reader->extent(), options_.stop);
    report_.messages = importer_->arrivals();
    tell(importer_->close(as_entries(losses), events.take(reader->extent(), filter_.has_window(), report_.messages)));
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_selected(std::size_t place) { return filter_.takes(input_.streams()[place].label()); }
  [[nodiscard]] bool is_needed(std::size_t place) {
    return is_selected(place) || follows_any_ || input_.type_of(place).is_tf();
  }

  void plan_poses() {
    posing_ = {choose_world_frame(input_, settings_.tf, options_), !options_.repose};
    if (posing_.is_final && posing_.world_frame) {
      report_.notices.push_back(os::printable(store::world_frame_event(*posing_.world_frame, 0).text));
    }
    if (posing_.is_final) return;
    // A function is called once for each message, which is when the poses are made anew.
    for (auto& [key, stream] : settings_.streams) {
      if (std::holds_alternative<pose::Function>(stream.pose)) stream.pose = pose::None{};
    }
  }

  /// Poses come from tf also where that is not selected, as they do in a cut of a recording.
  [[nodiscard]] Selection with_pose_sources() {
    const Selection all{.start = options_.select.start, .duration = options_.select.duration};
    Selection wanted = all;
    std::vector<store::StreamLabel> needed;
    for (std::size_t place = 0; place < input_.streams().size(); ++place) {
      const input::Stream& stream = input_.streams()[place];
      is_needed(place) ? needed.push_back(stream.label()) : wanted.exclude.push_back(stream.about.name);
    }
    // The name of one stream may be the topic of another.
    const store::SelectionFilter filter(wanted);
    return std::ranges::all_of(needed, [&](const auto& label) { return filter.takes(label); }) ? wanted : all;
  }

  void start(const store::Item& first, const Selection& wanted) {
    const double start_ts = first.repeat ? input_.start_time(wanted, options_.stop).value_or(first.time) : first.time;
    importer_.emplace(settings_, start_ts, posing_);
    // Two bags number their writers alike, and a merge has to keep them apart.
    writer_base_ = std::bit_cast<std::uint64_t>(start_ts) << 16U;
  }

  /// Whether the message is stored.
  bool add(const store::Item& item, input::Reader& reader) {
    const std::size_t place = item.key.stream;
    const auto known = streams_.find(place);
    if (known != streams_.end() ? known->second == nullptr : !is_needed(place)) return false;
    const Row row = reader.load();
    const record::Stream* stream = known != streams_.end() ? known->second : stream_at(place, row.payload);
    if (stream == nullptr) return false;
    if (!item.repeat && !start_) start_ = item.elapsed;
    importer_->add(*stream, {.payload = row.payload,
                             .reception_ts = item.time,
                             .elapsed = start_ ? item.elapsed - *start_ : os::Duration(0),
                             .envelope = row.envelope,
                             .latched = input_.is_latched(place),
                             .writer = item.writer != 0 ? writer_base_ + item.writer : 0,
                             .repeat = item.repeat});
    return stream->store;
  }

  /// Null for one that is neither stored nor gives poses.
  const record::Stream* stream_at(std::size_t place, std::optional<ByteView> first) {
    const auto [entry, is_new] = streams_.try_emplace(place);
    if (!is_new) return entry->second;
    const input::Stream& source = input_.streams()[place];
    const msg::MessageType& type = input_.type_of(place);
    record::Catalog::Given given{source.about.name, source.description, is_selected(place)};
    if (type.name() != source.about.type) given.description.bare_channel = true;
    const record::Stream& stream = importer_->add_stream({source.about.topic, type.name()}, first, given);
    const bool is_used = stream.store || stream.type.is_tf() || !stream.followed_as.empty();
    return entry->second = is_used ? &stream : nullptr;
  }

  /// They borrow from `kept`.
  std::vector<store::NewLoss> as_entries(const std::vector<KeptLoss>& kept) {
    std::vector<store::NewLoss> losses;
    for (const KeptLoss& loss : kept) {
      const record::Stream* stream = loss.stream ? streams_.at(*loss.stream) : nullptr;
      if (loss.stream && (stream == nullptr || !stream->store)) continue;
      losses.push_back({.stream = stream != nullptr ? &stream->stored : nullptr,
                        .cause = loss.cause,
                        .count = loss.count.value_or(0),
                        .ts = loss.first_ts,
                        .last_ts = loss.last_ts});
    }
    return losses;
  }

  void tell(const Report& made) {
    report_.left_out = made.set_aside;
    for (record::Unmet& unmet : importer_->unmet()) {
      const bool is_logged = std::ranges::count(report_.notices, unmet.text) > 0;
      if (!is_logged && (unmet.key != record::tf_settings_key || has_tf_settings(options_)))
        report_.notices.push_back(std::move(unmet.text));
    }
    for (const StreamReport& stream : made.streams) {
      if (stream.set_aside == 0) continue;
      report_.notices.push_back(
          fmt::format("{}: the codec {} rejects {}, now set aside unencoded; choose another with --codec", stream.name,
                      os::printable(stream.codec), os::format_count(stream.set_aside, "message")));
    }
    for (std::string& notice : input_.notices()) report_.notices.push_back(std::move(notice));
    report_.input_damaged = input_.is_damaged();
  }

  input::Input& input_;
  const ExportOptions& options_;
  store::SelectionFilter filter_;
  RecorderOptions settings_;
  record::Importer::Posing posing_;
  bool follows_any_ = false;
  ExportReport report_;
  std::optional<record::Importer> importer_;              ///< From the first message on, which says when the run began.
  std::map<std::size_t, const record::Stream*> streams_;  ///< By their places in the input.
  std::optional<os::Duration> start_;
  std::uint64_t writer_base_ = 0;
};

}  // namespace

ExportReport import_log(input::Input& input, const std::filesystem::path& file, const ExportOptions& options,
                        IfEmpty if_empty) {
  return Import(input, file, options).run(if_empty);
}

}  // namespace reel::exports

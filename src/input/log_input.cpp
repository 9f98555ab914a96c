// The streams and the ledger of a bag or a log. Its rows are in log_reader.cpp.

#include "input/log_input.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "input/reorder.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/format/provenance/descriptions.hpp"
#include "store/format/totals.hpp"
#include "store/read/verify.hpp"

namespace reel::input {
namespace {

/// How far a first message is sought where reel can do without it.
constexpr std::uint64_t search_bytes_max = 256 * os::mib;
/// Passing a message takes about as long as so many bytes of payload.
constexpr std::uint64_t message_weight = 256;
constexpr std::size_t damage_notices_max = 10;

bool has_same_definition(const msg::Description& first, const msg::Description& second) {
  return std::tie(first.encoding, first.schema, first.schema_language, first.type_hash) ==
         std::tie(second.encoding, second.schema, second.schema_language, second.type_hash);
}

}  // namespace

LogInput::LogInput(std::filesystem::path path, const OpenOptions& options, std::unique_ptr<formats::Log> log,
                   bool is_ros)
    : Input(std::move(path), options),
      log_(std::move(log)),
      is_ros_(is_ros),
      stop_(options.stop),
      carried_(CarriedLedger::read(log_->contents().metadata, seconds_of(log_->contents().first_ns),
                                   seconds_of(log_->contents().last_ns))) {}

const std::deque<Stream>& LogInput::streams() {
  const std::deque<formats::Channel>& channels = log_->contents().channels;
  while (places_.size() < channels.size()) add_channel(channels[places_.size()]);
  return streams_;
}

void LogInput::add_channel(const formats::Channel& channel) {
  std::vector<std::size_t>& alike = by_topic_and_type_[{channel.topic, channel.type}];
  const auto same = std::ranges::find_if(
      alike, [&](std::size_t place) { return has_same_definition(streams_[place].description, channel.description); });
  const std::size_t place = same != alike.end() ? *same : streams_.size();
  if (place == streams_.size()) {
    const std::string identity = alike.empty() ? channel.type : fmt::format("{}#{}", channel.type, alike.size());
    const StreamReport about{
        .name = names_.assign(channel.topic, identity), .topic = channel.topic, .type = channel.type, .codec = "raw"};
    streams_.push_back({.about = about, .description = channel.description});
    store::identify(streams_.back().about, channel.description);
    groups_.emplace_back();
    alike.push_back(place);
  } else {
    store::add_description(streams_[place].description, channel.description);
  }
  streams_[place].rows += channel.messages;
  groups_[place].channels.push_back(places_.size());
  places_.push_back(place);
}

std::size_t LogInput::place_of(std::size_t channel) {
  if (channel >= places_.size()) std::ignore = streams();
  return places_[channel];
}

bool LogInput::is_latched(std::size_t place) {
  return std::ranges::any_of(groups_[place].channels,
                             [&](std::size_t channel) { return log_->contents().channels[channel].latched; });
}

const LogInput::Sample* LogInput::sample_of(std::size_t place, std::uint64_t bytes_max) {
  const std::optional<Sample>& wanted = groups_[place].sample;
  while (!wanted && streams_[place].rows > 0 && !is_searched_ && searched_bytes_ < bytes_max) {
    if (!search_) search_ = log_->walk(stop_);
    const formats::LogMessage* message = search_->next();
    if (message == nullptr) {
      is_searched_ = true;
      search_.reset();
      break;
    }
    searched_bytes_ += message->size + message_weight;
    std::optional<Sample>& sample = groups_[place_of(message->channel)].sample;
    if (sample) continue;
    const ByteView loaded = search_->load(sample_bytes_max);
    const ByteView start = loaded.first(std::min(loaded.size(), sample_bytes_max));
    sample = {message->size, Bytes(start.begin(), start.end())};
  }
  return wanted ? &*wanted : nullptr;
}

Bytes LogInput::first_message(std::size_t place) {
  const Sample* sample = sample_of(place, streams_[place].about.type.empty() ? UINT64_MAX : search_bytes_max);
  return sample != nullptr ? sample->start : Bytes();
}

std::vector<std::size_t> LogInput::message_sizes(const store::SelectionFilter& filter, codec::Decoder& /*decoder*/,
                                                 const std::stop_token& /*stop*/) {
  std::vector<std::size_t> sizes(streams().size());
  for (std::size_t place = 0; place < sizes.size(); ++place) {
    if (!filter.takes(streams_[place].label())) continue;
    for (const std::size_t channel : groups_[place].channels) {
      sizes[place] = std::max(sizes[place], log_->contents().channels[channel].largest_bytes);
    }
    if (sizes[place] > 0) continue;
    if (const Sample* sample = sample_of(place, search_bytes_max)) sizes[place] = with_headroom(sample->size);
  }
  return sizes;
}

void LogInput::read_by_time(const ReadOptions& options, const store::RowVisitor& visit) {
  read_reordered(*this, options, visit);
}

Verification LogInput::verify(const std::function<void(double)>& progress) {
  const auto reader = read({}, {.progress = progress});
  while (reader->next() != nullptr) std::ignore = reader->load();
  return {.report = report(), .problems = damage_texts(store::problems_max)};
}

Report LogInput::report() {
  const formats::Log::Contents& contents = log_->contents();
  // Whoever wrote it has not counted what never reached it.
  Report report{.state = State::closed,
                .loss_exact = false,
                .duration_s = tally_ ? tally_->duration_s
                                     : std::max(seconds_of(contents.last_ns) - seconds_of(contents.first_ns), 0.0),
                .meta = contents.notes,
                .parts = std::max<std::size_t>(contents.members.size(), 1)};
  for (std::size_t place = 0; place < streams().size(); ++place) {
    StreamReport& stream = report.streams.emplace_back(streams_[place].about);
    if (tally_ && place < tally_->streams.size()) store::add_rows(stream, tally_->streams[place]);
    for (std::size_t i = 0; !tally_ && i < groups_[place].channels.size(); ++i) {
      const formats::Channel& channel = contents.channels[groups_[place].channels[i]];
      store::add_rows(stream, {.count = channel.messages,
                               .messages = channel.messages,
                               .bytes = channel.bytes,
                               .first_ts = seconds_of(channel.first_ns),
                               .last_ts = seconds_of(channel.last_ns)});
    }
    stream.message_bytes = stream.bytes;
    // A reader's duration leaves out the steps of the clock.
    const double span_s = std::min(stream.last_ts - stream.first_ts, report.duration_s);
    stream.rate_hz = store::ArrivalSpan{.messages = stream.messages}.rate_over(span_s);
  }
  report.events = carried_.events;
  report.meta.insert(carried_.notes.begin(), carried_.notes.end());
  each_loss([&](const Loss& loss) {
    store::add_cause(report, loss.stream ? &report.streams[*loss.stream] : nullptr, std::string(loss.cause),
                     {.lost = loss.count.value_or(0), .uncounted = loss.count ? 0U : 1U});
  });
  return report;
}

void LogInput::each_loss(const std::function<void(const Loss&)>& visit) {
  std::ignore = streams();
  for (const CarriedLoss& loss : carried_.losses) {
    // The schema of an export's untyped channel has a name, which is no type.
    auto alike = by_topic_and_type_.find({loss.topic, loss.type});
    if (alike == by_topic_and_type_.end()) alike = by_topic_and_type_.find({loss.topic, ""});
    const bool is_known = !loss.topic.empty() && alike != by_topic_and_type_.end();
    visit({is_known ? std::optional(alike->second.front()) : std::nullopt, loss.cause, loss.count, loss.first_ts,
           loss.last_ts});
  }
  for (const formats::Damage& damage : log_->contents().damage) {
    visit({.cause = cause::input_damaged, .first_ts = damage.first_ts, .last_ts = damage.last_ts});
  }
}

std::vector<std::string> LogInput::damage_texts(std::size_t count_max) const {
  const std::vector<formats::Damage>& damage = log_->contents().damage;
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(damage.size(), count_max); ++i) texts.push_back(os::printable(damage[i].text));
  if (damage.size() > count_max) {
    texts.push_back(
        fmt::format("{} is damaged in {}", name(), os::format_count(damage.size() - count_max, "more place")));
  }
  return texts;
}

std::vector<std::string> LogInput::notices() {
  std::vector<std::string> notices = damage_texts(damage_notices_max);
  if (!notices.empty()) notices.back() += "; only whole messages are read, so use another copy if there is one";
  for (const std::string& notice : log_->contents().notices) notices.push_back(os::printable(notice));
  return notices;
}

}  // namespace reel::input

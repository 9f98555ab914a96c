#include "record/write/importer.hpp"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "async/submit.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "record/admit/schema_check.hpp"

namespace reel::record {
namespace {

/// Each commit waits for the device. Two batches are in memory.
constexpr std::size_t batch_bytes = 32 * os::mib;

// A log does not say what its logger missed. An exclusive file is never locked out.
std::unique_ptr<store::Writer> create(const RecorderOptions& options, double start_ts) {
  return std::make_unique<store::Writer>(options.output, store::WriterOptions{.on_existing = OnExisting::error,
                                                                              .loss_exact = false,
                                                                              .storage = Storage::exclusive,
                                                                              .notes = options.meta,
                                                                              .start_ts = start_ts});
}

}  // namespace

Importer::Importer(RecorderOptions options, double start_ts, const Posing& posing)
    : options_(std::move(options)),
      log_(options_.on_log),
      catalog_(options_, msg::TypeBook(options_.types), {}, log_),
      pose_resolver_(options_.tf, posing.is_final ? log_ : silence_),
      arena_(2 * batch_bytes),
      part_(create(options_, start_ts), 0, {}) {
  if (posing.world_frame) pose_resolver_.take_up_world_frame(*posing.world_frame);
}

const Stream& Importer::add_stream(shm::TopicName name, std::optional<ByteView> first, const Catalog::Given& given) {
  const Stream* stream = catalog_.add(name, first, given);
  if (stream == nullptr) {
    throw Error(
        Errc::limit_exceeded,
        fmt::format("a recording holds at most {} streams; choose fewer with --stream or --exclude", streams_max));
  }
  if (stream->store) filling_.streams.push_back(&stream->stored);
  return *stream;
}

void Importer::add(const Stream& stream, const Message& message) {
  if (message.payload.size() > store::payload_bytes_max) {
    throw Error(
        Errc::limit_exceeded,
        fmt::format("a message of {} has {}, and a row holds at most {}; leave that stream out", stream.stored.name,
                    os::format_size(message.payload.size()), os::format_size(store::payload_bytes_max)));
  }
  check_against_schema(stream, message.payload, log_);
  // A repeat is one row.
  const std::vector<Bytes> transforms = message.repeat ? stream.type.split_tf(message.payload) : std::vector<Bytes>();
  for (const Bytes& transform : transforms) {
    Message part = message;
    part.payload = transform;
    add_entry(stream, part);
  }
  if (transforms.empty()) add_entry(stream, message);
  if (filling_.bytes >= batch_bytes) hand_over();
}

void Importer::add_entry(const Stream& stream, const Message& message) {
  Entry& entry = filling_.entries.emplace_back(Entry{.stream = &stream,
                                                     .reception_ts = message.reception_ts,
                                                     .envelope = message.envelope,
                                                     .arrival = arrivals_,
                                                     .published = os::Time(message.elapsed),
                                                     .latched = message.latched,
                                                     .repeat = message.repeat});
  if (message.latched && message.writer != 0) entry.origin = store::Origin{.publisher = message.writer};
  if (entry.is_numbered()) ++arrivals_;
  stream.pulse->beat(entry.published, entry.latched);
  inspect(entry, message.payload, arena_);
  take_in(entry, message.payload, arena_);
  // By the message, however small its encoding, so that the two threads take turns often.
  filling_.bytes += std::max(footprint(entry), entry.is_clue() ? 0 : message.payload.size());
  duration_s_ = std::max(duration_s_, os::to_seconds(message.elapsed));
  if (entry.ready()) return;
  const auto* function = std::get_if<pose::Function>(stream.pose);
  const auto finish = [&entry, function] {
    entry.encoding = encode(entry, entry.raw.bytes, {});
    if (function != nullptr) entry.encoding->function = std::make_shared<const FunctionResult>(call(*function, entry));
    if (!entry.encoding->rows.empty()) entry.raw = {};
  };
  const bool calls_user = function != nullptr || stream.built_in == nullptr;
  calls_user ? finish() : encodings_.push_back(async::submit(encoders_, finish));
}

void Importer::hand_over() {
  for (std::future<void>& encoding : std::exchange(encodings_, {})) encoding.get();
  for (const Entry& entry : filling_.entries) filling_.placements.push_back(pose_resolver_.place(entry));
  if (committing_.valid()) committing_.get();
  filling_.duration_s = duration_s_;
  committing_ = std::async(std::launch::async, [this, full = std::exchange(filling_, {})]() mutable {
    commit(std::exchange(full, {}));  // So that the arena has its memory back at once.
  });
}

void Importer::commit(const Batch& batch) {
  part_.declare(batch.streams);
  part_.begin();
  for (std::size_t i = 0; i < batch.entries.size(); ++i) part_.add(batch.entries[i], batch.placements[i]);
  std::ignore = part_.commit({.duration_s = batch.duration_s});
}

Report Importer::close(std::span<const store::NewLoss> losses, std::vector<RunEvent> events) {
  hand_over();
  pose_resolver_.finish();
  committing_.get();
  part_.declare(catalog_.declare(Catalog::Moment::close));
  part_.begin();
  for (const store::NewLoss& loss : losses) part_.add(loss);
  for (RunEvent& event : pose_resolver_.take_events()) events.push_back(std::move(event));
  std::ranges::stable_sort(events, {}, &RunEvent::arrival);
  std::ignore = part_.close({.events = events, .duration_s = duration_s_});
  return part_.file().report();
}

}  // namespace reel::record

#include "record/write/importer.hpp"

#include <fmt/format.h>

#include "os/units.hpp"

namespace reel::record {
namespace {

constexpr std::size_t batch_bytes = 32 * os::mib;

// A log does not say what its logger missed. An exclusive file is never locked out.
std::unique_ptr<store::Writer> create(const std::filesystem::path& file) {
  return std::make_unique<store::Writer>(
      file, store::WriterOptions{.on_existing = OnExisting::error, .loss_exact = false, .storage = Storage::exclusive});
}

}  // namespace

Importer::Importer(RecorderOptions options)
    : options_(std::move(options)),
      log_(options_.on_log),
      part_(create(options_.output), 0, {}),
      catalog_(options_, msg::TypeBook(options_.types), {}, log_),
      pose_resolver_(options_.tf, log_),
      arena_(batch_bytes) {}

void Importer::add(shm::TopicName name, ByteView message, double reception_ts, os::Duration elapsed) {
  const Stream* stream = catalog_.find(name, message).stream;
  if (stream == nullptr) {
    throw Error(Errc::limit_exceeded, fmt::format("a recording holds at most {} streams; choose fewer", streams_max));
  }
  Entry& entry = pending_.emplace_back(
      Entry{.stream = stream, .reception_ts = reception_ts, .arrival = arrivals_, .published = os::Time(elapsed)});
  if (entry.is_numbered()) ++arrivals_;
  inspect(entry, message, arena_);
  take_in(entry, message, arena_);
  if (!entry.ready()) entry.encoding = encode(entry, message, {});
  duration_s_ = os::to_seconds(elapsed);
  pending_bytes_ += message.size() + entry_overhead_bytes;
  if (pending_bytes_ >= batch_bytes) commit();
}

void Importer::commit() {
  part_.begin();
  for (const Entry& entry : pending_) part_.add(entry, pose_resolver_.place(entry));
  std::ignore = part_.commit({.duration_s = duration_s_});
  pending_.clear();
  pending_bytes_ = 0;
}

Report Importer::close() {
  commit();
  pose_resolver_.finish();
  part_.begin();
  std::ignore = part_.close({.duration_s = duration_s_});
  return part_.file().report();
}

}  // namespace reel::record

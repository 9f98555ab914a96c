#include "record/queue/backlog.hpp"

#include <algorithm>
#include <cassert>

#include "store/format/totals.hpp"

namespace reel::record {

void LossList::add(const Entry& entry, std::string_view cause) {
  if (entry.is_clue()) return;
  Entry loss{.stream = entry.stream,
             .reception_ts = entry.reception_ts,
             .origin = entry.origin,
             .loss_cause = std::string(entry.is_loss() ? entry.loss_cause : cause),
             .loss_count = entry.is_loss() ? entry.loss_count : 1};
  const auto [latest, is_first] =
      latest_.try_emplace({loss.stream, loss.origin ? loss.origin->publisher : 0, loss.loss_cause});
  if (!is_first && loss.loss_count > 0) {
    Entry& previous = entries_[latest->second];
    const bool continues = !loss.origin || previous.origin->sequence + previous.loss_count == loss.origin->sequence;
    if (previous.loss_count > 0 && continues) {
      previous.loss_count += loss.loss_count;
      return;
    }
  }
  latest->second = entries_.size();
  entries_.push_back(std::move(loss));
}

void count_miss(const Entry& entry, Report& report) {
  StreamReport* stream = nullptr;
  if (entry.stream != nullptr) {
    const store::Stream& stored = entry.stream->stored;
    const auto found = std::ranges::find(report.streams, stored.name, &StreamReport::name);
    stream = found != report.streams.end()
                 ? &*found
                 : &report.streams.emplace_back(StreamReport{stored.name, stored.topic, stored.type, stored.codec});
  }
  if (!entry.is_loss()) return store::add_cause(report, stream, std::string(entry.encoding->cause), {.set_aside = 1});
  store::add_cause(report, stream, entry.loss_cause,
                   {.lost = entry.loss_count, .uncounted = entry.loss_count == 0 ? 1U : 0U});
}

void LossList::add_to(Report& report) const {
  for (const Entry& loss : entries_) count_miss(loss, report);
}

void Backlog::push(std::shared_ptr<Entry> entry) {
  entries_.push_back(std::move(entry));
  if (entries_.back()->is_numbered()) entries_.back()->arrival = accepted_++;
  advance();
}

void Backlog::advance() noexcept {
  while (ready_count_ < entries_.size() && entries_[ready_count_]->ready())
    ready_bytes_ += entries_[ready_count_++]->charge.bytes();
}

std::vector<const Entry*> Backlog::front(std::size_t bytes_max, std::size_t count_max) const {
  std::vector<const Entry*> batch;
  for (std::size_t bytes = 0; batch.size() < std::min(ready_count_, count_max) && bytes < bytes_max;
       bytes += batch.back()->charge.bytes()) {
    batch.push_back(entries_[batch.size()].get());
  }
  return batch;
}

std::vector<std::shared_ptr<Entry>> Backlog::pop(std::size_t count) {
  assert(count <= ready_count_);
  std::vector<std::shared_ptr<Entry>> popped;
  popped.reserve(count);
  popped_ += count;
  for (; count > 0; --count, --ready_count_) {
    const Entry& entry = *popped.emplace_back(std::move(entries_.front()));
    entries_.pop_front();
    ready_bytes_ -= entry.charge.bytes();
    if (entry.is_numbered()) ++committed_;
  }
  return popped;
}

os::Time Backlog::oldest() const noexcept {
  if (committed_ == accepted_) return os::Time::max();
  return (*std::ranges::find_if(entries_, [](const auto& entry) { return entry->is_numbered(); }))->published;
}

}  // namespace reel::record

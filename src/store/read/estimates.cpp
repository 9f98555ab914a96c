#include "store/read/estimates.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "store/read/cursor.hpp"

namespace reel::store {
namespace {

/// A stream's own latency is less, and so is how much earlier than the others it may have begun.
constexpr double latency_max_s = 1;

struct Sample {
  const StoredStream* stream = nullptr;
  double first_ts = 0;
  double first_arrival = 0;
  double middle_arrival = 0;
  double last_arrival = 0;
};

/// Without arrivals in the rows, those of the result are their stamps.
Sample sample_of(const FileView& view, const Cursor& first) {
  const std::int64_t last_id = view.database().last_id(first.stream().totals.name);
  const auto arrival_at = [&](std::int64_t id) {
    Cursor cursor(view, first.stream(), {.first_id = id});
    return (cursor.next() ? cursor : first).row().reception_ts;
  };
  return {&first.stream(), first.original_ts(), first.row().reception_ts, arrival_at(first.id() / 2 + last_id / 2),
          arrival_at(last_id)};
}

}  // namespace

Estimates estimate_arrivals(const FileView& view) {
  const auto is_ours = [](const StoredStream& stream) { return !stream.totals.topic.empty() && stream.adopted == 0; };
  if (std::ranges::all_of(view.streams(), is_ours)) return {};
  std::vector<Sample> known;
  std::vector<Sample> unknown;
  for (const StoredStream& stream : view.streams()) {
    Cursor cursor(view, stream);
    if (cursor.next()) (cursor.knows_reception() ? known : unknown).push_back(sample_of(view, cursor));
  }
  if (known.empty()) return {};
  const double first = std::ranges::min(known, {}, &Sample::first_arrival).first_arrival;
  const double last = std::ranges::max(known, {}, &Sample::last_arrival).last_arrival;

  Estimates estimates{.earliest = first - latency_max_s / 10};
  for (const Sample& sample : unknown) {
    const double ts = sample.middle_arrival;  // The first stamp may be an old one.
    const auto fits = [&](double delay) { return ts + delay > first - latency_max_s && ts + delay < last + 60; };
    if (fits(0)) continue;
    // So it is on another clock: that of the stream whose stamps start nearest to its own, or else one of its own.
    const Sample nearest =
        std::ranges::min(known, {}, [&](auto& one) { return std::abs(one.first_ts - sample.first_ts); });
    const double borrowed = nearest.first_arrival - nearest.first_ts;
    const double delay = fits(borrowed) ? borrowed : first - sample.first_ts;
    if (std::isfinite(delay)) estimates.delays[sample.stream] = delay;
  }
  return estimates;
}

}  // namespace reel::store

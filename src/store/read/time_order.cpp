// Reading by `ts` instead of by arrival.

#include <algorithm>
#include <map>
#include <tuple>

#include "store/read/reader.hpp"

namespace reel::store {
namespace {

/// The selected rows of one stream in one part. A window is a stretch of the arrival order, and so one of ids.
struct Plan {
  RowKey first;
  std::int64_t last_id = 0;
  double ts_min = 0;
  std::uint64_t first_arrival = 0;
  std::uint64_t rows = 0;
};

struct Part {
  Part(PartSet& part_set, std::size_t index) : view(part_set.parts()[index]) {
    for (const StoredStream& stream : view.streams()) streams.emplace(part_set.place_of(view, stream), &stream);
  }

  FileView view;
  std::multimap<std::size_t, const StoredStream*> streams;  ///< By their places in the recording.
};

struct Lane {
  Plan plan;
  std::shared_ptr<Part> part;
  Cursor cursor;

  [[nodiscard]] auto order() const {
    const Row& row = cursor.row();
    return std::tuple(row.ts, plan.first.part, cursor.place(), row.reception_ts, plan.first.stream);
  }
};

/// The latest first.
std::vector<Plan> make_plans(PartSet& part_set, const ReadOptions& options) {
  std::map<RowKey, Plan> by_lane;
  const auto reader = read_parts(part_set, options.select, {.set_aside = options.set_aside, .stop = options.stop});
  while (const Item* item = reader->next()) {
    const double ts = item->row->ts;
    if (!is_in_range(options, ts)) continue;
    const RowKey lane{item->key.part, item->key.stream, item->key.set_aside};
    Plan& plan = by_lane.try_emplace(lane, Plan{item->key, 0, ts, item->first_arrival}).first->second;
    plan.last_id = item->key.id;
    ++plan.rows;
    plan.ts_min = std::min(plan.ts_min, ts);
  }
  std::vector<Plan> plans;
  plans.reserve(by_lane.size());
  for (const auto& [lane, plan] : by_lane) plans.push_back(plan);
  std::ranges::sort(plans, std::greater(), &Plan::ts_min);
  return plans;
}

}  // namespace

void read_by_time(PartSet& part_set, const ReadOptions& options, const RowVisitor& visit) {
  std::vector<Plan> waiting = make_plans(part_set, options);
  std::map<std::size_t, std::weak_ptr<Part>> parts;
  std::vector<std::unique_ptr<Lane>> heap;
  const auto advance = [&](std::unique_ptr<Lane> lane) {
    while (lane->cursor.next() && is_before_end(options, lane->cursor.row().ts)) {
      const Row& row = lane->cursor.row();
      if (!is_in_range(options, row.ts) || (lane->plan.first.part > 0 && row.repeat)) continue;
      heap.push_back(std::move(lane));
      std::ranges::push_heap(heap, std::greater(), &Lane::order);
      return;
    }
    lane->part->view.require_undisturbed();
  };
  const auto open = [&](const Plan& plan) {
    std::shared_ptr<Part> part = parts[plan.first.part].lock();
    if (!part) parts[plan.first.part] = part = std::make_shared<Part>(part_set, plan.first.part);
    for (auto [found, end] = part->streams.equal_range(plan.first.stream); found != end; ++found) {
      const Stretch stretch{plan.first.set_aside, plan.first.id, plan.last_id, true};
      advance(std::make_unique<Lane>(Lane{plan, part, Cursor(part->view, *found->second, stretch)}));
    }
  };

  std::uint64_t rows = 0;
  for (const Plan& plan : waiting) rows += plan.rows;
  for (std::uint64_t done = 0; !options.stop.stop_requested(); ++done) {
    if (options.progress && done % 1024 == 0 && done < rows) {
      options.progress(static_cast<double>(done) / static_cast<double>(rows));
    }
    while (!waiting.empty() && (heap.empty() || waiting.back().ts_min <= heap.front()->cursor.row().ts)) {
      open(waiting.back());
      waiting.pop_back();
    }
    if (heap.empty()) return;
    std::ranges::pop_heap(heap, std::greater(), &Lane::order);
    std::unique_ptr<Lane> lane = std::move(heap.back());
    heap.pop_back();
    require_payload(lane->part->view, lane->cursor);
    Row row = lane->cursor.row();
    if (row.arrival) *row.arrival += lane->plan.first_arrival;
    if (!visit(row, lane->plan.first.stream)) return;
    advance(std::move(lane));
  }
}

}  // namespace reel::store

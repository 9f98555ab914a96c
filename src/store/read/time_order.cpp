#include "store/read/time_order.hpp"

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

struct Lane {
  Plan plan;
  std::shared_ptr<FileView> part;
  Cursor cursor;

  [[nodiscard]] auto order() const {
    const Row& row = cursor.row();
    return std::tuple(row.ts, plan.first.part, cursor.place(), row.reception_ts, plan.first.stream);
  }
};

/// The latest first.
std::vector<Plan> make_plans(PartSet& part_set, const ReadOptions& options) {
  std::map<RowKey, Plan> by_lane;
  Reader reader(part_set, options.select, {.set_aside = options.set_aside, .stop = options.stop});
  while (const Item* item = reader.next()) {
    const double ts = item->cursor->row().ts;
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

class TimeMerge {
 public:
  TimeMerge(PartSet& part_set, const ReadOptions& options)
      : part_set_(part_set), options_(options), waiting_(make_plans(part_set, options)) {}

  void run(const std::function<bool(Row&)>& visit) {
    std::uint64_t rows = 0;
    for (const Plan& plan : waiting_) rows += plan.rows;
    for (std::uint64_t done = 0; !options_.stop.stop_requested(); ++done) {
      if (options_.progress && done % 1024 == 0 && done < rows) {
        options_.progress(static_cast<double>(done) / static_cast<double>(rows));
      }
      while (!waiting_.empty() && (heap_.empty() || waiting_.back().ts_min <= heap_.front()->cursor.row().ts)) {
        open(waiting_.back());
        waiting_.pop_back();
      }
      if (heap_.empty()) return;
      std::ranges::pop_heap(heap_, std::greater(), &Lane::order);
      std::unique_ptr<Lane> lane = std::move(heap_.back());
      heap_.pop_back();
      require_payload(*lane->part, lane->cursor);
      Row row = lane->cursor.row();
      if (row.arrival) *row.arrival += lane->plan.first_arrival;
      if (!visit(row)) return;
      advance(std::move(lane));
    }
  }

 private:
  void open(const Plan& plan) {
    std::shared_ptr<FileView> part = parts_[plan.first.part].lock();
    if (!part) parts_[plan.first.part] = part = std::make_shared<FileView>(part_set_.parts()[plan.first.part]);
    for (const StoredStream& stream : part->streams()) {
      if (part_set_.place_of(*part, stream) != plan.first.stream) continue;
      const Stretch stretch{plan.first.set_aside, plan.first.id, plan.last_id, true};
      advance(std::make_unique<Lane>(Lane{plan, part, Cursor(*part, stream, stretch)}));
    }
  }

  void advance(std::unique_ptr<Lane> lane) {
    while (lane->cursor.next() && is_before_end(options_, lane->cursor.row().ts)) {
      if (!is_in_range(options_, lane->cursor.row().ts) || (lane->plan.first.part > 0 && lane->cursor.row().repeat))
        continue;
      heap_.push_back(std::move(lane));
      std::ranges::push_heap(heap_, std::greater(), &Lane::order);
      return;
    }
    lane->part->require_undisturbed();
  }

  PartSet& part_set_;
  const ReadOptions& options_;
  std::vector<Plan> waiting_;
  std::map<std::size_t, std::weak_ptr<FileView>> parts_;
  std::vector<std::unique_ptr<Lane>> heap_;
};

}  // namespace

void read_by_time(PartSet& part_set, const ReadOptions& options, const std::function<bool(Row&)>& visit) {
  TimeMerge(part_set, options).run(visit);
}

}  // namespace reel::store

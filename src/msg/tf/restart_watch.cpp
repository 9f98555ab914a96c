#include "msg/tf/restart_watch.hpp"

#include <algorithm>
#include <utility>

namespace reel::msg {
namespace {

/// Of two, so that a single stamp in the future does not make the next one look like a restart.
double reached(const RestartWatch::Trend& edge) { return std::min(edge.last, edge.before_last); }

}  // namespace

RestartWatch::Verdict RestartWatch::note(Trend& edge, double ts) {
  if (edge.restarts != restarts_) edge = {.restarts = restarts_};
  if (reached(edge) - ts > jump_min_s) {
    if (!in_doubt_) {
      in_doubt_ = true;
      jump_ = {edge.last - edge.before_last > other_clock_s ? edge.before_last : edge.last, ts};
      head_ = ts;
      doubtful_samples_ = 0;
      ++doubts_;
    }
    jump_.to = std::min(jump_.to, ts);
    edge.doubt = doubts_;
    edge.back_to = ts;
    edge.samples = 0;
  }
  const Verdict verdict = in_doubt_ ? weigh(edge, ts) : Verdict::usual;
  edge.before_last = std::exchange(edge.last, ts);
  if (verdict == Verdict::restart) ++restarts_;
  if (verdict == Verdict::restart || verdict == Verdict::refuted) in_doubt_ = false;
  return verdict;
}

RestartWatch::Verdict RestartWatch::weigh(Trend& edge, double ts) {
  const bool went_back = edge.doubt == doubts_;
  const bool has_just = went_back && edge.samples == 0;
  if (!has_just && !follows_jump(ts)) {
    const double beyond_s = ts - jump_.from;
    const bool goes_on = beyond_s <= other_clock_s ? went_back || beyond_s > disproof_s
                                                   : went_back && edge.last - jump_.from > other_clock_s;
    return goes_on ? Verdict::refuted : Verdict::usual;
  }
  if (went_back) {
    if (follows_jump(ts)) head_ = ts;
    if (++edge.samples >= proof_samples && ts - edge.back_to >= proof_s) return Verdict::restart;
  }
  return ++doubtful_samples_ < doubtful_samples_max ? Verdict::doubtful : Verdict::restart;
}

bool RestartWatch::is_on_other_clock(const Trend& edge) const noexcept {
  return reached(edge) - jump_.from > other_clock_s || jump_.to - edge.last > other_clock_s;
}

}  // namespace reel::msg

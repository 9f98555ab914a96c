#pragma once

#include <cstdint>
#include <limits>

namespace reel::msg {

/// Tells a clock that has started again, as a simulator's does, from a transform that is merely late. When an edge's
/// stamps go back, it is *in doubt* until later ones show which it was. Use from one thread at a time.
class RestartWatch {
 public:
  /// A stamp that goes back by no more than this is only out of order.
  static constexpr double jump_min_s = 1;
  /// A restart is certain once an edge that went back has had so many samples, over so long a time.
  static constexpr int proof_samples = 3;
  static constexpr double proof_s = 0.5;
  /// There was none if the old stamps go on for this long.
  static constexpr double disproof_s = 2;
  /// Stamps that are so far outside a jump are from another clock.
  static constexpr double other_clock_s = 10;
  /// A doubt that lasts for so many transforms counts as a restart.
  static constexpr std::uint64_t doubtful_samples_max = 65'536;

  /// What the watch knows of one edge. The caller keeps it.
  struct Trend {
    static constexpr double unknown = -std::numeric_limits<double>::infinity();

    double last = unknown;
    double before_last = unknown;
    std::uint64_t restarts = 0;  ///< As of `last`.
    std::uint64_t doubt = 0;     ///< The latest in which it went back,
    double back_to = 0;          ///< to this stamp,
    int samples = 0;             ///< and how many it has had since.
  };
  /// Where the stamps went back from, and to.
  struct Jump {
    double from = 0;
    double to = 0;
  };
  enum class Verdict {
    usual,     ///< No doubt, or the sample belongs before the jump.
    doubtful,  ///< It belongs after the jump, if that is a restart.
    restart,   ///< It proves one, and belongs after it.
    refuted,   ///< It shows that the doubtful samples were only late.
  };

  /// Call it for each transform that moves, in arrival order. `ts` is finite.
  [[nodiscard]] Verdict note(Trend& edge, double ts);

  [[nodiscard]] bool in_doubt() const noexcept { return in_doubt_; }
  /// Whether it is in doubt, and `ts` belongs after the jump.
  [[nodiscard]] bool follows_jump(double ts) const noexcept {
    return in_doubt_ && ts - head_ <= jump_.from - ts && jump_.to - ts <= other_clock_s;
  }
  /// Whether the latest jump leaves the edge's history alone.
  [[nodiscard]] bool is_on_other_clock(const Trend& edge) const noexcept;
  /// The latest, be it in doubt.
  [[nodiscard]] const Jump& jump() const noexcept { return jump_; }

 private:
  [[nodiscard]] Verdict weigh(Trend& edge, double ts);

  bool in_doubt_ = false;
  Jump jump_;
  double head_ = 0;  ///< The latest stamp of an edge that went back.
  std::uint64_t doubtful_samples_ = 0;
  std::uint64_t doubts_ = 0;
  std::uint64_t restarts_ = 0;
};

}  // namespace reel::msg

#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tune/search/strategy.hpp"

namespace reprotune::detail {

/// A search's view of the kernel and the clock. Ranks whose evaluators give the same answers stay in step.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// One noisy measurement of a launch, in seconds; nothing if the point cannot run.
  virtual std::optional<double> sample(const Point& point) = 0;
  /// The share of the budget that is gone: at 1 it has run out.
  virtual double budgetUsed() = 0;
  /// False if the budget is 0, so that not even one rival is to be timed.
  virtual bool hasBudget() const { return true; }
  /// Whether what is left of the space costs so little that it is timed even after the strategy has lost hope.
  virtual bool isCheapToFinish() const { return false; }
  /// Whether the point computes the right thing. It is asked once at most, and only of points about to win.
  virtual bool mayWin(const Point& /*point*/) { return true; }

  /// How many points `prepare` can work on at once.
  virtual std::size_t batchSize() const { return 1; }
  /// Announces the points that are about to get their first sample, so that they can compile in parallel.
  virtual void prepare(const std::vector<Point>& /*points*/) {}
};

struct RaceResult {
  Point winner;
  double seconds = 0;  ///< The median of its samples.
  std::size_t pointsTimed = 0;
  double defaultSeconds = 0;  ///< The default's time, in terms that compare with `seconds`; 0 if it could not run.
  bool ranOutOfTime = false;  ///< The budget ended the search for points to time.
};

/// Times `starts`, then the strategy's points, and races the best of them in turns until the lead exceeds
/// the noise. `starts` are distinct, and the first is the default: it is always a finalist, and wins a tie. Returns
/// nothing if every point fails. The budget is overrun only to find one point that works, and a rival for it.
std::optional<RaceResult> findBest(Strategy& strategy, Evaluator& evaluator, const std::vector<Point>& starts);

}  // namespace reprotune::detail

#include "tune/search/heats.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace reprotune::detail {
namespace {

constexpr double clearGap = 0.2;     ///< So large a gain is checked at once, lest a wrong kernel steer the search.
constexpr double priorNoise = 0.01;  ///< Assumed of one sample until repeated samples say more.
constexpr double steadyGap = 0.02;   ///< A pacer that is this close to its heat shows no change of pace.
constexpr double gradualGap = 0.08;  ///< A smaller change is spread over the heats before it. A larger may be a step.
constexpr double outclassedGap = 1;  ///< No change of pace matters to a point so far behind.
constexpr std::size_t shortestStride = 2, firstStride = 8, longestStride = 14;
constexpr int mostHeatsAgain = 3;

// Shares of the budget.
constexpr double exploringShare = 0.8;  ///< The rest is kept for the final.
constexpr double scoutingShare = 0.25;  ///< Until then, a search that has timed all it knows looks for more.
constexpr double aloneShare = 0.1;      ///< Past this, the default waits for a rival before it is sampled again.

constexpr std::size_t mostFailures = 256;  ///< How far past the budget the search goes for a point that works.

}  // namespace

void Heats::run(const std::vector<Point>& starts) {
  stride_ = firstStride;
  for (std::vector<Point> batch = starts; !batch.empty(); batch = nextBatch()) {
    if (!runners_.empty() && mustStop()) return;
    evaluator_.prepare(batch);
    for (const Point& point : batch) {
      if (point != batch.front() && mustStop()) return;
      Runner& runner = runners_.emplace_back(Runner{point});
      runHeat(runner);
      if (!runner.out) ++pointsTimed_;
      if (pacer_ == nullptr) pacer_ = leader_;
      catchUp(false);
    }
  }
}

/// Nothing once a review has left the strategy with no hope of a gain, or with no more points.
std::vector<Point> Heats::nextBatch() {
  const auto hasConverged = [&] {
    return leader_ != nullptr && strategy_.converged() && !evaluator_.isCheapToFinish();
  };
  if (hasConverged()) catchUp(true);
  if (hasConverged()) return {};
  std::vector<Point> batch = strategy_.next(evaluator_.batchSize());
  while (batch.empty() && evaluator_.budgetUsed() < scoutingShare && strategy_.lookFurther()) {
    batch = strategy_.next(evaluator_.batchSize());
  }
  if (batch.empty()) catchUp(true);
  return batch;
}

bool Heats::mustStop() {
  const bool hasEnough = leader_ != nullptr && (pointsTimed_ > 1 || !evaluator_.hasBudget());
  ranOutOfTime_ = (hasEnough || runners_.size() >= mostFailures) && evaluator_.budgetUsed() >= exploringShare;
  return ranOutOfTime_;
}

/// It adds to the samples that the runner has. A heat is the fastest of them, or for a point that would take the lead
/// the next, so that luck cannot set the pace.
void Heats::runHeat(Runner& runner) {
  std::vector<double>& samples = runner.samples;
  do {
    const double seconds = measure(runner);
    samples.insert(std::ranges::upper_bound(samples, seconds), seconds);
  } while (wantsSample(runner));
  const bool isConfirmed = samples.size() > 1 && leadsBy(samples[0], closeGap);
  if (isConfirmed && !runner.out) steps_.push_back(gapOf(samples[1], samples[0]));
  runner.heat = samples[isConfirmed ? 1 : 0];
  if (!runner.out && leadsBy(runner.heat, clearGap)) passes(runner);
  if (!runner.out && leadsBy(runner.heat, 0)) leader_ = &runner;
  if (!runner.out) unreviewed_.push_back(&runner);
  if (runner.out && leader_ == &runner) findLeader();
  report(runner);
}

bool Heats::wantsSample(const Runner& runner) {
  if (runner.out) return false;
  const std::vector<double>& samples = runner.samples;
  const bool wants = leadsBy(samples[0], closeGap)
                         ? samples.size() == 1 || (samples.size() < Disturbance::mostTries &&
                                                   gapOf(samples[1], samples[0]) > Disturbance::leastGap)
                         : samples.size() < disturbance_.tries() && !leadsBy(samples[0], -Disturbance::leastGap / 2) &&
                               leadsBy(samples[0], -disturbance_.largestGap() - clearGap);
  return wants && evaluator_.budgetUsed() < (pointsTimed_ == 0 ? aloneShare : 1);
}

/// Holds the reviews that are due, or `all` that are left, and runs the heats that they put in doubt.
void Heats::catchUp(bool all) {
  while (pointsTimed_ > 1 && leader_ != nullptr && evaluator_.budgetUsed() < exploringShare) {
    if (!unreviewed_.empty() && (samplesSinceReview_ >= stride_ || (all && doubted_.empty()))) {
      review();
    } else if (!doubted_.empty()) {
      Runner& runner = *doubted_.back();
      doubted_.pop_back();
      if (!runner.out) runHeat(runner);
    } else {
      return;
    }
  }
}

void Heats::review() {
  const double change = checkPace();
  const bool mayBeStep = std::abs(change) > gradualGap;
  const std::vector<Runner*> recent = std::exchange(unreviewed_, {});
  samplesSinceReview_ = 0;
  stride_ = mayBeStep ? shortestStride : std::min(change == 0 ? stride_ + stride_ / 2 : stride_, longestStride);
  for (std::size_t i = 0; i < recent.size() && change != 0; ++i) {
    Runner& runner = *recent[i];
    if (&runner == pacer_ || runner.out) continue;
    const double factor = std::exp(-change * static_cast<double>(i + 1) / static_cast<double>(recent.size() + 1));
    runner.heat *= factor;
    for (double& sample : runner.samples) sample *= factor;
    if (mayBeStep && gapOf(runner.heat, pacer_->heat) < std::abs(change) + outclassedGap &&
        runner.reruns++ < mostHeatsAgain) {
      runner.samples.clear();
      doubted_.push_back(&runner);
    } else {
      report(runner);
    }
  }
  findLeader();
  if (leader_ == nullptr) return;
  pacer_ = leader_;
  // Disturbances may have come to light since a heat was run.
  for (Runner& runner : runners_) {
    if (!runner.samples.empty() && !leadsBy(runner.samples[0], 0) && wantsSample(runner) &&
        std::ranges::count(doubted_, &runner) == 0) {
      doubted_.push_back(&runner);
    }
  }
}

/// Returns the gap by which the pace has changed, or 0.
double Heats::checkPace() {
  if (pacer_->out || gapOf(pacer_->heat, leader_->heat) > outclassedGap + disturbance_.largestGap()) pacer_ = leader_;
  const double least = std::max(steadyGap, 3 * noise());
  double seconds = timeAgain(*pacer_, pacer_->heat);
  const auto hasChanged = [&] { return !pacer_->out && std::abs(gapOf(seconds, pacer_->heat)) > least; };
  if (hasChanged() && seconds > pacer_->heat) seconds = std::min(seconds, measure(*pacer_));
  if (!hasChanged()) return 0;
  pace_ *= seconds / pacer_->heat;
  lastMeasured_ = nullptr;
  return gapOf(seconds, pacer_->heat);
}

void Heats::report(const Runner& runner) {
  strategy_.report(runner.point, runner.out ? std::nullopt : std::optional(runner.heat));
}

/// Among those whose heats stand.
void Heats::findLeader() {
  leader_ = nullptr;
  for (Runner& runner : runners_) {
    if (!runner.out && !runner.samples.empty() && leadsBy(runner.heat, 0)) leader_ = &runner;
  }
}

double Heats::timeAgain(Runner& runner, double expected) {
  double seconds = measure(runner);
  for (std::size_t tries = 1; !runner.out && gapOf(seconds, expected) > Disturbance::leastGap &&
                              tries < std::max<std::size_t>(disturbance_.tries(), 2) && evaluator_.budgetUsed() < 1;
       ++tries) {
    seconds = std::min(seconds, measure(runner));
  }
  steps_.push_back(std::abs(gapOf(seconds, expected)));
  return seconds;
}

/// For normal noise, the median step between two samples of one point is close to the standard deviation of one.
double Heats::noise() const {
  std::vector<double> steps = steps_;
  steps.push_back(priorNoise);
  const auto middle = steps.begin() + static_cast<std::ptrdiff_t>((steps.size() - 1) / 2);
  std::ranges::nth_element(steps, middle);
  return *middle;
}

bool Heats::passes(Runner& runner) {
  if (!std::exchange(runner.checked, true)) runner.out = !evaluator_.mayWin(runner.point);
  return !runner.out;
}

double Heats::measure(Runner& runner) {
  const std::optional<double> sample = evaluator_.sample(runner.point);
  runner.out |= !sample;
  const double seconds = std::max(sample ? *sample / pace_ : runner.heat, 1e-9);  // A coarse clock may read 0.
  if (sample && lastMeasured_ == &runner) disturbance_.observe(lastSample_, seconds);
  ++samplesSinceReview_;
  lastMeasured_ = &runner;
  lastSample_ = seconds;
  return seconds;
}

}  // namespace reprotune::detail

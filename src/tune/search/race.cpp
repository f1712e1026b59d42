#include "tune/search/race.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace reprotune::detail {
namespace {

// Gaps and noise are logarithms of ratios of times, so 0.01 is about 1%.
constexpr double tieGap = 0.01;         ///< A smaller gain is not worth leaving the default for.
constexpr double clearGap = 0.1;        ///< One sample is believed to within this, unless the noise is greater.
constexpr double suspiciousGap = 0.2;   ///< So large a gain is checked at once, lest a wrong kernel steer the search.
constexpr double priorNoise = 0.01;     ///< Assumed of one sample until repeated samples say more.
constexpr double confidence = 2;        ///< Standard errors by which a lead must exceed the noise.
constexpr double exploringShare = 0.8;  ///< Of the budget; the rest is kept for the final.
constexpr std::size_t maxFinalists = 5;

/// Close calls between short kernels get more samples, since those are both noisier and cheaper.
std::size_t sampleLimit(double seconds) { return seconds < 100e-6 ? 9 : 5; }

/// Of two middle values the greater, so that one lucky sample in two counts for nothing.
double upperMedian(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

struct Runner {
  Point point;
  std::vector<double> samples{};
  double seconds = 0;
  bool out = false;
  bool checked = false;
};

double gapBetween(const Runner& slower, const Runner& faster) { return std::log(slower.seconds / faster.seconds); }

class Race {
 public:
  explicit Race(Evaluator& evaluator) : evaluator_(evaluator) {}

  void explore(Strategy& strategy, const std::vector<Point>& starts) {
    const auto goesOn = [&] { return !leader_ || (!strategy.converged() && evaluator_.budgetUsed() < exploringShare); };
    for (const Point& point : starts) {
      if (std::ranges::find(runners_, point, &Runner::point) == runners_.end() && goesOn()) enter(point, strategy);
    }
    while (goesOn()) {
      const std::optional<Point> point = strategy.next();
      if (!point) break;
      enter(*point, strategy);
    }
  }

  /// Nothing if no runner is left.
  std::optional<RaceResult> finish() {
    for (;;) {
      while (runRound()) {
      }
      const std::vector<Runner*> order = standings();
      if (order.empty()) return std::nullopt;
      Runner& winner = defaultTies(*order.front()) ? runners_.front() : *order.front();
      if (passes(winner)) return RaceResult{winner.point, winner.seconds, pointsTimed_};
      if (evaluator_.budgetUsed() >= 1) dropUnchecked();
    }
  }

 private:
  void enter(const Point& point, Strategy& strategy) {
    Runner& runner = runners_.emplace_back(Runner{point});
    measure(runner);
    if (!runner.out) ++pointsTimed_;
    const auto leadsBy = [&](double gap) {
      return !runner.out && (!leader_ || gapBetween(runners_[*leader_], runner) > gap);
    };
    if (leadsBy(tieGap) && evaluator_.budgetUsed() < 1) measure(runner);
    if (leadsBy(suspiciousGap)) passes(runner);
    if (leadsBy(0)) leader_ = runners_.size() - 1;
    strategy.report(point, runner.out ? std::nullopt : std::optional(runner.seconds));
  }

  void measure(Runner& runner) {
    const std::optional<double> seconds = evaluator_.sample(runner.point);
    runner.out = !seconds;
    if (runner.out) return;
    const double sample = std::max(*seconds, 1e-9);  // A coarse clock may read 0.
    if (!runner.samples.empty()) steps_.push_back(std::abs(std::log(sample / runner.samples.back())));
    runner.samples.push_back(sample);
    runner.seconds = upperMedian(runner.samples);
  }

  bool passes(Runner& runner) {
    if (!std::exchange(runner.checked, true)) runner.out = !evaluator_.mayWin(runner.point);
    return !runner.out;
  }

  /// With no time left for more checks, only those that have passed one stay.
  void dropUnchecked() {
    if (std::ranges::none_of(runners_, [](const Runner& runner) { return runner.checked && !runner.out; })) return;
    for (Runner& runner : runners_) runner.out = runner.out || !runner.checked;
  }

  /// The standard deviation of one sample. For normal noise it is close to the median step between two samples.
  double noise() const { return upperMedian(steps_); }

  double uncertainty(const Runner& a, const Runner& b) const {
    const auto weight = [](const Runner& runner) { return 1.0 / static_cast<double>(runner.samples.size()); };
    return confidence * noise() * std::sqrt(weight(a) + weight(b));
  }

  bool defaultTies(const Runner& leader) const {
    const Runner& byDefault = runners_.front();
    // Half the uncertainty: on a noisy clock, a likely gain is still worth having.
    return !byDefault.out && gapBetween(byDefault, leader) <= std::max(tieGap, uncertainty(byDefault, leader) / 2);
  }

  /// Whether more samples might show that the rival is faster than the leader by enough to matter.
  bool threatens(const Runner& rival, const Runner& leader) const {
    const double gap = gapBetween(rival, leader);
    if (rival.samples.size() == 1 && gap < clearGap) return true;
    return gap + tieGap / 2 < uncertainty(rival, leader);
  }

  std::vector<Runner*> standings() {
    std::vector<Runner*> order;
    for (Runner& runner : runners_) {
      if (!runner.out) order.push_back(&runner);
    }
    std::ranges::sort(order, {}, [](const Runner* runner) { return std::pair(runner->seconds, runner); });
    return order;
  }

  /// Samples each undecided finalist once, so that drift touches all alike. Returns false once the race is decided.
  bool runRound() {
    const std::vector<Runner*> order = standings();
    if (order.size() < 2) return false;
    Runner& leader = *order.front();
    const std::size_t limit = sampleLimit(leader.seconds);
    std::vector<Runner*> round;
    for (std::size_t place = 1; place < order.size(); ++place) {
      Runner& rival = *order[place];
      const bool isDefault = &rival == &runners_.front();
      // The default was sampled first, perhaps before the device's clocks had risen, so it always runs again.
      const bool undecided = (isDefault && rival.samples.size() < 5 && rounds_ < (driftSeen_ ? 3 : 1)) ||
                             ((isDefault || place < maxFinalists) && threatens(rival, leader));
      if (undecided && rival.samples.size() < limit) round.push_back(&rival);
    }
    if (leader.samples.size() < (round.empty() ? 3 : limit)) round.push_back(&leader);
    for (Runner* runner : round) {
      if (evaluator_.budgetUsed() >= 1) return false;
      measure(*runner);
    }
    const Runner& byDefault = runners_.front();
    if (rounds_++ == 0 && !byDefault.out) driftSeen_ = std::log(byDefault.seconds / byDefault.samples.back()) > tieGap;
    return !round.empty();
  }

  Evaluator& evaluator_;
  std::vector<Runner> runners_;  ///< The first is the default.
  std::optional<std::size_t> leader_;
  std::vector<double> steps_{priorNoise};
  std::size_t pointsTimed_ = 0;
  int rounds_ = 0;
  bool driftSeen_ = false;
};

}  // namespace

std::optional<RaceResult> findBest(Strategy& strategy, Evaluator& evaluator, const std::vector<Point>& starts) {
  Race race(evaluator);
  race.explore(strategy, starts);
  return race.finish();
}

}  // namespace reprotune::detail

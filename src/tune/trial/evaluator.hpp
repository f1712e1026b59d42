#pragma once

#include <limits>
#include <set>
#include <vector>

#include "tune/model/offered_space.hpp"
#include "tune/search/race.hpp"
#include "tune/trial/output_check.hpp"
#include "tune/trial/tuning_clock.hpp"

namespace reprotune::detail {

/// Times and checks a kernel's candidates for a search. The leading rank searches its own space, and tells the others
/// what to do. They need not see the same space, which differs with the device: a candidate that one of them cannot run
/// is dropped before any `apply`.
class KernelEvaluator final : public Evaluator {
 public:
  KernelEvaluator(const TrialTask& task, const OfferedSpace& offered, Trials& trials, OutputCheck& check,
                  TuningClock& clock)
      : task_(task), offered_(offered), trials_(trials), check_(check), clock_(clock) {}

  // On the leading rank.
  std::optional<double> sample(const Point& point) override;
  bool mayWin(const Point& point) override;
  bool hasBudget() const override { return task_.settings.tuneBudgetMs > 0; }
  double budgetUsed() override { return clock_.budgetUsed(); }
  bool isCheapToFinish() const override;
  std::size_t batchSize() const override;
  void prepare(const std::vector<Point>& points) override;

  /// Carries out the leading rank's orders, until that calls this too.
  void follow();

 private:
  enum class Order { stop, enrol, prepare, time, check };

  struct Entrant {
    Candidate candidate;  ///< With this rank's own derived values.
    bool usable;
    bool vetted = false;
    bool prepared = false;
  };

  std::size_t enrolled(const Point& point);
  std::optional<double> command(Order order, std::size_t index, const Candidate& leaders = {});
  std::optional<double> carryOut(Order order, std::size_t index, const Candidate& leaders);
  void enrol(const Candidate& leaders);
  std::optional<double> vet(Entrant& entrant, int calls);
  std::optional<double> time(Entrant& entrant);
  std::optional<double> timeFirst(Entrant& entrant);
  std::optional<double> timeFirstInARow(Entrant& entrant);

  const TrialTask& task_;
  const OfferedSpace& offered_;
  Trials& trials_;
  OutputCheck& check_;
  TuningClock& clock_;
  std::vector<Point> points_;  ///< On the leading rank: those of the entrants.
  std::vector<Entrant> entrants_;
  std::set<std::string> variants_;  ///< The pairs of block and knobs that have been launched.
  int callsEach_ = 0;               ///< In each sample; chosen once, from the first candidate that runs.
  double fastest_ = std::numeric_limits<double>::infinity();
};

/// The leading rank's candidate, on every rank.
Candidate shareCandidate(Team& team, const Candidate& leaders);

}  // namespace reprotune::detail

#include "tune/trial/tune_kernel.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "tune/search/race.hpp"
#include "tune/trial/output_check.hpp"
#include "tune/trial/profiler_range.hpp"
#include "tune/trial/searchable.hpp"
#include "tune/trial/tuning_clock.hpp"

namespace reprotune::detail {
namespace {

constexpr double shortSeconds = 25e-6;
constexpr int callsInARow = 12;
constexpr std::size_t shuffleDraws = 256;

/// Times and checks one kernel's candidates for the search.
class KernelEvaluator final : public Evaluator {
 public:
  KernelEvaluator(const TuningTask& task, TrialRunner& runner, OutputCheck& check)
      : task_(task), runner_(runner), check_(check), clock_(task, runner) {}

  std::optional<double> sample(const Point& point) override {
    const Candidate candidate = *task_.space.at(point);
    const bool first = seen_.insert(point).second;
    std::optional<double> seconds = first ? firstSample(candidate) : runner_.runInARow(candidate, callsEach_);
    if (first && seconds) {
      if (callsEach_ == 0) callsEach_ = callsForSample(*seconds);
      if (callsEach_ > 1) seconds = runner_.runInARow(candidate, callsEach_);
    }
    if (seconds) {
      fastest_ = std::min(fastest_, *seconds);
      if (task_.log.shows(2)) {
        task_.log.note(2, fmt::format("{}: {}: {:.2f} us", describe(task_.key), toString(candidate), *seconds * 1e6));
      }
    }
    clock_.showProgress(seen_.size());
    return seconds;
  }

  double budgetUsed() override {
    // A kernel that has proved racy is about to be refused, so its speed no longer matters.
    if (check_.numerics() == Numerics::racy && task_.key.determinism != Determinism::off) return 1;
    return clock_.budgetUsed();
  }

  bool mayWin(const Point& point) override { return check_.accepts(*task_.space.at(point)); }

  std::size_t batchSize() const override { return std::max(task_.kernel.preparesAtOnce(), 1U); }

  void prepare(const std::vector<Point>& points) override {
    std::vector<Candidate> candidates;
    candidates.reserve(points.size());
    for (const Point& point : points) candidates.push_back(*task_.space.at(point));
    task_.kernel.prepare(candidates);
  }

 private:
  /// Starting and stopping a timer adds microseconds to a sample, which would hide the differences of a short kernel.
  int callsForSample(double seconds) const {
    return task_.kernel.repeatable() && task_.settings.timing == Timing::warm && seconds < shortSeconds ? callsInARow
                                                                                                        : 1;
  }

  std::optional<double> firstSample(const Candidate& candidate) {
    const bool mayLoadCode = variants_.insert(toString(Candidate{candidate.block, {}, 0, candidate.knobs})).second;
    if (!check_.hasReference()) return check_.setReference(candidate);
    const std::optional<double> seconds = runner_.run(candidate);
    if (!seconds || (check_.breaksInvariance() && !check_.accepts(candidate))) return std::nullopt;
    // A template instance is loaded at its first launch, which then says nothing of its speed unless it was fast.
    if (mayLoadCode && callsEach_ == 1 && *seconds > 1.05 * fastest_ && budgetUsed() < 1) return runner_.run(candidate);
    return seconds;
  }

  const TuningTask& task_;
  TrialRunner& runner_;
  OutputCheck& check_;
  int callsEach_ = 0;  ///< In each sample; chosen once, from the first candidate that runs.
  std::set<Point> seen_;
  std::set<std::string> variants_;  ///< The pairs of block and knobs that have been launched.
  double fastest_ = std::numeric_limits<double>::infinity();
  TuningClock clock_;
};

std::optional<RaceResult> searchForWinner(const TuningTask& task, const SearchSpace& space, Evaluator& evaluator) {
  std::vector<Point> starts{space.origin()};
  if (task.hint) {
    const Point near = task.space.nearest(*task.hint);
    if (near != space.origin() && space.allows(near)) starts.push_back(near);
  }
  return findBest(*makeStrategy(task.settings.search, space, seedFor(task.key)), evaluator, starts);
}

/// The first of a random order that runs and passes the checks.
std::optional<RaceResult> drawWinner(const TuningTask& task, const SearchSpace& space, OutputCheck& check) {
  check.setReference(task.space.defaultCandidate());
  Random random(seedFor(task.key, *task.settings.shuffle));
  std::vector<Point> points = space.draw(shuffleDraws, random);
  points.push_back(space.origin());
  for (const Point& point : points) {
    const Candidate candidate = *task.space.at(point);
    if ((check.hasReference() || check.setReference(candidate)) && check.accepts(candidate)) return RaceResult{point};
  }
  return std::nullopt;
}

}  // namespace

TuningOutcome tuneKernel(const TuningTask& task) {
  TuningOutcome outcome{task.space.defaultCandidate(), task.kernel.numerics()};
  const SearchSpace space = searchable(task.space);
  if (space.hasOnlyOrigin()) return outcome;

  const ProfilerRange range(task.key);
  std::optional<Backup> backup;
  try {
    backup.emplace(task.kernel, task.backend, task.stream);
  } catch (const OutOfMemory& error) {
    task.log.warn(
        fmt::format("{} is pinned to its default, since neither the device nor the host has room for a backup "
                    "of its buffers: {}",
                    describe(task.key), error.what()));
    outcome.pinned = true;
    return outcome;
  }

  TrialRunner runner(task, *backup);
  OutputCheck check(task, *backup, runner);
  KernelEvaluator evaluator(task, runner, check);
  const std::optional<RaceResult> result =
      task.settings.shuffle ? drawWinner(task, space, check) : searchForWinner(task, space, evaluator);
  backup->finish();
  if (!result) {
    throw Error(
        fmt::format("no candidate of {} can run; the first to fail was {}", describe(task.key), runner.firstRefusal()));
  }
  outcome.winner = *task.space.at(result->winner);
  outcome.numerics = check.numerics();
  outcome.finding = check.report();
  outcome.seconds = result->seconds;
  outcome.candidatesTimed = static_cast<std::int64_t>(result->pointsTimed);
  return outcome;
}

}  // namespace reprotune::detail

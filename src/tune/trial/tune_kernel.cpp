#include "tune/trial/tune_kernel.hpp"

#include <chrono>

#include <fmt/core.h>

#include "tune/search/race.hpp"
#include "tune/trial/backup.hpp"
#include "tune/trial/searchable.hpp"

namespace reprotune::detail {
namespace {

class Trials final : public Evaluator {
 public:
  Trials(const TuningTask& task, Backup& backup) : task_(task), backup_(backup) {}

  std::optional<double> sample(const Point& point) override {
    const Candidate candidate = *task_.space.at(point);
    backup_.rewind();
    try {
      const double seconds =
          task_.backend.time([&] { task_.kernel.apply(candidate.param(task_.stream)); }, 1, task_.stream);
      task_.log.note(2, fmt::format("{}: {}: {:.2f} us", describe(task_.key), toString(candidate), seconds * 1e6));
      return seconds;
    } catch (const CandidateRefused& refusal) {
      if (firstCause.empty()) firstCause = fmt::format("{}: {}", toString(candidate), refusal.what());
      return std::nullopt;
    }
  }

  double budgetUsed() override {
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start_;
    return elapsed.count() / task_.settings.tuneBudgetMs;
  }

  std::string firstCause;

 private:
  const TuningTask& task_;
  Backup& backup_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

TuningOutcome tuneKernel(const TuningTask& task) {
  TuningOutcome outcome{task.space.defaultCandidate(), task.kernel.numerics()};
  const SearchSpace space = searchable(task.space);
  if (!space.after(space.origin())) return outcome;

  std::optional<Backup> backup;
  try {
    backup.emplace(task.kernel, task.backend, task.stream);
  } catch (const OutOfMemory& error) {
    task.log.warn(fmt::format("{} is pinned to its default, since its buffers cannot be saved: {}", describe(task.key),
                              error.what()));
    outcome.pinned = true;
    return outcome;
  }

  Trials trials(task, *backup);
  std::optional<RaceResult> result;
  if (task.settings.shuffle) {
    Random random(seedFor(task.key, *task.settings.shuffle));
    for (const Point& point : space.draw(64, random)) {
      if (!result && trials.sample(point)) result = {point};
    }
  } else {
    std::vector<Point> starts{space.origin()};
    if (task.hint && space.allows(task.space.nearest(*task.hint))) starts.push_back(task.space.nearest(*task.hint));
    result = findBest(*makeStrategy(task.settings.search, space, seedFor(task.key)), trials, starts);
  }
  backup->finish();
  if (!result) {
    throw Error(fmt::format("no candidate of {} can run; the first was {}", describe(task.key), trials.firstCause));
  }
  outcome.winner = *task.space.at(result->winner);
  outcome.seconds = result->seconds;
  outcome.candidatesTimed = static_cast<std::int64_t>(result->pointsTimed);
  return outcome;
}

}  // namespace reprotune::detail

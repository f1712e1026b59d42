#include "tune/trial/evaluator.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "tune/cache/format.hpp"
#include "tune/trial/searchable.hpp"

namespace reprotune::detail {
namespace {

/// Starting and stopping a timer adds microseconds to a sample, which would hide the differences of a shorter kernel.
constexpr double shortSeconds = 25e-6;
/// Calls in a row go on for about this long. What the timer adds is then small, and the same for all candidates.
constexpr double rowSeconds = 40e-6;
constexpr double mostInARow = 8;
constexpr double loadingSeconds = 200e-6;  ///< A row of calls that takes the host longer may have loaded code.
/// A search that stops early misses a narrow peak in about one small space of 20. So a space of up to this many points
/// is finished, for as long as the search has taken less than this share of the budget, compiling included.
constexpr double mostToFinish = 64, cheapShare = 0.0025;

}  // namespace

Candidate shareCandidate(Team& team, const Candidate& leaders) {
  if (team.size() == 1) return leaders;
  Entry carrier;
  carrier.candidate = leaders;
  return parseEntry(team.share(0, [&] { return formatEntry(carrier); })).candidate;
}

std::optional<double> KernelEvaluator::sample(const Point& point) {
  const std::size_t index = enrolled(point);
  const std::optional<double> seconds = command(Order::time, index);
  if (seconds && task_.log.shows(2)) {
    task_.log.note(
        2, fmt::format("{}: {}: {:.2f} us", describe(task_.key), toString(entrants_[index].candidate), *seconds * 1e6));
  }
  clock_.showProgress(entrants_.size());
  return seconds;
}

bool KernelEvaluator::mayWin(const Point& point) {
  return !offered_.isLeftOut(*offered_.at(point)) && command(Order::check, enrolled(point)).has_value();
}

/// The library's own kernels are left out, since their best shapes lie on broad plateaus.
bool KernelEvaluator::isCheapToFinish() const {
  if (task_.proved || clock_.elapsedSeconds() > cheapShare * 1e-3 * task_.settings.tuneBudgetMs) return false;
  const SearchSpace space = searchable(offered_);
  return (space.listed.empty() ? space.productSize() : static_cast<double>(space.listed.size())) <= mostToFinish;
}

std::size_t KernelEvaluator::batchSize() const { return std::max(task_.kernel.preparesAtOnce(), 1U); }

void KernelEvaluator::prepare(const std::vector<Point>& points) {
  for (const Point& point : points) enrolled(point);
  command(Order::prepare, 0);
}

std::size_t KernelEvaluator::enrolled(const Point& point) {
  const std::size_t index = std::ranges::find(points_, point) - points_.begin();
  if (index == points_.size()) command(Order::enrol, index, *offered_.at(points_.emplace_back(point)));
  return index;
}

std::optional<double> KernelEvaluator::command(Order order, std::size_t index, const Candidate& leaders) {
  task_.team.largest({static_cast<double>(order), static_cast<double>(index)});
  return carryOut(order, index, leaders);
}

void KernelEvaluator::follow() {
  while (true) {
    const Team::Ballot told = task_.team.largest({});
    const auto order = static_cast<Order>(static_cast<int>(told[0]));
    if (order == Order::stop) return;
    carryOut(order, static_cast<std::size_t>(told[1]), {});
  }
}

/// Nothing if the candidate fails on any rank.
std::optional<double> KernelEvaluator::carryOut(Order order, std::size_t index, const Candidate& leaders) {
  if (order == Order::enrol) {
    enrol(leaders);
  } else if (order == Order::prepare) {
    std::vector<Candidate> batch;
    for (Entrant& entrant : entrants_) {
      if (!std::exchange(entrant.prepared, true) && entrant.usable) batch.push_back(entrant.candidate);
    }
    task_.team.each([&] {
      if (!batch.empty()) clock_.excuse([&] { task_.kernel.prepare(batch); });
    });
  } else if (Entrant& entrant = entrants_[index]; order == Order::time) {
    return time(entrant);
  } else if (entrant.usable && (entrant.vetted || vet(entrant, 1))) {
    const bool isReference = !task_.team.any(entrant.candidate != trials_.reference());
    if (isReference || check_.accepts(entrant.candidate)) return 0;
  }
  return std::nullopt;
}

/// The first entrant is the reference, which is each rank's own.
void KernelEvaluator::enrol(const Candidate& leaders) {
  if (entrants_.empty()) return entrants_.push_back({trials_.reference(), true, true, true});
  const Candidate shared = shareCandidate(task_.team, leaders);
  std::optional<Candidate> own;
  const bool usable = task_.team.all([&] {
    own = task_.space.fitted(shared);
    return own && !trials_.runner().avoids(*own);
  });
  entrants_.push_back({own.value_or(shared), usable});
}

/// A candidate's first run, which shows whether it can run at all, and decides the kernels that are nested in it.
std::optional<double> KernelEvaluator::vet(Entrant& entrant, int calls) {
  const TrialRunner::Outcome outcome = trials_.run({.candidate = entrant.candidate,
                                                    .timedCalls = task_.settings.shuffle ? 0 : calls,
                                                    .poisoned = trials_.poisons(),
                                                    .watch = Watch::Mode::mark,
                                                    .isCompared = check_.checksAll()});
  entrant.vetted = true;
  entrant.usable = outcome.refusal == Refusal::none && (!check_.checksAll() || check_.passes(entrant.candidate));
  return entrant.usable ? std::optional(outcome.seconds) : std::nullopt;
}

std::optional<double> KernelEvaluator::time(Entrant& entrant) {
  if (!entrant.usable) return std::nullopt;
  std::optional<double> seconds = entrant.vetted ? trials_.time(entrant.candidate, std::max(callsEach_, 1))
                                  : callsEach_ > 1 && check_.isFunctor() ? timeFirstInARow(entrant)
                                                                         : timeFirst(entrant);
  if (seconds && callsEach_ == 0) {
    const bool inARow = task_.kernel.repeatable() && task_.settings.timing == Timing::warm && *seconds < shortSeconds;
    const int calls = static_cast<int>(std::min(std::ceil(rowSeconds / *seconds), mostInARow));
    callsEach_ = task_.team.any(!inARow) ? 1 : calls;
    if (callsEach_ != 1) seconds = trials_.time(entrant.candidate, callsEach_);
  }
  if (seconds) fastest_ = std::min(fastest_, *seconds);
  return seconds;
}

/// A functor's first run is neither compared nor marked, so it can be a sample like any other unless it loads code.
std::optional<double> KernelEvaluator::timeFirstInARow(Entrant& entrant) {
  const std::optional<double> first = vet(entrant, callsEach_);
  const TrialRunner& runner = trials_.runner();
  if (!first || !task_.team.any(runner.waitedForHost() || runner.lastHostSeconds() > loadingSeconds)) return first;
  clock_.excuse(runner.lastHostSeconds());
  return trials_.time(entrant.candidate, callsEach_);
}

/// Code is loaded or compiled at its first launch, which then says nothing of its speed unless it was fast, or too slow
/// for its time on the host to explain. What that launch took beyond the next is not charged to the budget.
std::optional<double> KernelEvaluator::timeFirst(Entrant& entrant) {
  const Candidate& candidate = entrant.candidate;
  const std::optional<double> first = vet(entrant, 1);
  if (!first) return std::nullopt;
  TrialRunner& runner = trials_.runner();
  const bool isNewCode = variants_.insert(toString(Candidate{candidate.block, {}, 0, candidate.knobs})).second;
  const double excess = isNewCode && *first > 1.05 * fastest_ ? *first - fastest_ : 0;
  // Other ranks spend time that this one cannot see.
  const bool isHopeless = task_.team.size() == 1 && *first - runner.lastHostSeconds() > 1.05 * fastest_;
  const double excused = isHopeless ? std::min(excess, runner.lastHostSeconds()) : excess;
  clock_.excuse(excused);
  const bool isInDoubt = runner.waitedForHost() || (excess > 0 && task_.team.leads() && budgetUsed() < 1);
  const bool again = task_.team.any(callsEach_ != 1 || runner.watch().marksCost() || (isInDoubt && !isHopeless));
  const std::optional<double> seconds = again ? trials_.time(candidate, std::max(callsEach_, 1)) : first;
  if (seconds && !isHopeless) clock_.excuse(std::clamp(*first - *seconds, 0.0, excess) - excused);
  return seconds;
}

}  // namespace reprotune::detail

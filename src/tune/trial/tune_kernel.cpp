#include "tune/trial/tune_kernel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "tune/trial/evaluator.hpp"
#include "tune/trial/profiler_range.hpp"
#include "tune/trial/searchable.hpp"

namespace reprotune::detail {
namespace {

constexpr std::size_t shuffleDraws = 256;
/// How many candidates are tried as the reference where the default cannot run.
constexpr int mostStandIns = 256;

class Tuning {
 public:
  Tuning(const TrialTask& task, const Advice& advice, Experience& experience)
      : task_(task),
        team_(task.team),
        advice_(advice),
        experience_(experience),
        offered_(task.space),
        outcome_{task.space.defaultCandidate(), numericsOf(task.standard)} {}

  TuningOutcome run() {
    bool hasChoice = false;
    if (team_.leads()) team_.attempt([&] { hasChoice = !searchable(offered_).hasOnlyOrigin(); });
    bool declaresNothing = !task_.declared.allowTrials();
    hasOutputs_ = task_.declared.hasOutputs;
    bool hasElements = std::ranges::any_of(task_.declared.buffers,
                                           [](const auto& buffer) { return buffer.role != BufferRole::scratch; });
    team_.spread(hasChoice, declaresNothing, hasOutputs_, hasElements);
    if (!hasChoice) return ending(evidence::only);
    if (declaresNothing) return ending(evidence::noBuffers);
    if (hasOutputs_ ? !hasElements : task_.standard == Standard::cautious) return ending(evidence::awaited);

    const ProfilerRange range(task_.key);
    offered_.leaveOut(advice_.rejected);
    try {
      const std::string shortage = beginSearch();
      TuningOutcome outcome = shortage.empty() ? runTrials() : endForLackOfRoom(shortage);
      // It would undo a run that has to stand.
      if (!outcome.launched) team_.each([&] { endSearch(); });
      return outcome;
    } catch (...) {
      try {
        endSearch();
      } catch (...) {
        // The exception that is ending the search says more than this one.
      }
      throw;
    }
  }

 private:
  /// Returns why not, if memory is short.
  std::string beginSearch() {
    std::string shortage;
    team_.attempt([&] {
      shortage = shortageDuring([&] { task_.kernel.beginSearch(); });
      owesEndSearch_ = shortage.empty();
    });
    return team_.firstText(shortage);
  }

  void endSearch() {
    if (std::exchange(owesEndSearch_, false)) task_.kernel.endSearch();
  }

  TuningOutcome runTrials() {
    Trials trials(task_, Trials::Purpose::search, experience_, task_.standard == Standard::cautious);
    if (!trials.shortage().empty()) return endForLackOfRoom(trials.shortage());
    if (const std::string shortage = open(trials); !shortage.empty()) {
      trials.restore();
      return endForLackOfRoom(shortage);
    }
    if (!trials.alarm().empty()) {
      trials.keep();
      outcome_.launched = true;
      outcome_.winner = trials.reference();
      return ending(evidence::undeclared, trials.alarm());
    }
    TuningClock clock(task_, trials.runner());  // After the default's first run, which may load or compile code.
    OutputCheck check(task_, trials);
    const std::string_view found = search(trials, check, clock);
    trials.restore();
    return ending(found, outcome_.finding);
  }

  TuningOutcome endForLackOfRoom(const std::string& shortage) {
    const std::string key = describe(task_.key);
    if (team_.leads()) {
      task_.log.warnOnce("no room " + key,
                         fmt::format("{} is pinned to its default, since there is no room for two copies of its "
                                     "buffers: {}",
                                     key, shortage));
    }
    return ending(evidence::none, "memory was short");
  }

  /// With the default or, if that is refused, the first candidate in the space's order that is not. Returns why not
  /// if the default lacks memory, which may be only what the copies have taken.
  std::string open(Trials& trials) {
    const SearchSpace space = searchable(offered_);
    std::optional<Candidate> reference = outcome_.winner;
    start_ = space.origin();
    for (int tries = 0; tries < mostStandIns; ++tries) {
      if (!team_.any(!reference)) {
        team_.each([&] { task_.kernel.prepare({&*reference, 1}); });
        Refusal refusal = trials.open(*reference);
        // Its `apply` may only have found an error that the program had left pending.
        if (tries == 0 && refusal == Refusal::passing) refusal = trials.open(*reference);
        if (refusal == Refusal::none) return "";
        // A stand-in for a default that lacks memory today would set the bits for good.
        std::string shortage = team_.firstText(tries == 0 ? shortageIn(trials.runner().lastCause()) : "");
        if (!shortage.empty()) return shortage;
      }
      std::optional<Point> next;
      if (team_.leads()) team_.attempt([&] { next = space.after(start_); });
      if (!team_.any(next.has_value())) break;
      start_ = next.value_or(start_);
      const Candidate shared = shareCandidate(team_, next ? *offered_.at(*next) : Candidate());
      team_.attempt([&] { reference = task_.space.fitted(shared); });
    }
    throwNoneRuns(trials);
  }

  static std::string shortageIn(const std::exception_ptr& cause) {
    try {
      if (cause) std::rethrow_exception(cause);
    } catch (const CandidateRefused&) {
      // The only other kind of refusal.
    } catch (const std::exception& error) {
      return fmt::format("its default has run out of memory ({})", error.what());
    }
    return "";
  }

  [[noreturn]] void throwNoneRuns(Trials& trials) {
    throw Error(fmt::format("no candidate of {} can run{}; the first to fail was {}", describe(task_.key),
                            team_.size() > 1 ? " on all its ranks" : "",
                            team_.firstText(trials.runner().firstRefusal())));
  }

  /// Returns the evidence.
  std::string_view search(Trials& trials, OutputCheck& check, TuningClock& clock) {
    outcome_.winner = trials.reference();
    const bool standsIn = team_.any(outcome_.winner != task_.space.defaultCandidate());
    if (check.isRacy()) outcome_.numerics = Numerics::racy;
    if (check.isRacy() && task_.standard != Standard::racy) {
      outcome_.finding = "the default gives other bits each time it runs";
      if (!task_.mayRace() || !check.canCompare()) return evidence::racy;
    }
    // With an infinite tolerance there are no values to compare, and so none to wait for.
    const bool needsEvidence =
        hasOutputs_ && !task_.proved && check.canCompare() &&
        team_.any(fixesBits(task_.standard) || !std::isinf(task_.kernel.tolerance().value_or(0)));
    const bool lacksEvidence = needsEvidence && !trials.isInformative();
    if (standsIn) {
      outcome_.finding = "the default cannot run";
      if (team_.leads() && !task_.proved) {
        task_.log.warn(
            fmt::format("{} cannot run with its default, so {} stands in for it; list valid values first, or use "
                        "TuneSpace::defaults",
                        describe(task_.key), toString(outcome_.winner)));
      }
      // No probe can check a winner without the default, so an unknown kernel gets none.
      if (lacksEvidence || task_.standard == Standard::cautious) return evidence::standIn;
    }
    if (lacksEvidence) return evidence::awaited;
    if (team_.any(trials.runner().watch().sawStaticShared()) && !standsIn && offered_.keepToDefaultBlock() &&
        team_.leads()) {
      task_.log.noteOnce("static shared " + task_.key.name,
                         fmt::format("{} has static shared memory, so only its default block is tried; list the blocks "
                                     "that it can take with TuneSpace::blocks",
                                     describe(task_.key)));
    }

    KernelEvaluator evaluator(task_, offered_, trials, check, clock);
    std::optional<RaceResult> result;
    bool timedAlone = false, defaultWon = false;
    if (team_.leads()) {
      team_.attempt([&] {
        result = task_.settings.shuffle ? draw(evaluator) : race(evaluator);
        if (!result && offered_.isLeftOut(outcome_.winner)) result = RaceResult{start_};  // Nothing else passes.
        if (!result) return;
        outcome_.winner = *offered_.at(result->winner);
        outcome_.seconds = result->seconds;
        outcome_.defaultSeconds = standsIn ? 0 : result->defaultSeconds;
        outcome_.candidatesTimed = static_cast<std::int64_t>(result->pointsTimed);
        outcome_.starved = result->ranOutOfTime && result->pointsTimed == 2;
        defaultWon = result->winner == start_ && !standsIn;
        timedAlone = defaultWon && result->pointsTimed == 1 && result->ranOutOfTime;
      });
    }
    evaluator.follow();
    bool hasWinner = result.has_value();
    team_.spread(hasWinner, defaultWon, timedAlone);
    if (!hasWinner) throwNoneRuns(trials);
    if (const std::string found = check.report(true); !found.empty()) outcome_.finding = found;
    if (defaultWon) return timedAlone ? evidence::outOfBudget : evidence::fastest;
    if (!hasOutputs_ || !check.canCompare()) return evidence::unchecked;
    return check.needsSameBits() ? evidence::bits : evidence::tolerance;
  }

  std::optional<RaceResult> race(Evaluator& evaluator) const {
    const SearchSpace space = searchable(offered_);
    std::vector<Point> starts{start_};
    if (advice_.hint) {
      const Point near = offered_.nearest(*advice_.hint);
      if (near != start_ && space.allows(near)) starts.push_back(near);
    }
    return findBest(*makeStrategy(task_.settings.search, space, seedFor(task_.key)), evaluator, starts);
  }

  /// The first of a random order that runs and passes the checks.
  std::optional<RaceResult> draw(Evaluator& evaluator) const {
    Random random(seedFor(task_.key, *task_.settings.shuffle));
    evaluator.prepare({start_});
    for (const Point& point : searchable(offered_).draw(shuffleDraws, random)) {
      if (evaluator.mayWin(point)) return RaceResult{point};
    }
    return RaceResult{start_};
  }

  TuningOutcome ending(std::string_view found, const std::string& finding = "") {
    outcome_.evidence = found;
    outcome_.finding = found == evidence::awaited && task_.standard == Standard::cautious
                           ? fmt::format("its numerics are unknown, so it needs {} distinct floats", enoughDistinct)
                           : finding;
    return outcome_;
  }

  const TrialTask& task_;
  Team& team_;
  const Advice& advice_;
  Experience& experience_;
  OfferedSpace offered_;
  TuningOutcome outcome_;
  Point start_;  ///< The reference's, on the leading rank.
  bool hasOutputs_ = false;
  bool owesEndSearch_ = false;
};

}  // namespace

TuningOutcome tuneKernel(const TrialTask& task, const Advice& advice, Experience& experience) {
  return Tuning(task, advice, experience).run();
}

}  // namespace reprotune::detail

#include "tune/decide/policy.hpp"

#include <algorithm>

namespace reprotune::detail {

bool isOpen(const Entry& entry, const Situation& situation) {
  if (!(isWeak(entry) || situation.isOutdated) || !situation.allowsTrials) return false;
  // A shuffled cache is to replay as it is, once the run that fills it has drawn.
  if (entry.shuffleSeed && !(situation.shuffles && entry.evidence == evidence::awaited)) return false;
  if (situation.own == Standard::cautious && !situation.hasOutputs) return false;
  if (!canTuneUnnoticed(entry)) return fixesBits(situation.own) && situation.isDefault;
  // A kernel that now allows other bits would get them from an entry that has given the default's.
  return situation.own != Standard::tolerance || promisesNoBits(entry);
}

Standard standardFor(const Entry& entry, Standard own) {
  const Standard recorded = standardOf(entry.numerics);
  // With no default to fall back on, a stand-in must run even where it cannot be probed.
  if (entry.evidence == evidence::standIn) own = std::max(own, Standard::bits);
  return fixesBits(recorded) ? own : std::max(recorded, own);
}

Step policyFor(const Entry& entry, const Situation& situation) {
  const Standard standard = standardFor(entry, situation.own);
  if (situation.fit == Situation::Fit::stale) return Step::replace;
  if (standard == Standard::racy && situation.level != Determinism::off) {
    // The kernel may have been mended since.
    return situation.fromEarlierRun && situation.commits ? Step::replace : Step::refuse;
  }
  if (situation.fit == Situation::Fit::notThisCall) return Step::useDefault;
  // The kernel's author has named another default since, and vouches for that one alone.
  const bool isFormerDefault = fixesBits(standard) && saysDefault(entry) && !situation.isDefault;
  if (!situation.commits) return isFormerDefault ? Step::useDefault : Step::use;

  if (isOpen(entry, situation)) {
    if (situation.mayWait && !situation.gaveUp) {
      // What was rejected may be the default, which a look would run.
      return situation.proved || !situation.hasOutputs || entry.evidence == evidence::rejected ? Step::retune
                                                                                               : Step::look;
    }
    if (situation.own == Standard::tolerance && !situation.willBeUndone) return Step::pin;
  }
  if (entry.evidence == evidence::only && situation.isDefault) return Step::use;
  if (situation.proved || situation.settled || standard == Standard::racy) return Step::use;
  if (situation.mayWait && situation.allowsTrials && situation.hasOutputs) return Step::probe;
  // The trials of an outer kernel must repeat its first run, in which that probe may have been.
  if (situation.undecided && situation.willBeUndone) return Step::useDefault;
  // A winner whose numerics are stated may skip a probe, but not all of them.
  const bool needsProbe =
      standard == Standard::cautious || (standard == Standard::bits && situation.hasOutputs && !situation.allowsTrials);
  return isFormerDefault || (needsProbe && !situation.isDefault) ? Step::useDefault : Step::use;
}

}  // namespace reprotune::detail

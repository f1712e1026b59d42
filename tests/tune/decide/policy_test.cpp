#include "tune/decide/policy.hpp"

#include "support/support.hpp"

namespace reprotune::test {
namespace {

using detail::Situation;
using detail::Standard;
using detail::Step;

struct PolicyRow {
  const char* what;
  detail::Entry entry;
  Situation situation;
  Step expected;
};

detail::Entry entryOf(Numerics numerics, std::string_view evidence, bool pinned = false, bool shuffled = false) {
  detail::Entry entry;
  entry.numerics = numerics;
  entry.evidence = evidence;
  entry.pinned = pinned;
  if (shuffled) entry.shuffleSeed = 1;
  return entry;
}

void expectSteps(const std::vector<PolicyRow>& rows) {
  for (const PolicyRow& row : rows) EXPECT_EQ(policyFor(row.entry, row.situation), row.expected) << row.what;
}

TEST(Policy, AWinnerIsProbedUntilItSettles) {
  const detail::Entry bits = entryOf(Numerics::invariant, "bits"),
                      close = entryOf(Numerics::orderDependent, "tolerance");
  expectSteps({
      {"unsettled", bits, {}, Step::probe},
      {"settled", bits, {.settled = true}, Step::use},
      {"the library's", bits, {.proved = true}, Step::use},
      {"a read-only run", bits, {.commits = false}, Step::use},
      {"no other candidate", entryOf(Numerics::invariant, "only"), {.isDefault = true}, Step::use},
      {"once the only candidate, and the default", entryOf(Numerics::invariant, "only"), {}, Step::probe},
      {"a former default, in a hurry",
       entryOf(Numerics::invariant, "default"),
       {.own = Standard::bits, .mayWait = false},
       Step::useDefault},
      {"a former default, read-only", entryOf(Numerics::invariant, "default"), {.commits = false}, Step::useDefault},
      {"a stand-in, in a hurry", entryOf(Numerics::invariant, "stand-in"), {.mayWait = false}, Step::use},
      {"a default, against itself", entryOf(Numerics::invariant, "default"), {.isDefault = true}, Step::probe},
      {"unknown, in a hurry", bits, {.mayWait = false}, Step::useDefault},
      {"unknown, with no way back", bits, {.allowsTrials = false}, Step::useDefault},
      {"invariant, in a hurry", bits, {.own = Standard::bits, .mayWait = false}, Step::use},
      {"invariant, with no way back", bits, {.own = Standard::bits, .allowsTrials = false}, Step::useDefault},
      {"its own bits, with no way back", close, {.allowsTrials = false}, Step::use},
      {"nothing to compare", bits, {.own = Standard::bits, .hasOutputs = false}, Step::use},
      {"recorded with its own bits, in a hurry", close, {.mayWait = false}, Step::use},
  });
}

TEST(Policy, AnEntryThatCannotRunIsAvoidedOrReplaced) {
  const detail::Entry bits = entryOf(Numerics::invariant, "bits"), racy = entryOf(Numerics::racy, "racy");
  expectSteps({
      {"stale", bits, {.fit = Situation::Fit::stale, .settled = true}, Step::replace},
      {"another call's", bits, {.fit = Situation::Fit::notThisCall, .settled = true}, Step::useDefault},
      {"racy", racy, {}, Step::refuse},
      {"racy under replay", racy, {.level = Determinism::replay}, Step::refuse},
      {"racy under off", racy, {.level = Determinism::off}, Step::use},
      {"racy in an earlier run", racy, {.fromEarlierRun = true}, Step::replace},
      {"the same, read-only", racy, {.fromEarlierRun = true, .commits = false}, Step::refuse},
  });
}

TEST(Policy, AWeakEntryIsTriedAgainWhereNoBitsCanChange) {
  const detail::Entry pinned = entryOf(Numerics::invariant, "none", true),
                      pinnedSum = entryOf(Numerics::orderDependent, "none", true),
                      awaitedSum = entryOf(Numerics::orderDependent, "awaited", true),
                      drawn = entryOf(Numerics::invariant, "awaited", true, true);
  constexpr Standard sum = Standard::tolerance;
  expectSteps({
      {"pinned", pinned, {.isDefault = true}, Step::look},
      {"pinned and settled", pinned, {.isDefault = true, .settled = true}, Step::look},
      {"timed alone", entryOf(Numerics::invariant, "budget"), {.isDefault = true}, Step::look},
      {"once the only candidate",
       entryOf(Numerics::invariant, "only"),
       {.isDefault = true, .isOutdated = true},
       Step::look},
      {"the library's", pinned, {.own = Standard::bits, .isDefault = true, .proved = true}, Step::retune},
      {"in a hurry", pinned, {.isDefault = true, .mayWait = false}, Step::use},
      {"given up", pinned, {.isDefault = true, .settled = true, .gaveUp = true}, Step::use},
      {"with no way back", pinned, {.isDefault = true, .allowsTrials = false}, Step::use},
      {"unknown, with no outputs", pinned, {.isDefault = true, .hasOutputs = false}, Step::use},
      {"now allowed other bits", pinned, {.own = sum, .isDefault = true, .settled = true}, Step::use},
      {"a pinned sum", pinnedSum, {.own = sum, .isDefault = true, .settled = true}, Step::use},
      {"a pinned sum, now held to its bits", pinnedSum, {.isDefault = true}, Step::look},
      {"an awaited sum", awaitedSum, {.own = sum, .isDefault = true}, Step::look},
      {"an awaited sum, in a hurry", awaitedSum, {.own = sum, .isDefault = true, .mayWait = false}, Step::pin},
      {"the same, inside a trial",
       awaitedSum,
       {.own = sum, .isDefault = true, .mayWait = false, .willBeUndone = true},
       Step::use},
      {"shuffled", drawn, {.isDefault = true, .settled = true}, Step::use},
      {"shuffled, and yet to draw", drawn, {.isDefault = true, .shuffles = true}, Step::look},
      {"refuted", entryOf(Numerics::invariant, "refuted"), {.isDefault = true, .settled = true}, Step::use},
  });
}

}  // namespace
}  // namespace reprotune::test

#include "tune/decide/miss.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "tune/base/clock.hpp"
#include "tune/base/text.hpp"
#include "tune/decide/vouched.hpp"
#include "tune/trial/output_check.hpp"
#include "tune/trial/searchable.hpp"

namespace reprotune::detail {
namespace {

/// Two builds whose spaces share no candidate would otherwise replace each other's entries for ever.
constexpr int mostReplacements = 8;
/// Of a decision that is withdrawn already. Each of a program's threads may reject it once.
constexpr int mostRejections = 256;
constexpr int firstLookGap = 8;
/// Calls of two kinds may each be heavier for the other's winner, so a run retunes a key only so often for that.
constexpr std::size_t mostDecisionsToRetime = 4;

/// A sum that is not looked at must keep its default for good, so it is looked at for longer than other kernels.
int looksInARow(Standard standard) { return standard == Standard::tolerance ? 256 : Checks::launchesToSettle; }

/// Whether the outputs are enough in number for any data to make a launch informative.
bool canBeInformative(const Declarations& declared, Standard standard) {
  std::size_t floats = 0;
  for (const auto& [range, role] : declared.buffers) {
    if (role != BufferRole::scratch && range.byValue != nullptr) return true;
    if (role != BufferRole::scratch && isFloating(range.type)) floats += range.bytes() / sizeOf(range.type);
  }
  return standard != Standard::cautious || floats == 0 || floats >= enoughDistinct;
}

using Verdict = ProbeResult::Verdict;

void requireThisBackend(const Entry& entry, const Services& services) {
  const Settings& settings = services.settings;
  const bool otherBackend = !settings.device.empty() && settings.device != services.device.model &&
                            (services.device.backend == BackendKind::host || settings.device == "host");
  if (!entry.backendOnly || !otherBackend) return;
  throw Error(fmt::format("the entry of {} picks a variant ({}) whose bits only '{}' can give; run it there",
                          describe(entry.key), toString(entry.candidate), entry.key.device));
}

}  // namespace

Miss::Miss(Services& services, Team& team, Tunable& kernel, const LaunchId& id, const LaunchOptions& options)
    : services_(services), team_(team), kernel_(kernel), id_(id), options_(options) {
  team.attempt([&] {
    if (services.hasGpu()) pendingError_.emplace();
  });
  const Plan* const plan = services.hits.find(id);
  lookIsDue_ = plan != nullptr && plan->timer.isDue();
}

std::optional<LaunchResult> Miss::serve() {
  const bool outerTried = gpu::triedToLaunch;  // By the `apply` in which this launch is nested.
  std::optional<Choice> choice = serveVouched();
  if (!choice) {
    buildSpace();
    choice = id_.launches() ? decideAndApply() : id_.errand() == Errand::decide ? decide() : find();
    if (!choice) return choice;
    const Decision& decision = accept();
    if (services_.recorder && id_.errand() != Errand::find)
      services_.recorder->launched(decision.entry, kernel_, *choice);
    // `find` must leave a look that is due to the next `decide`.
    choice->settled = !(lookIsDue_ && id_.errand() == Errand::find) && publish();
    choice = withTimes(*choice, decision.entry);
  }
  gpu::triedToLaunch = outerTried;
  if (const char* lost = pendingError_ ? pendingError_->putBack() : nullptr) {
    services_.log.warn(
        fmt::format("{} was pending before {} was launched; a refused candidate has overwritten it, so the "
                    "program will find cudaErrorInvalidValue instead",
                    lost, describe(call_ ? call_->key() : id_.format(services_.deviceModel))));
  }
  return choice;
}

void Miss::reject(std::string_view reason) {
  buildSpace();
  const Watch::Pause pause;
  if (!resolver_->lookUp()) throw Error(fmt::format("{} has no decision to reject", describe(call_->key())));
  situation_ = assess();
  const bool isWithdrawn = entry().evidence == evidence::rejected;
  team_.each([&] {
    int before = 0;
    accept().update([&](Progress& progress) { before = progress.rejections++; });
    // The key has fallen back on its default, so the caller would decide and reject for ever.
    if (isWithdrawn ? before >= mostRejections
                    : chosen_ && std::ranges::count(services_.ledger.rejected(call_->key()), *chosen_) != 0) {
      throw Error(fmt::format("{} is rejected again with {}: {}; tuning has found nothing to take its place",
                              describe(call_->key()), toString(entry().candidate), printable(reason)));
    }
    if (chosen_ && !isWithdrawn) services_.ledger.reject(call_->key(), *chosen_);
  });
  if (isWithdrawn) return;
  resolver_->reject(team_.firstText(printable(reason)));
  resolver_->resolve();
  situation_ = assess();
  accept();
  publish();
}

std::optional<Miss::Choice> Miss::serveVouched() {
  if (team_.isCollective() || services_.hits.find(id_) != nullptr) return std::nullopt;
  const std::optional<Plan> plan = vouchedPlan(services_, kernel_, id_);
  if (!plan) return std::nullopt;
  Choice choice = plan->result;
  choice.param.stream = options_.stream;
  // What follows a refusal takes the space, so `apply` deals with it.
  if (id_.launches()) refusal_ = tryApply(choice.param);
  if (refusal_.kind != Refusal::none) {
    refusedCandidate_ = plan->decision->entry.candidate;
    return std::nullopt;
  }
  if (services_.recorder && id_.errand() != Errand::find)
    services_.recorder->launched(plan->decision->entry, kernel_, choice);
  services_.hits.insert(id_, *plan);
  return choice;
}

void Miss::buildSpace() { resolver_.emplace(call_.emplace(services_, team_, kernel_, id_, options_)); }

Miss::Choice Miss::decideAndApply() {
  Choice choice = decide();
  for (bool mayRecover = true; !choice.launched && !apply(choice, mayRecover); mayRecover = false) {
    choice = decide();
    if (!team_.any(call_->declared().advances())) continue;
    throw Error(
        fmt::format("the device refused the cached entry of {}, perhaps after part of apply had updated its "
                    "buffers; the key has a new decision, so run again",
                    describe(call_->key())));
  }
  choice.launched = true;
  return choice;
}

std::optional<Miss::Choice> Miss::find() {
  if (!resolver_->lookUp()) return std::nullopt;
  situation_ = assess();
  situation_.mayWait = false;
  const Step step = policyFor(entry(), situation_);
  return step == Step::use || step == Step::useDefault ? take(step) : std::nullopt;
}

Miss::Choice Miss::decide() {
  const Watch::Pause pause;
  pause_ = &pause;
  const double start = monotonicSeconds();
  for (int replacements = 0; replacements <= mostReplacements; ++replacements) {
    resolver_->resolve();
    situation_ = assess();
    std::optional<Choice> choice = afterOwnDecision();
    if (!choice) {
      Step step = policyFor(entry(), situation_);
      if (needsIdleStream(step) && !call_->awaitStream(false)) {
        situation_.mayWait = false;
        step = policyFor(entry(), situation_);
      }
      choice = take(step);
    }
    if (!choice) continue;
    const double programs = launchSeconds_ + std::exchange(call_->waitedSeconds, 0);
    if (!TrialScope::isActive()) services_.ledger.addTuningTime(monotonicSeconds() - start - programs);
    return *choice;
  }
  throw Error(
      fmt::format("others keep committing entries of {} that do not fit here: {}; launches whose spaces differ "
                  "need different keys or versions",
                  describe(call_->key()), misfit_));
}

/// Fits the entry to this call, and finds what the policy asks.
Situation Miss::assess() {
  const Entry& held = entry();
  const Declarations& declared = call_->declared();
  const DeviceSpace& space = call_->space();
  const Candidate winner = space.completed(held.candidate);
  Progress progress;
  bool stale = false, unsettled = false;
  // A default was timed as each rank's own, and ranks whose sizes differ may have different ones.
  const bool isLeadersDefault =
      team_.any(team_.leads() && saysDefault(held) && space.hasDefaultValues(held.candidate.param()));
  team_.attempt([&] {
    requireThisBackend(held, services_);
    const Decision* known = services_.ledger.find(call_->key(), held);
    if (known != nullptr) progress = known->progress();
    // Older releases offered other blocks, and a user may write one in. It then has this size's own grid.
    const auto unoffered = [&] {
      const std::optional<Candidate> loose = space.fitted(held.candidate, true);
      return !id_.isBucketed() && loose && loose->grid == held.candidate.grid && !space.fitted(held.candidate);
    };
    anyBlock_ = known != nullptr ? known->anyBlock : held.evidence.empty() || unoffered();
    const bool hasOwnGeometry = !fixesBits(standardFor(held, call_->standard)) && held.evidence != evidence::awaited &&
                                resolver_->source() != Source::defaults;
    standsForDefault_ = space.hasDefaultValues(held.candidate.param())
                            ? saysDefault(held) && !hasOwnGeometry
                            : isLeadersDefault && winner.knobs == call_->byDefault().knobs;
    isNew_ = known == nullptr;
    outdated_ = outdatedness(known);
    chosen_ = standsForDefault_ ? call_->byDefault() : space.fitted(held.candidate, anyBlock_);
    unsettled = services_.settings.commits() && !call_->proved &&
                !services_.notes.hasSettled(subjectOf(held, kernel_, id_, call_->byDefault().param()));
    if (chosen_) return;
    TuneParam param = winner.param();
    const Misfit misfit = space.fit(param, anyBlock_);
    misfit_ = space.explain(misfit, param);
    stale = !resolver_->isKnown() && !(id_.isBucketed() && misfit >= Misfit::unofferedBlock);
  });

  bool misfits = !chosen_, isRival = chosen_ != call_->byDefault(), hasOutputs = declared.hasOutputs;
  bool forbidsTrials = !declared.allowTrials() || progress.unprobeable, doomed = TrialScope::isDoomed();
  // The default's first launches take their share of the budget, so a slow one would only be timed alone again.
  bool gaveUp = progress.gaveUp || services_.finalized ||
                (held.evidence == evidence::outOfBudget && services_.settings.tuneBudgetMs == 0);
  bool rests = progress.looks >= looksInARow(call_->standard) && !lookIsDue_;
  bool hasHope = declared.hasOutputs && canBeInformative(declared, call_->standard);
  bool isOutdated = outdated_ != Outdated::no;
  team_.spread(stale, misfits, isRival, hasOutputs, forbidsTrials, unsettled, gaveUp, doomed, rests, hasHope,
               isOutdated, progress.undecided);
  mayLookLater_ = hasHope && !gaveUp;
  return {.own = call_->standard,
          .level = id_.determinism(),
          .fit = stale     ? Situation::Fit::stale
                 : misfits ? Situation::Fit::notThisCall
                           : Situation::Fit::fits,
          .isDefault = !isRival,
          .fromEarlierRun = resolver_->source() == Source::cached && !resolver_->isKnown(),
          .proved = call_->proved,
          .commits = services_.settings.commits(),
          .shuffles = services_.settings.shuffle.has_value(),
          .allowsTrials = !forbidsTrials,
          .hasOutputs = hasOutputs,
          .isOutdated = isOutdated,
          .settled = !unsettled,
          .gaveUp = gaveUp || rests,
          .undecided = progress.undecided,
          .mayWait = !doomed,
          .willBeUndone = doomed};
}

/// An entry of an earlier run is compared with this one's space and cores once, when it is first met.
Outdated Miss::outdatedness(const Decision* known) const {
  if (!team_.leads() || !services_.settings.commits()) return Outdated::no;
  const Entry& held = entry();
  if (held.evidence == evidence::only)
    return searchable(OfferedSpace(call_->space())).hasOnlyOrigin() ? Outdated::no : Outdated::space;
  if (known != nullptr) return known->progress().outdated;
  if (resolver_->source() != Source::cached) return Outdated::no;
  const Outdated found = outdatedOn(held, services_.device, services_.settings.tuneBudgetMs);
  if (found != Outdated::no) return found;
  return mayHaveGained(held, call_->space(), call_->sizesVary) ? Outdated::space : Outdated::no;
}

const Decision& Miss::accept() {
  const Decision& decision = resolver_->accept(anyBlock_);
  if (std::exchange(isNew_, false)) decision.update([&](Progress& progress) { progress.outdated = outdated_; });
  return decision;
}

/// A launch that has just tuned has checked its winner on these very data, and one that could not has nothing to try.
std::optional<Miss::Choice> Miss::afterOwnDecision() {
  const std::optional<TuningOutcome>& attempt = resolver_->attempt();
  if (attempt && attempt->launched && !settledChoice_) {
    warnOfAlarm(attempt->finding);
    settledChoice_ = Choice{Source::pinned, services_.ledger.keep(attempt->winner, call_->options.stream), true};
  }
  const Step step = policyFor(entry(), situation_);
  const bool isOurs = resolver_->attemptStands();
  if (step == Step::replace || step == Step::refuse || !(isOurs || settledChoice_)) return std::nullopt;

  const std::string_view found = isOurs ? attempt->evidence : "";
  accept().update([&](Progress& progress) {
    progress.gaveUp |=
        found == evidence::outOfBudget || (found == evidence::none && !attempt->finding.empty() && call_->proved);
    progress.unprobeable |= attempt && attempt->evidence == evidence::undeclared;
  });
  if (found == evidence::awaited) noteProbe(std::nullopt, true, true);
  explainEntry();
  return settledChoice_ ? *settledChoice_ : entryChoice();
}

std::optional<Miss::Choice> Miss::take(Step step) {
  if (step == Step::replace) {
    const bool misfits = situation_.fit == Situation::Fit::stale;
    misfit_ = misfits ? team_.firstText(chosen_ ? "" : misfit_) : "the kernel was racy when it was tuned";
    resolver_->replace(misfit_);
    return std::nullopt;
  }
  team_.each([&] {
    accept();
    explainEntry();
  });
  switch (step) {
    case Step::refuse:
      throwRacy(call_->key(), entry().finding);
    case Step::probe:
    case Step::look:
      return probe(step == Step::look);
    case Step::retune:
      resolver_->retune();
      return std::nullopt;
    case Step::pin:
      resolver_->overrule(evidence::none, "", numericsOf(call_->standard));
      return std::nullopt;
    case Step::useDefault:
      return defaultChoice(Source::defaults);
    default:
      return entryChoice();
  }
}

std::optional<Miss::Choice> Miss::probe(bool seeksEvidence) {
  const Decision& decision = accept();
  const Standard standard = seeksEvidence ? call_->standard : standardFor(entry(), call_->standard);
  Progress progress = decision.progress();
  const bool winnerFirst = team_.any(!fixesBits(standard) && !call_->declared().accountForAll());
  // All who have waited for a decision probe it at one moment, and may share a device.
  const bool isTimed = wasSearched(entry()) && resolver_->source() != Source::adopted;
  const double tunedSeconds = !isTimed ? 0 : winnerFirst ? entry().defaultSeconds : entry().seconds;
  const ProbeRequest request{
      .chosen = *chosen_,
      .byDefault = call_->byDefault(),
      .seeksEvidence = seeksEvidence,
      .compares = !situation_.settled && standard != Standard::racy,
      .mustUndo = progress.ripe || !fixesBits(standard),
      .doubtful = standard == Standard::bits && entry().evidence == evidence::bits && !entry().finding.empty(),
      .winnerFirst = winnerFirst,
      .mayKeep = id_.launches(),
      .usualSeconds = tunedSeconds > 0 ? std::max(tunedSeconds, progress.racedSeconds) : 0};
  const ProbeResult result = detail::probe(call_->task(standard, call_->declared()), request, progress.experience);
  const bool isOutrun = result.isSlower && services_.ledger.decisionCount(call_->key()) < mostDecisionsToRetime;
  decision.update([&](Progress& kept) {
    kept.experience = std::move(progress.experience);
    kept.racedSeconds = std::max(kept.racedSeconds, result.racedSeconds);
    if (isOutrun) kept.outdated = Outdated::slower;
    kept.undecided = result.verdict == Verdict::undecided;
    // An alarm may be false, and a winner with bits of its own cannot give way to the default meanwhile.
    const bool triesAgain = !fixesBits(standard) && !seeksEvidence && !situation_.isDefault;
    if (result.verdict == Verdict::undeclared)
      kept.unprobeable |= !triesAgain || ++kept.alarms >= Checks::launchesToSettle;
    if (result.verdict != Verdict::informative || result.launched == nullptr) return;
    kept.ripe = true;
    kept.looks = 0;
  });
  const bool ranDefault = result.launched == &request.byDefault && !situation_.isDefault;
  Choice choice = ranDefault ? defaultChoice(Source::defaults) : entryChoice();
  choice.launched = result.launched != nullptr;
  launchSeconds_ = result.launchSeconds;

  switch (result.verdict) {
    case Verdict::agreed:
      if (entry().evidence == evidence::standIn && fixesBits(standard)) {
        // The default runs now, so the key can be tuned after all.
        settledChoice_ = choice;
        resolver_->overrule(evidence::none, "", numericsOf(call_->standard));
        return std::nullopt;
      }
      noteProbe(result.output, request.compares, seeksEvidence);
      if (!result.isSlower) return choice;
      situation_ = assess();
      explainEntry();
      return isOpen(entry(), situation_) && !seeksEvidence ? std::nullopt : std::optional(choice);
    case Verdict::informative:
      return choice.launched ? choice : take(Step::retune);
    case Verdict::unprobed:
      // A default that is always refused would otherwise keep the key from settling. An unknown kernel's winner is
      // not used unchecked, and its default may only have lacked the room that the copies took.
      if (result.refusal != Refusal::none && standard != Standard::cautious) noteProbe(std::nullopt, true, false);
      situation_.mayWait = false;
      return take(policyFor(entry(), situation_));
    case Verdict::undecided:
      return defaultChoice(Source::defaults);
    case Verdict::undeclared:
      warnOfAlarm(result.finding);
      if (!seeksEvidence || entry().evidence == evidence::undeclared) return choice;
      settledChoice_ = choice;
      resolver_->overrule(evidence::undeclared, result.finding, numericsOf(standard));
      return std::nullopt;
    case Verdict::racy:
      resolver_->overrule(evidence::racy, "the default gives other bits each time it runs", Numerics::racy);
      return std::nullopt;
    case Verdict::refuted:
      if (team_.leads()) {
        const std::string line =
            fmt::format("{} goes back to its default{}: {}; {}, and then raise its version", describe(call_->key()),
                        fixesBits(standard) ? "" : ", so the bits of results have changed", result.finding,
                        adviceFor(standard, result.isRounding));
        services_.log.warn(line);
      }
      settledChoice_ = defaultChoice(Source::pinned);
      // A default that was refused only for a while has yet to be tuned.
      resolver_->overrule(entry().evidence == evidence::standIn ? evidence::none : evidence::refuted, result.finding,
                          numericsOf(call_->standard));
      return std::nullopt;
    case Verdict::refused:
      break;
  }
  if (result.refusal == Refusal::lasting) {
    resolver_->replace(result.finding);
    return std::nullopt;
  }
  warnOfPassingRefusal(result.finding);
  return defaultChoice(Source::defaults);
}

/// Only a launch shows whether the device still takes an entry: a rebuilt kernel may need more registers.
bool Miss::apply(const Choice& choice, bool mayRecover) {
  Refused own = std::exchange(refusal_, {});
  const Candidate applied{choice.param.block,
                          choice.param.grid,
                          choice.param.sharedBytes,
                          {choice.param.knobs.begin(), choice.param.knobs.end()}};
  if (own.kind != Refusal::none && applied != refusedCandidate_) {
    // Part of that launch may have run, so another may follow only where it could be repeated.
    if (call_->declared().advances()) std::rethrow_exception(own.cause);
    own = {};
  }
  if (own.kind == Refusal::none) team_.attempt([&] { own = tryApply(choice.param); });
  const std::exception_ptr& cause = own.cause;
  const auto refusal = static_cast<Refusal>(static_cast<int>(team_.largest({static_cast<double>(own.kind)})[0]));
  if (refusal == Refusal::none) return true;

  const std::string reason = team_.firstText(cause ? messageOf(cause) : "");
  const bool wasTheEntrys = choice.source == Source::cached || choice.source == Source::adopted;
  if (mayRecover && wasTheEntrys && refusal == Refusal::lasting) {
    resolver_->replace(reason);
    return false;
  }
  if (mayRecover && wasTheEntrys && !situation_.isDefault && !team_.any(call_->declared().advances())) {
    warnOfPassingRefusal(reason);
    settledChoice_ = defaultChoice(Source::defaults);
    refusedForNow_ = true;
    return false;
  }
  try {
    if (cause) std::rethrow_exception(cause);
  } catch (const CandidateRefused&) {
    // It gets its key's name below. A lack of memory goes on as it is.
  }
  const std::string text = fmt::format("{} cannot run with {}: {}", describe(call_->key()), toString(applied), reason);
  if (refusal == Refusal::lasting) throw DeviceRefused(text);
  throw CandidateRefused(text);
}

Miss::Refused Miss::tryApply(const TuneParam& param) {
  Refused refused;
  refused.kind = refusalOf(
      [&](bool& applied) {
        gpu::triedToLaunch = false;
        kernel_.apply(param);
        applied = true;
        services_.backend.checkLaunch();
      },
      refused.cause);
  return refused;
}

bool Miss::publish() {
  const bool hasLooked = std::exchange(lookIsDue_, false);
  Situation next = assess();
  const bool fitsHere = next.fit == Situation::Fit::fits;
  next.fit = Situation::Fit::fits;
  next.mayWait = true;
  next.willBeUndone = false;
  const auto isFinal = [](Step step) { return step == Step::use || step == Step::useDefault; };
  const Step step = policyFor(entry(), next);
  next.mayWait = false;
  const Step hurried = policyFor(entry(), next);
  // An entry that has not run yet may still be refused, and a hit would not look.
  const bool settled = isFinal(step) && !refusedForNow_;
  next.mayWait = true;
  next.settled = false;
  const bool isProbed = policyFor(entry(), next) == Step::probe;
  next.gaveUp = !mayLookLater_;
  const bool looksAgain = settled && policyFor(entry(), next) == Step::look;
  const bool avoidsEntry = (settled ? step : hurried) == Step::useDefault;

  const SpaceValues& space = call_->space().values();
  const Insight::Space form = kernel_.insight().space;
  const bool hasFunctions = call_->space().hasFunctions();
  const Plan* const held = services_.hits.find(id_);
  // A kernel that vouches for its entry at some calls and not at others has a space that changes unseen.
  const bool always = form == Insight::Space::view || call_->hidesItsSize() || (id_.isBucketed() && hasFunctions) ||
                      (held != nullptr && held->check == Plan::Check::always);
  // One rank's sizes may change alone, and its messages would not match if it went back to the default's knobs.
  const Candidate winner = call_->space().completed(entry().candidate);
  const Candidate& byDefault = call_->byDefault();
  const bool mayMisfit = hasFunctions || (space.usualBlocks && winner.block != byDefault.block);
  const bool mayFitOnSome = id_.isBucketed() || (mayMisfit && winner.knobs != byDefault.knobs);
  Plan plan{.decision = &accept(),
            .result = fitsHere && !avoidsEntry ? entryChoice() : defaultChoice(Source::defaults),
            .shape = id_.shape(),
            .extent = id_.extent(),
            .winner = services_.ledger.keep(winner),
            .byDefault = defaultChoice(Source::defaults).param,
            .check = call_->proved && fitsHere                     ? Plan::Check::never
                     : form == Insight::Space::threads && fitsHere ? Plan::Check::byExtent
                     : always                                      ? Plan::Check::always
                                                                   : Plan::Check::whenReshaped,
            .settled = settled,
            .hurries = isFinal(hurried) && !refusedForNow_ && !next.undecided,
            .standsForDefault = standsForDefault_,
            .avoidsEntry = avoidsEntry,
            .isProbed = isProbed,
            .votes = team_.isCollective() && team_.any(mayFitOnSome),
            .looksAgain = looksAgain};
  if (looksAgain) {
    // The gaps grow by an eighth, so a billion launches take some 150 looks. All ranks start counting together.
    const std::int64_t gap = held != nullptr ? held->timer.gap() : 0;
    const auto own = static_cast<double>(std::max<std::int64_t>(hasLooked ? gap + gap / 8 + 1 : gap, firstLookGap));
    plan.timer.start(static_cast<std::int64_t>(team_.largest({own})[0]));
  }
  if (held != nullptr && held->decision == plan.decision && held->settled == settled && held->hurries == plan.hurries &&
      held->avoidsEntry == avoidsEntry && held->looksAgain == looksAgain && !held->lacksSpace) {
    if (looksAgain) held->timer.start(plan.timer.gap());
    return settled;
  }
  if (plan.result.source != Source::defaults) plan.result.source = plan.decision->repeatSource();
  plan.result = withTimes({plan.result.source, plan.result.param, id_.launches(), settled}, plan.decision->entry);
  services_.hits.insert(id_, plan);
  team_.isCollective() ? unsettleOtherErrand(plan) : noteIfVouched(services_, plan, kernel_, id_);
  if (settled && services_.savesNotesEarly && id_.errand() != Errand::find) services_.notes.save();
  return settled;
}

/// A collective hit cannot ask whether its decision is superseded, since its ranks might answer differently.
void Miss::unsettleOtherErrand(const Plan& made) {
  const LaunchId other = id_.withErrand(id_.launches() ? Errand::decide : Errand::launch);
  const Plan* const held = services_.hits.find(other);
  if (held == nullptr || !held->settled || held->decision == made.decision) return;
  Plan unsettled = made;
  unsettled.settled = false;
  services_.hits.insert(other, unsettled);
}

Miss::Choice Miss::entryChoice() {
  return {resolver_->source(), services_.ledger.keep(*chosen_, call_->options.stream)};
}

Miss::Choice Miss::defaultChoice(Source source) {
  return {source, services_.ledger.keep(call_->byDefault(), call_->options.stream)};
}

/// It counts only if this launch does, which one that is nested in a trial may not.
void Miss::noteProbe(std::optional<std::uint16_t> output, bool compared, bool looked) {
  const Decision* decision = &accept();
  const bool leads = team_.leads();
  const std::uint64_t subject = subjectOf(entry(), kernel_, id_, call_->byDefault().param());
  // Ranks may differ in alignment or in build, and the launch is to count once for each of their subjects.
  const std::vector<std::string> subjects = team_.gather(std::to_string(subject));
  const bool saves = std::ranges::find(subjects, std::to_string(subject)) - subjects.begin() == team_.rank();
  TrialScope::whenKept([=, &services = services_] {
    if (compared) services.notes.add(subject, output, saves);
    bool wasLast = false;
    decision->update([&](Progress& progress) {
      progress.probed |= compared && leads;
      wasLast = looked && ++progress.looks == Checks::launchesToSettle && progress.probed;
    });
    if (wasLast && decision->entry.evidence == evidence::awaited) services.sayStillAwaited(decision->entry);
  });
}

}  // namespace reprotune::detail

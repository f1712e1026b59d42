#include "tune/trial/trial_runner.hpp"

#include <new>

#include <fmt/format.h>

#include "tune/base/clock.hpp"
#include "tune/base/text.hpp"
#include "tune/trial/profiler_range.hpp"

namespace reprotune::detail {
namespace {

/// Added to the lead for an `apply` of the user's own, whose time on the host varies from call to call. It also covers
/// the timer's own calls.
constexpr double leadMargin = 25e-6;

}  // namespace

Refusal refusalOf(FunctionRef<void(bool& applied)> launch, std::exception_ptr& cause) {
  bool applied = false;
  const auto refused = [&](bool byDevice) {
    cause = std::current_exception();
    return byDevice ? Refusal::lasting : Refusal::passing;
  };
  try {
    launch(applied);
    return Refusal::none;
  } catch (const DeviceRefused&) {
    return refused(true);
  } catch (const CandidateRefused&) {
    return refused(applied);
  } catch (const OutOfMemory&) {
    return refused(false);
  } catch (const std::bad_alloc&) {
    return refused(false);
  }
}

TrialRunner::TrialRunner(const TrialTask& task, Workshop& workshop, std::shared_ptr<void> tap, bool searches)
    : task_(task),
      workshop_(workshop),
      crashes_(searches ? task.settings.resourcePath : "", task.key),
      watch_(task, workshop, std::move(tap), searches && !task.proved ? &stalls_.emplace(task, crashes_) : nullptr) {
  if (!searches || task.settings.timing != Timing::cold || task.settings.shuffle) return;
  Backend& backend = task.backend;
  // Twice the cache's size, since caches do not evict strictly by age.
  const std::size_t words = 2 * backend.device().cacheBytes / sizeof(std::uint64_t);
  try {
    ballast_ = {backend.allocateOn(words * sizeof(std::uint64_t), workshop.stream),
                [&](void* data) { backend.releaseOn(data, workshop.stream); }};
  } catch (const OutOfMemory&) {
    task.log.warn(fmt::format("{} is timed warm: the device has no room to empty its cache", describe(task.key)));
    return;
  }
  ballastRange_ = {static_cast<std::uint64_t*>(ballast_.get()), words};
  if (ballast_) backend.fill(ballastRange_, 0, workshop.stream);
}

bool TrialRunner::avoids(const Candidate& candidate) {
  const std::optional<std::string> objection = crashes_.objectionTo(candidate);
  if (!objection) return false;
  task_.log.warn(fmt::format("{} skips {}: {}", describe(task_.key), toString(candidate), *objection));
  noteRefusal(candidate, *objection);
  return true;
}

void TrialRunner::getReady(const Run& run) {
  // Reading leaves clean lines, where writing would make the kernel pay for evicting them.
  if (ballast_ && run.timedCalls != 0) task_.backend.digest(ballastRange_, workshop_.stream);
}

TrialRunner::Outcome TrialRunner::launch(const Run& run, bool isReference, TrialScope::Deferred& deferred) {
  const ProfilerRange range(toString(run.candidate));
  deferred.clear();
  const TrialScope scope(run.mayBeKept ? &deferred : nullptr);
  const auto stopAlarm = [](StallAlarm* alarm) { alarm->stop(); };
  if (stalls_) stalls_->start(run.candidate, isReference);
  const std::unique_ptr<StallAlarm, decltype(stopAlarm)> running(stalls_ ? &*stalls_ : nullptr);

  Outcome outcome;
  try {
    outcome.refusal = refusalOf([&](bool& applied) { outcome.seconds = apply(run, applied); }, cause_);
  } catch (const std::exception& error) {
    requireLiveDevice(run, isReference, error.what());
    throw;
  }
  if (outcome.refusal != Refusal::none) {
    requireLiveDevice(run, isReference, messageOf(cause_));
    noteRefusal(run.candidate, messageOf(cause_));
  }
  deviceSeconds_ += run.timedCalls * outcome.seconds;
  return outcome;
}

double TrialRunner::apply(const Run& run, bool& applied) {
  const double start = monotonicSeconds();
  lastHostSeconds_ = 0;
  const auto once = [&] {
    applied = false;
    const double called = monotonicSeconds();
    watch_.apply(run.candidate.param(task_.stream), run.watch);
    lastHostSeconds_ += monotonicSeconds() - called;
    applied = true;
  };
  double seconds = 0;
  if (run.timedCalls != 0) {
    // Where ranks communicate, the host's time is part of what is tuned.
    const bool isAlone = task_.team.size() == 1;
    const double lead = lead_.seconds() * run.timedCalls + (task_.kernel.insight().holdsArguments() ? 0 : leadMargin);
    const bool queues = isAlone && task_.backend.hold(lead, workshop_.stream);
    seconds = task_.backend.time(once, run.timedCalls, workshop_.stream);
    if (queues) lead_.observe(lastHostSeconds_ / run.timedCalls, seconds, run.watch != Watch::Mode::listen);
    if (isAlone && !queues) lastHostSeconds_ = seconds * run.timedCalls;  // By the backend's clock.
  } else {
    once();
    task_.backend.checkLaunch();
    workshop_.synchronize();
  }
  watch_.awaitOtherStreams();
  lastSeconds_ = monotonicSeconds() - start;
  return seconds;
}

void TrialRunner::noteRefusal(const Candidate& candidate, std::string_view cause) {
  const std::string text = fmt::format("{}: {}", toString(candidate), cause);
  task_.log.note(2, fmt::format("{}: skipped {}", describe(task_.key), printable(text)));
  if (firstRefusal_.empty()) firstRefusal_ = text;
}

/// Only a context that can no longer be waited for is dead. Any other error that `apply` has left behind is cleared.
void TrialRunner::requireLiveDevice(const Run& run, bool isReference, std::string_view cause) {
  try {
    task_.backend.checkLaunch();
  } catch (const Error&) {
    // If it was fatal, it comes again.
  }
  try {
    workshop_.synchronize();
    return watch_.awaitOtherStreams();
  } catch (const Error&) {
    // Reported below, with its first cause.
  }
  const std::string key = describe(task_.key), candidate = toString(run.candidate);
  if (isReference || !watch_.wasInFlight()) {
    throw Error(fmt::format("the device went down while {} ran with {}: {}; the fault may be that of other work", key,
                            candidate, cause));
  }
  const std::optional<std::string> file = crashes_.addCrash(run.candidate, cause);
  throw Error(fmt::format("{} brought the device down with {}: {}; {}", key, candidate, cause,
                          file ? fmt::format("it is noted in {}, so a restart skips it", *file)
                               : "fix the kernel, or rule the candidate out with TuneSpace::require"));
}

}  // namespace reprotune::detail

#include "tunecache/runs/verify.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tune/base/file.hpp"
#include "tunecache/kernel_name.hpp"
#include "tunecache/locate/findings_report.hpp"
#include "tunecache/locate/locate.hpp"
#include "tunecache/old_file.hpp"
#include "tunecache/runs/golden.hpp"
#include "tunecache/runs/scratch.hpp"

namespace reprotune::tools {
namespace {

constexpr const char* untunedName = "tuning off";
const Variables tuningOff{{"REPROTUNE_ENABLE_TUNING", "0"}, {"QUDA_ENABLE_TUNING", "0"}};

/// A run to make.
struct Trial {
  std::string name;
  Guarantee breaks;
  std::optional<int> ranks;
  const Run* cacheOf = nullptr;  ///< It starts with a copy of the cache that this run left, or else with none.
  Variables variables{};
};

/// The most that holds for a kernel under every tuning, by what its entry says.
Guarantee promiseOf(const Row& row) {
  if (row.isGuess()) return row.canChangeBits() ? Guarantee::replay : Guarantee::exact;
  if (row.entry.numerics == Numerics::racy) return Guarantee::none;
  namespace evidence = detail::evidence;
  const std::string_view found = row.entry.evidence;
  // On this input, no tuning would give it another candidate.
  const bool keepsDefault = found == evidence::only || found == evidence::awaited || found == evidence::noBuffers ||
                            found == evidence::undeclared;
  return row.canChangeBits() && !keepsDefault ? Guarantee::replay : Guarantee::exact;
}

/// What the entries of all runs say. A few tunings may round alike by luck, so their agreement proves no more than
/// this.
struct Promise {
  bool hasEntries = false;
  Guarantee guarantee = Guarantee::exact;
  std::string reason{};

  void add(const RunDirectory& directory) {
    for (const std::filesystem::path& file : directory.cacheFiles()) {
      try {
        for (const Row& row : CacheFile::load(file).rows) {
          hasEntries = true;
          if (promiseOf(row) < guarantee) *this = {true, promiseOf(row), reasonIn(row)};
        }
      } catch (const Error& error) {
        *this = {true, std::min(guarantee, Guarantee::replay), fmt::format("a cache cannot be read: {}", error.what())};
      }
    }
  }

  static std::string reasonIn(const Row& row) {
    const std::string key = describeDemangled(row.entry.key);
    if (row.isGuess()) return key + " looks like a kernel whose bits depend on its tuning";
    if (row.entry.numerics == Numerics::racy) return key + " is racy, so another run may give other bits";
    return key + " is orderDependent, so another tuning may give other bits; use an exact reduction, or expect replay";
  }
};

class Verification {
 public:
  Verification(const VerifyOptions& options, const Program& program)
      : options_(options),
        program_(program),
        runner_(options.run),
        scratch_(options.run, scratchNameFor("verify", options.run), program),
        verdict_{options.expected} {
    scratch_.clear();
    // These would keep a cold run from being cold.
    for (const char* name : {"REPROTUNE_BASE_CACHE", "REPROTUNE_DEVICE", "REPROTUNE_ON_MISS", "REPROTUNE_SHUFFLE"}) {
      runner_.environment().erase(name);
    }
  }

  Verdict run(const std::optional<Golden>& golden) {
    const std::vector<int>& counts = options_.run.ranks;
    const std::optional<int> ranks = counts.empty() ? std::nullopt : std::optional(counts.front());
    const Run cold = perform({"cold", Guarantee::replay, ranks});
    if (cold.answer.failed) {
      // The tuner itself refuses a kernel that it finds racy. Any other failure is likelier a mistake in the command.
      if (!verdict_.runs.back().divergence.undecided) throw Error(describeFailure(cold));
      return verdict_;
    }
    runner_.requireContent(cold);

    varyTuning(cold, ranks);
    for (std::size_t i = 1; i < counts.size(); ++i) varyRanks(cold, counts[i]);
    locateWithoutTraces();
    holdToPromise();
    if (golden) holdTo(*golden, cold);
    requireEvidence();
    if (!options_.record.empty()) record(cold, ranks);
    if (verdict_.passed()) scratch_.discard();
    return verdict_;
  }

 private:
  void varyTuning(const Run& cold, std::optional<int> ranks) {
    const Run warm = check({"warm", Guarantee::replay, ranks, &cold}, cold);
    const std::size_t warmRun = verdict_.runs.size() - 1;
    const Run again = check({"warm again", Guarantee::replay, ranks, &warm}, warm);
    const bool warmRepeats = verdict_.runs.back().difference.empty();
    check({"retuned", Guarantee::exact, ranks}, cold);
    for (int seed = 1; seed <= options_.shuffles; ++seed) {
      const Variables shuffle{{"REPROTUNE_SHUFFLE", std::to_string(seed)}};
      check({fmt::format("shuffled {}", seed), Guarantee::exact, ranks, nullptr, shuffle}, cold);
    }
    const Run untuned = check({untunedName, Guarantee::exact, ranks, nullptr, tuningOff}, cold);
    // The first warm run may still be checking its winners, which repeats launches as tuning does.
    const bool othersAgree = warmRepeats || (again.answer == untuned.answer && again.answer != cold.answer);
    if (Comparison& run = verdict_.runs[warmRun]; othersAgree && !run.difference.empty() && !run.answer.failed) {
      run.hint =
          "only runs that tune differ, and tuning repeats launches: look for a buffer or other state that a kernel "
          "changes but does not declare";
    }
  }

  /// A program that does not launch through our tuner leaves no traces, so the watcher repeats the two runs.
  void locateWithoutTraces() {
    const Comparison* const worst = verdict_.worst();
    if (worst == nullptr || options_.noTrace || !hasWatcher()) return;
    Comparison& run = verdict_.runs[worst - verdict_.runs.data()];
    const auto reference = std::ranges::find(verdict_.runs, run.reference, &Comparison::name);
    if (run.answer.failed || run.divergence.compared + run.divergence.uncompared != 0 || reference->ranks != run.ranks)
      return;
    const Locator::Side a{scratch_.run(run.reference).cache()},
        b{scratch_.run(run.name).cache(), run.name == untunedName ? tuningOff : Variables{}};
    try {
      const Findings findings = Locator(runner_, scratch_, run.ranks, {}, program_).compare({a, b});
      run.located = describeFindings(findings, scratch_.root());
      run.locatedJson =
          findingsJson(findings, scratch_.root()).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    } catch (const Error& error) {
      program_.say(error.what());  // The verdict stands without a kernel's name.
    }
  }

  void holdToPromise() {
    if (promise_.guarantee >= verdict_.guarantee()) return;
    const bool isRacy = promise_.guarantee == Guarantee::none;
    verdict_.runs.push_back({.name = isRacy ? "other runs" : "other tunings",
                             .reference = "",
                             .breaks = isRacy ? Guarantee::replay : Guarantee::exact,
                             .difference = fmt::format("the runs show no fault, but {}", promise_.reason),
                             .wasRun = false});
  }

  /// A difference is evidence whatever made it, but agreement is none unless there was tuning to vary.
  void requireEvidence() const {
    if (promise_.hasEntries || !verdict_.passed()) return;
    throw Error(
        "no verdict: the command saved no tuned entry, so nothing was varied. It has to launch kernels through a tuner "
        "that takes its directory from REPROTUNE_RESOURCE_PATH or QUDA_RESOURCE_PATH");
  }

  void varyRanks(const Run& first, int ranks) {
    const std::string name = fmt::format("{} rank{}", ranks, ranks == 1 ? "" : "s");
    const Run cold = check({name + ", cold", Guarantee::exact, ranks}, first);
    if (!cold.answer.failed) check({name + ", warm", Guarantee::replay, ranks, &cold}, cold);
  }

  void holdTo(const Golden& golden, const Run& cold) {
    const Run run = golden.caches.empty() ? cold : replay(golden);
    if (golden.caches.empty())
      verdict_.runs.push_back({"recorded", "", Guarantee::none, verdict_.runs[0].ranks, run.answer});
    Comparison& comparison = verdict_.runs.back();
    comparison.reference = options_.against;
    if (run.answer.failed || run.answer.value == golden.result) return;
    comparison.difference = fmt::format("the result '{}' differs from '{}', recorded in {}", run.answer.value,
                                        golden.result, options_.against);
    comparison.divergence = findDivergence(golden.trace, readTraces(run.directory.traces()), Results::differ);
  }

  Run replay(const Golden& golden) {
    Trial trial{"recorded", Guarantee::none, golden.ranks};
    if (const char* device = std::getenv("REPROTUNE_DEVICE")) trial.variables["REPROTUNE_DEVICE"] = device;
    const RunDirectory directory = prepare(trial);
    golden.restoreCaches(directory.cache());
    return perform(trial, directory);
  }

  void record(const Run& cold, std::optional<int> ranks) const {
    if (verdict_.passed() && verdict_.guarantee() != Guarantee::none) {
      keepUnlessMarked(options_.record, Golden::format, program_);
      Golden::of(cold, ranks, verdict_.guarantee()).write(options_.record);
    } else {
      program_.say(fmt::format("{} is not written, since the result is not one to rely on", options_.record));
    }
  }

  Run check(const Trial& trial, const Run& reference) {
    Run run = perform(trial);
    Comparison& comparison = verdict_.runs.back();
    comparison.reference = reference.directory.name;
    const bool agree = run.answer == reference.answer;
    if (!comparison.divergence.undecided) {
      if (reference_.first != comparison.reference) reference_ = {comparison.reference, tracesOf(reference)};
      comparison.divergence =
          findDivergence(reference_.second, tracesOf(run), agree ? Results::agree : Results::differ);
    }
    if (run.answer.failed || (agree && !comparison.divergence.first)) return run;
    comparison.difference = fmt::format(
        "the run '{}' differs from '{}': {}", trial.name, comparison.reference,
        agree ? "it prints the same, but its kernels compute other bits" : describeDisagreement(run, reference));
    return run;
  }

  /// Ranks whose tuners have no communicator all write the trace of rank 0, which is then nobody's.
  JobTrace tracesOf(const Run& run) const {
    const auto made = std::ranges::find(verdict_.runs, run.directory.name, &Comparison::name);
    JobTrace job = readTraces(run.directory.traces());
    if (job.size() == 1 && made->ranks.value_or(1) > 1) job.clear();
    return job;
  }

  RunDirectory prepare(const Trial& trial) const {
    RunDirectory directory = scratch_.run(trial.name);
    directory.reset();
    if (trial.cacheOf != nullptr) {
      std::filesystem::copy(trial.cacheOf->directory.cache(), directory.cache(),
                            std::filesystem::copy_options::recursive);
    }
    return directory;
  }

  Run perform(const Trial& trial) { return perform(trial, prepare(trial)); }

  Run perform(const Trial& trial, const RunDirectory& directory) {
    Variables variables = trial.variables;
    if (!options_.noTrace) {
      variables["REPROTUNE_ENABLE_TRACE"] = "3";
      variables["REPROTUNE_PROFILE_OUTPUT_BASE"] = directory.traces() / "";
    }
    program_.say(fmt::format("run {}: {}", verdict_.runs.size() + 1, trial.name));
    const auto start = std::chrono::steady_clock::now();
    const ProcessEnd end = runner_.start(directory, trial.ranks.value_or(1), variables);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    Run run = runner_.read(directory, end);
    Comparison comparison{trial.name, "", trial.breaks, trial.ranks, run.answer, elapsed.count()};
    if (run.answer.failed) {
      comparison.breaks = std::min(trial.breaks, Guarantee::replay);  // No guarantee allows for a crash.
      comparison.difference = describeFailure(run);
      comparison.divergence.undecided = firstUndecided(readUndecided(directory.traces()));
    }
    verdict_.runs.push_back(comparison);
    if (trial.breaks != Guarantee::none) promise_.add(directory);
    return run;
  }

  const VerifyOptions& options_;
  const Program& program_;
  Runner runner_;
  Scratch scratch_;
  Verdict verdict_;
  Promise promise_;
  std::pair<std::string, JobTrace> reference_;  ///< The latest, by its run's name.
};

/// Finds out before the runs, not after them.
void requireDirectoryOf(const std::string& file) {
  const std::filesystem::path directory = std::filesystem::absolute(file).parent_path();
  if (!std::filesystem::is_directory(directory)) throw detail::FileError("write", file, ENOENT);
}

}  // namespace

int verify(const VerifyOptions& options, const Program& program) {
  if (!options.junit.empty()) requireDirectoryOf(options.junit);
  const auto writeJUnit = [&](const std::string& report) {
    if (options.junit.empty()) return;
    keepUnlessMarked(options.junit, junitMark, program);
    detail::replaceFile(options.junit, report);
  };
  Verdict verdict;
  try {
    if (!options.record.empty()) requireDirectoryOf(options.record);
    const auto golden = options.against.empty() ? std::nullopt : std::optional(Golden::read(options.against));
    verdict = Verification(options, program).run(golden);
  } catch (const std::exception& error) {
    writeJUnit(formatJUnitError(error.what()));  // An earlier report would pass for this one.
    throw;
  }
  (program.json() ? printVerdictJson : printVerdict)(verdict);
  writeJUnit(formatJUnit(verdict));
  return verdict.passed() ? exitSuccess : exitNegative;
}

}  // namespace reprotune::tools

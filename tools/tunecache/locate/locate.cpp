#include "tunecache/locate/locate.hpp"

#include <cstdlib>
#include <tuple>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/text.hpp"
#include "steps/step_file.hpp"
#include "tune/base/clock.hpp"
#include "tune/cache/format.hpp"
#include "tune/cache/quda_tsv.hpp"
#include "tunecache/cache_file.hpp"
#include "tunecache/locate/comparison.hpp"
#include "tunecache/locate/findings_report.hpp"

namespace reprotune::tools {
namespace {

constexpr double progressSeconds = 5;

std::filesystem::path watcherPath() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / REPROTUNE_WATCHER;
}

std::filesystem::path stepsOf(const RunDirectory& directory) { return directory.root / "steps"; }

void copyCache(const std::filesystem::path& from, const RunDirectory& to) {
  const bool isDirectory = std::filesystem::is_directory(from);
  for (const std::string_view name : {detail::cacheFileName, detail::qudaFileName}) {
    if (isDirectory && std::filesystem::exists(from / name)) std::filesystem::copy_file(from / name, to.cache() / name);
  }
  if (isDirectory) return;
  const bool isQudas = CacheFile::load(from).format == CacheFormat::quda;
  std::filesystem::copy_file(from, to.cache() / (isQudas ? detail::qudaFileName : detail::cacheFileName));
}

/// A run that fails may have stopped early, or have lost its last records.
void requireSuccess(const Run& run, Findings& findings) {
  if (!run.answer.failed) return;
  if (!findings.first && findings.unsteady.empty()) throw Error(describeFailure(run));
  findings.gaps.push_back(describeFailure(run));
}

}  // namespace

bool hasWatcher() { return std::filesystem::exists(watcherPath()); }

Findings Locator::compare(const std::array<Side, 2>& sides) const {
  const Run first = watch("watched 1", sides[0], options_, false);
  const Recording a = read(first, true);
  const Run second = watch("watched 2", sides[1], options_, false);
  const Recording b = read(second, false);
  // All of a program's output would differ by its timings alone.
  const auto isComparable = [](const Run& run) { return run.isCaptured || !run.answer.failed; };
  const bool resultsDiffer = (first.isCaptured || second.isCaptured) && isComparable(first) && isComparable(second) &&
                             first.answer != second.answer;
  Findings findings = compareRecordings(
      a, b, {options_.firstLaunch > 1, options_.lastLaunch != steps::Orders().lastLaunch, resultsDiffer},
      [&] { tick("comparing"); });
  if (resultsDiffer) findings.results = describeDisagreement(first, second);
  requireSuccess(first, findings);
  requireSuccess(second, findings);
  const auto suspects = findings.first ? launchesToReplay(*findings.first) : std::nullopt;
  if (!suspects) return findings;
  steps::Orders window = options_;
  std::tie(window.firstLaunch, window.lastLaunch) = *suspects;
  takeReplays(*findings.first, read(watch("replaying the suspect", sides[0], window, true), false));
  return findings;
}

Findings Locator::replayEach(const Side& side) const {
  const Run run = watch("replaying", side, options_, true);
  Findings findings = judgeReplays(read(run, true));
  requireSuccess(run, findings);
  return findings;
}

Run Locator::watch(const std::string& name, const Side& side, const steps::Orders& options, bool replays) const {
  const RunDirectory directory = scratch_.run(name);
  directory.reset();
  std::filesystem::create_directory(stepsOf(directory));
  if (!side.cache.empty()) copyCache(side.cache, directory);
  steps::Orders orders = options;
  orders.directory = stepsOf(directory);
  if (!replays) orders.replays = 0;
  Variables variables{{"CUDA_INJECTION64_PATH", watcherPath()},
                      {"NVTX_INJECTION64_PATH", watcherPath()},
                      {steps::Orders::variable, orders.text()}};
  variables.insert(side.variables.begin(), side.variables.end());
  // Timing and checking candidates would make other launches in each run.
  const char* const onMiss = std::getenv("REPROTUNE_ON_MISS");
  variables.emplace("REPROTUNE_ON_MISS",
                    onMiss != nullptr && equalsIgnoringCase(onMiss, "error") ? "error" : "default");

  program_.say("run: " + name);
  lastWord_ = detail::monotonicSeconds();
  const auto showProgress = [&] {
    if (detail::monotonicSeconds() < lastWord_ + progressSeconds) return;
    lastWord_ = detail::monotonicSeconds();
    std::uint64_t launches = 0;
    for (const std::filesystem::path& file : steps::stepFilesIn(stepsOf(directory)))
      launches += steps::launchesSoFar(file);
    program_.say(fmt::format("{}: {} launches so far", name, launches));
  };
  return runner_.read(directory, runner_.start(directory, ranks_.value_or(1), variables, showProgress));
}

Recording Locator::read(const Run& run, bool needsLaunches) const {
  ticks_ = 0;
  Recording recording = Recording::read(stepsOf(run.directory), [&] { tick("reading"); });
  ticks_ = 0;
  if (recording.launches != 0 || !needsLaunches) return recording;
  if (run.answer.failed) throw Error(describeFailure(run));
  const std::string why =
      !recording.unseen.empty()        ? std::string(recording.unseen.front().first.unseen)
      : !recording.lanesByRank.empty() ? options_.firstLaunch > 1 ? "the command makes fewer than --launches starts at"
                                                                  : "the command launches no kernel"
      : hasWatcher() ? "the command uses no GPU, or does not get the environment or see the scratch directory"
                     : "this tunecache was built without CUDA and CUPTI";
  throw Error("no verdict, since no launch was seen: " + why);
}

void Locator::tick(const char* doing) const {
  if (++ticks_ % 1024 != 0 || detail::monotonicSeconds() < lastWord_ + progressSeconds) return;
  lastWord_ = detail::monotonicSeconds();
  program_.say(fmt::format("{}: {} steps so far", doing, ticks_));
}

int locate(const LocateOptions& options, const Program& program) {
  std::array<Locator::Side, 2> sides;
  for (std::size_t i = 0; i < options.caches.size(); ++i) sides[i].cache = CacheFile::load(options.caches[i]).path;
  const Runner runner(options.run, options.caches.empty() ? Runner::Caches::commands : Runner::Caches::own);
  Scratch scratch(options.run, scratchNameFor("locate", options.run), program);
  scratch.clear();
  const std::vector<int>& ranks = options.run.ranks;
  const Locator locator(runner, scratch, ranks.empty() ? std::nullopt : std::optional(ranks[0]), options.watch,
                        program);
  const Findings findings = options.each ? locator.replayEach(sides[0]) : locator.compare(sides);

  if (program.json()) {
    printJson(findingsJson(findings, scratch.root()));
  } else {
    for (const std::string& line : describeFindings(findings, scratch.root())) fmt::print("{}\n", line);
  }
  scratch.discard();
  return findings.differ() ? exitNegative : findings.isComplete() ? exitSuccess : exitError;
}

}  // namespace reprotune::tools

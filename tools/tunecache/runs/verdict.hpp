#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tunecache/runs/divergence.hpp"
#include "tunecache/runs/guilty_set.hpp"

namespace reprotune::tools {

/// From the weakest to the strongest.
enum class Guarantee { none, replay, exact };

constexpr std::array<std::string_view, 3> guaranteeNames{"none", "replay", "exact"};
constexpr std::string_view toString(Guarantee guarantee) { return guaranteeNames[static_cast<std::size_t>(guarantee)]; }

/// One run of `verify`, held against an earlier one.
struct Comparison {
  std::string name;
  std::string reference;  ///< The name of the earlier run; empty for the first.
  /// The weakest guarantee that a difference here breaks. `none` is for a recorded result, which always has to be met.
  Guarantee breaks = Guarantee::replay;
  std::optional<int> ranks{};
  Answer answer{};
  double seconds = 0;
  std::string difference{};  ///< In words; empty if the results and the traces are the same.
  Divergence divergence{};
  std::string hint{};  ///< What the pattern of all runs suggests as the cause.
  /// Where there are no traces, what the watcher found in two more runs on the same caches: as lines, and as JSON.
  std::vector<std::string> located{};
  std::string locatedJson{};
  /// False for what the caches say of the tunings that were not tried.
  bool wasRun = true;
};

/// What `verify` found.
struct Verdict {
  Guarantee expected = Guarantee::exact;
  std::vector<Comparison> runs{};

  Guarantee guarantee() const;
  bool fails(const Comparison& run) const {
    return run.answer.failed || (!run.difference.empty() && run.breaks <= expected);
  }
  bool passed() const;
  /// The first of the runs that break the weakest guarantee; null if all are the same.
  const Comparison* worst() const;
};

void printVerdict(const Verdict& verdict);
void printVerdictJson(const Verdict& verdict);
/// What every report of `formatJUnit` has near its start.
constexpr std::string_view junitMark = R"(<testsuite name="tunecache verify")";
/// A test suite with a case for each run.
std::string formatJUnit(const Verdict& verdict);
/// The report of a verification that came to no verdict.
std::string formatJUnitError(std::string_view cause);

}  // namespace reprotune::tools

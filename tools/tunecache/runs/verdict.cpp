#include "tunecache/runs/verdict.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/program.hpp"
#include "tune/base/text.hpp"
#include "tunecache/kernel_name.hpp"
#include "tunecache/markup.hpp"

namespace reprotune::tools {
namespace {

std::string describeCall(const KernelCall& call) {
  const detail::EntryKey key{call.step.name, call.step.volume, call.step.aux, "", ""};
  const std::string where = call.rank ? fmt::format("on rank {}", *call.rank) : "over all ranks";
  return fmt::format("{}, call {}, {}", describeDemangled(key), call.call, where);
}

std::string relationOf(const Comparison& run) {
  if (run.answer.failed) return "FAILED";
  if (!run.wasRun) return "NOT PROMISED";
  if (run.reference.empty()) return "";
  return (run.difference.empty() ? "same as " : "DIFFERS from ") + run.reference;
}

/// Empty if every launch was compared.
std::string describeUncompared(const Divergence& divergence) {
  if (divergence.uncompared == 0) return {};
  return fmt::format("{} of {} launches could not be compared{}", divergence.uncompared,
                     divergence.compared + divergence.uncompared,
                     divergence.lastUncompared ? ", such as " + describeCall(*divergence.lastUncompared) : "");
}

std::string whyNoKernelIsNamed(const Divergence& divergence) {
  if (divergence.uncompared != 0) return describeUncompared(divergence);
  if (divergence.compared == 0) return "there are no traces of launches";
  return "the traces agree on every declared buffer";
}

/// Lines that are safe to print.
std::vector<std::string> explainDifference(const Comparison& run) {
  std::vector<std::string> lines{detail::printable(run.difference)};
  if (const auto& first = run.divergence.first) {
    lines.push_back("first launch whose outputs differ: " + describeCall(*first));
    const std::string output = first->output.empty() ? "an output" : "its output '" + first->output + "'";
    if (first->misplaced) {
      lines.push_back(detail::printable(output + " has the same values, but at other cells of the grid"));
    } else if (!first->output.empty()) {
      lines.push_back(detail::printable(output + " differs"));
    }
    if (!first->expectedParam.empty() && first->expectedParam != first->step.param) {
      lines.push_back(detail::printable(
          fmt::format("it ran with {}, and in '{}' with {}", first->step.param, run.reference, first->expectedParam)));
    }
    if (const auto& unseen = run.divergence.lastUncompared) {
      lines.push_back("the cause may lie earlier, in a launch that could not be compared: " + describeCall(*unseen));
    }
  }
  for (const KernelCall& partial : run.divergence.partials) {
    lines.push_back(fmt::format("likely cause: {}: the program combines its partial results, one from each rank",
                                describeCall(partial)));
  }
  if (const auto& undecided = run.divergence.undecided)
    lines.push_back("it ended while tuning " + describeCall(*undecided));
  if (!run.located.empty()) lines.emplace_back("two more runs on their caches were watched:");
  lines.insert(lines.end(), run.located.begin(), run.located.end());
  if (lines.size() == 1 && run.wasRun && !run.answer.failed) {
    lines.push_back("no kernel can be named: " + whyNoKernelIsNamed(run.divergence));
  }
  if (!run.hint.empty()) lines.push_back("hint: " + run.hint);
  return lines;
}

nlohmann::ordered_json callJson(const KernelCall& call) {
  nlohmann::ordered_json object{{"name", call.step.name}, {"volume", call.step.volume},
                                {"aux", call.step.aux},   {"call", call.call},
                                {"rank", nullptr},        {"param", call.step.param}};
  object["demangled"] = demangled(call.step.name);
  if (call.rank) object["rank"] = *call.rank;
  if (!call.output.empty()) object["output"] = call.output;
  if (call.misplaced) object["misplaced"] = true;
  return object;
}

void addDivergence(nlohmann::ordered_json& object, const Divergence& divergence) {
  object["first_difference"] = divergence.first ? callJson(*divergence.first) : nlohmann::ordered_json();
  object["partial_results"] = nlohmann::ordered_json::array();
  for (const KernelCall& partial : divergence.partials) object["partial_results"].push_back(callJson(partial));
  object["failed_while_tuning"] = divergence.undecided ? callJson(*divergence.undecided) : nlohmann::ordered_json();
}

std::string junitCase(const Verdict& verdict, const Comparison& run) {
  const std::string head = fmt::format(R"(  <testcase classname="tunecache.verify" name="{}" time="{:.3f}")",
                                       markupText(run.name), run.seconds);
  if (run.difference.empty()) return head + "/>\n";
  std::string body;
  for (const std::string& line : explainDifference(run)) body += markupText(line) + '\n';
  return fmt::format("{0}>\n    <{1} message=\"{2}\">{3}</{1}>\n  </testcase>\n", head,
                     verdict.fails(run) ? "failure" : "skipped", markupText(run.difference), body);
}

std::string junitSuite(std::string_view counts, std::string_view cases) {
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{} {}>\n{}</testsuite>\n", junitMark, counts, cases);
}

}  // namespace

Guarantee Verdict::guarantee() const {
  const auto broken = [this](Guarantee level) {
    return std::any_of(runs.begin(), runs.end(),
                       [level](const Comparison& run) { return !run.difference.empty() && run.breaks == level; });
  };
  return broken(Guarantee::replay) ? Guarantee::none : broken(Guarantee::exact) ? Guarantee::replay : Guarantee::exact;
}

bool Verdict::passed() const {
  return std::none_of(runs.begin(), runs.end(), [this](const Comparison& run) { return fails(run); });
}

const Comparison* Verdict::worst() const {
  const Comparison* found = nullptr;
  for (const Comparison& run : runs) {
    if (!run.difference.empty() && (found == nullptr || run.breaks < found->breaks)) found = &run;
  }
  return found;
}

void printVerdict(const Verdict& verdict) {
  constexpr std::string_view row = "{:<18} {:<32} {}\n";
  const auto uncomparedIn = [](const Comparison& run) { return run.divergence.uncompared; };
  fmt::print(row, "run", "compared", "result");
  for (const Comparison& run : verdict.runs) {
    fmt::print(row, run.name, relationOf(run), detail::printable(run.answer.value));
  }
  fmt::print("\n");
  if (const Comparison* worst = verdict.worst()) {
    for (const std::string& line : explainDifference(*worst)) fmt::print("{}\n", line);
  } else if (const Divergence& gaps = std::ranges::max_element(verdict.runs, {}, uncomparedIn)->divergence;
             gaps.uncompared != 0) {
    fmt::print("the results agree, but in a run {}\n", describeUncompared(gaps));
  }
  fmt::print("guarantee: {} (expected {}): {}\n", toString(verdict.guarantee()), toString(verdict.expected),
             verdict.passed() ? "passed" : "FAILED");
}

void printVerdictJson(const Verdict& verdict) {
  nlohmann::ordered_json report{{"guarantee", toString(verdict.guarantee())},
                                {"expected", toString(verdict.expected)},
                                {"passed", verdict.passed()}};
  addDivergence(report, verdict.worst() != nullptr ? verdict.worst()->divergence : Divergence{});
  if (verdict.worst() != nullptr && !verdict.worst()->locatedJson.empty()) {
    report["located"] = nlohmann::ordered_json::parse(verdict.worst()->locatedJson);
  }
  for (const Comparison& run : verdict.runs) {
    nlohmann::ordered_json object{{"name", run.name},           {"ranks", nullptr},
                                  {"result", run.answer.value}, {"seconds", run.seconds},
                                  {"reference", run.reference}, {"same", run.difference.empty()}};
    if (run.ranks) object["ranks"] = *run.ranks;
    object["launches_compared"] = run.divergence.compared;
    object["launches_not_compared"] = run.divergence.uncompared;
    if (!run.hint.empty()) object["hint"] = run.hint;
    if (!run.difference.empty()) {
      object["difference"] = run.difference;
      addDivergence(object, run.divergence);
    }
    report["runs"].push_back(object);
  }
  printJson(report);
}

std::string formatJUnit(const Verdict& verdict) {
  std::string cases;
  int failures = 0;
  int skipped = 0;
  for (const Comparison& run : verdict.runs) {
    cases += junitCase(verdict, run);
    if (!run.difference.empty()) ++(verdict.fails(run) ? failures : skipped);
  }
  return junitSuite(
      fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}")", verdict.runs.size(), failures, skipped),
      cases);
}

std::string formatJUnitError(std::string_view cause) {
  return junitSuite(R"(tests="1" failures="0" errors="1" skipped="0")",
                    fmt::format(R"(  <testcase classname="tunecache.verify" name="verify">
    <error message="{}"/>
  </testcase>
)",
                                markupText(cause)));
}

}  // namespace reprotune::tools

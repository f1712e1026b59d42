#include <functional>
#include <utility>

#include <nlohmann/json.hpp>

#include "common/job.hpp"
#include "common/output_file.hpp"
#include "solve/report.hpp"

namespace reprotune::solve {
namespace {

/// The last iterate of a solver that was only cut short is still of use. That of one that failed is not.
bool isWorthWriting(krylov::Outcome outcome) {
  return outcome != krylov::Outcome::notPositiveDefinite && outcome != krylov::Outcome::breakdown;
}

int run(const tools::Program& program, const Request& request, tools::Ranks& ranks, Tuner& tuner) {
  const bool writes = !request.outFile.empty();
  if (writes) ranks.onRoot([&] { tools::OutputFile::probe(request.outFile); });
  Problem problem = loadProblem(request, ranks);
  const Partition partition = problem.partition;
  const Solution solution = solve(request, std::move(problem), ranks, tuner);
  const nlohmann::ordered_json report = makeReport(request, partition, solution, ranks, tuner);
  tuner.finalize();

  const krylov::Result result = solution.result();
  if (writes && isWorthWriting(result.outcome)) writeSolution(request.outFile, solution, partition, ranks);
  if (ranks.isRoot()) {
    if (!result.converged()) program.say("not converged: " + result.cause);
    program.json() ? tools::printJson(report) : printSummary(report);
  }
  return result.converged() ? tools::exitSuccess : tools::exitNegative;
}

}  // namespace
}  // namespace reprotune::solve

// NOLINTNEXTLINE(bugprone-exception-escape): defining an option throws only if two have one name.
int main(int argc, char** argv) {
  using namespace reprotune;
  tools::Program program(
      "reprotune-solve",
      "Solves a sparse system A x = b with tuned kernels, and gives the same bits on any tune cache, "
      "rank count and device.");
  solve::Request request;
  solve::addOptions(program.app(), request);
  return tools::runJob(program, argc, argv, std::bind_front(solve::run, std::cref(program), std::cref(request)));
}

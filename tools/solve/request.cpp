#include "solve/request.hpp"

#include <filesystem>
#include <limits>

#include <CLI/CLI.hpp>

#include "common/validators.hpp"
#include "solve/poisson.hpp"

namespace reprotune::solve {
namespace {

using tools::realNumber;
using tools::wholeNumber;

constexpr double mostDouble = std::numeric_limits<double>::max();

void requireSolver(const Request& request, const CLI::Option& option, const std::string& solver) {
  if (option && request.solver != solver) throw CLI::ValidationError(option.get_name(), "needs --solver " + solver);
}

void checkCombination(const Request& request, const CLI::App& app) {
  if (request.matrixFile.empty() && request.poissonSide == 0) {
    throw CLI::RequiredError("a matrix file or --poisson N");
  }
  requireSolver(request, *app.get_option("--blocks"), "gcr");
  requireSolver(request, *app.get_option("--restart"), "gcr");
  requireSolver(request, *app.get_option("--shifts"), "multishift");
  if (request.isMultishift() && request.shifts.empty()) throw CLI::ValidationError("multishift", "needs --shifts");
  for (const std::string& input : {request.matrixFile, request.rhsIsFile() ? request.rhs : ""}) {
    if (std::error_code absent; std::filesystem::equivalent(input, request.outFile, absent)) {
      throw CLI::ValidationError("--out", "would overwrite the input file " + input);
    }
  }
}

}  // namespace

void addOptions(CLI::App& app, Request& request) {
  CLI::Option* file = app.add_option("matrix", request.matrixFile, "A square matrix in Matrix Market form");
  file->type_name("MATRIX.mtx");
  app.add_option("--poisson", request.poissonSide, "Take the 7-point Laplacian on N^3 points for the matrix")
      ->transform(wholeNumber(1, mostPoissonSide))
      ->type_name("N")
      ->excludes(file);
  app.add_option("--rhs", request.rhs, "The right-hand side: all ones, a one in row 1, or a Matrix Market vector")
      ->type_name("ones|point|FILE")
      ->capture_default_str();
  app.add_option("--solver", request.solver, "gcr takes any matrix; the others, a symmetric positive definite one")
      ->transform(CLI::IsMember({"cg", "gcr", "multishift"}, CLI::ignore_case))
      ->capture_default_str();
  app.add_option("--tol", request.tolerance, "The largest true residual |b - Ax| / |b| to accept")
      ->transform(realNumber(0, mostDouble))
      ->capture_default_str();
  app.add_option("--max-iter", request.maxIterations, "The most iterations; by default 10 for each row")
      ->transform(wholeNumber(0, 1'000'000'000'000'000));
  app.add_option("--out", request.outFile, "Write the solution as a Matrix Market array")->type_name("X.mtx");
  app.add_option("--blocks", request.blocks, "For gcr: the row blocks of the Schwarz preconditioner")
      ->transform(wholeNumber(1, 65536))
      ->capture_default_str();
  app.add_option("--restart", request.restart, "For gcr: the iterations between restarts")
      ->transform(wholeNumber(1, 10000))
      ->capture_default_str();
  app.add_option("--shifts", request.shifts, "For multishift: solve (A + s) x = b for each s")
      ->type_name("a,b,...")
      ->delimiter(',')
      ->transform(realNumber(-mostDouble, mostDouble))
      ->allow_extra_args(false);
  app.callback([&] { checkCombination(request, app); });
}

}  // namespace reprotune::solve
